//! Counts what happens at each indirect call during a benchmark's own work.
//!
//! One build with counters serves all of a program's benchmarks. A class benchmark runs in it twice, with and without
//! some calls, and the difference leaves out start-up, set-up and whatever only the first call does.

use std::collections::HashMap;

use anyhow::Result;
use itertools::{Itertools, izip};
use pgoc_contract::record::SiteCount;

use crate::benchmark::{Benchmark, Workload};
use crate::experiment::{Cell, Measurement};
use crate::{Compiler, Failure};

/// Each benchmark's counts.
type Outcome = Result<Vec<Vec<SiteCount>>, Failure>;

/// Counts some of a program's benchmarks, in the binary that each cell gives.
pub(crate) fn count(
    compiler: &Compiler,
    training: &Workload<'_>,
    jobs: &[(&Cell, Vec<&Benchmark>)],
    limits: &Measurement,
) -> Result<Vec<Outcome>> {
    let runs_of = |benchmark: &&Benchmark| [benchmark.busy_arguments()].into_iter().chain(benchmark.idle_arguments());
    let runs =
        jobs.iter().map(|(cell, benchmarks)| (*cell, benchmarks.iter().flat_map(runs_of).collect_vec())).collect_vec();
    let timeout = limits.build_timeout()
        + limits.run_timeout() * runs.iter().map(|(_, runs)| runs.len() as u32).max().unwrap_or(0);
    let ahead = compiler.count_ahead(training, &runs, timeout)?;

    let outcomes = izip!(jobs, &runs, ahead).map(|((cell, benchmarks), (_, runs), ahead)| {
        Ok(Failure::contain(ahead.map_or_else(|| compiler.count(training, cell, runs, timeout), Ok))?.map(|counts| {
            let mut counts = counts.into_iter();
            let own_work = |benchmark: &&Benchmark| {
                let busy = counts.next().unwrap_or_default();
                difference(busy, &benchmark.idle_arguments().and_then(|_| counts.next()).unwrap_or_default())
            };
            benchmarks.iter().map(own_work).collect()
        }))
    });
    outcomes.collect()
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
