//! Counts what happens at each indirect call during a benchmark's own work.
//!
//! One build with counters serves all of a program's benchmarks. A class benchmark runs in it twice, with and without
//! some calls, and the difference leaves out start-up, set-up and whatever only the first call does.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::record::SiteCount;

use crate::Compiler;
use crate::benchmark::{Benchmark, Workload};
use crate::experiment::{Cell, Measurement};

/// The counts of each benchmark, in the binary that `cell` gives.
pub(crate) fn count(
    compiler: &Compiler,
    training: &Workload<'_>,
    cell: &Cell,
    benchmarks: &[&Benchmark],
    limits: &Measurement,
) -> Result<Vec<Vec<SiteCount>>> {
    let runs = benchmarks
        .iter()
        .map(|&it| (Workload::of(training.program, [it]).arguments, it.idle_arguments()))
        .collect_vec();
    let arguments = runs.iter().flat_map(|(busy, idle)| [busy].into_iter().chain(idle)).collect_vec();
    let timeout = limits.build_timeout() + limits.run_timeout() * arguments.len() as u32;
    let mut counts = compiler.count(training, cell, &arguments, timeout)?.into_iter();
    let own_work = |(_, idle): &(_, Option<_>)| {
        let busy = counts.next().unwrap_or_default();
        difference(busy, &idle.as_ref().and_then(|_| counts.next()).unwrap_or_default())
    };
    Ok(runs.iter().map(own_work).collect())
}

fn difference(mut busy: Vec<SiteCount>, idle: &[SiteCount]) -> Vec<SiteCount> {
    let place = |site: &SiteCount| (site.method.clone(), site.inline_path.clone(), site.il_offset);
    let idle: HashMap<_, _> = idle.iter().map(|site| (place(site), site)).collect();
    for site in &mut busy {
        let Some(before) = idle.get(&place(site)) else { continue };
        site.executions = site.executions.saturating_sub(before.executions);
        site.misses = site.misses.saturating_sub(before.misses);
        site.guard_hits
            .iter_mut()
            .zip(&before.guard_hits)
            .for_each(|(hits, before)| *hits = hits.saturating_sub(*before));
    }
    busy.retain(|site| site.executions > 0);
    busy
}
