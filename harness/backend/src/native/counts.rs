//! Counts what happens at each indirect call during a benchmark's own work.
//!
//! One build with counters serves all of a program's benchmarks. A class benchmark runs in it twice, with and without
//! some calls, and the difference leaves out start-up, set-up and whatever only the first call does.

use std::collections::HashMap;

use pgoc_contract::record::SiteCount;
use pgolab_corpus::Benchmark;

/// The arguments of each run that these benchmarks need.
pub(super) fn runs(benchmarks: &[&Benchmark]) -> Vec<Vec<String>> {
    benchmarks.iter().flat_map(|it| [it.busy_arguments()].into_iter().chain(it.idle_arguments())).collect()
}

/// Each benchmark's counts, from those of its [`runs`].
pub(super) fn own_work(benchmarks: &[&Benchmark], of_runs: Vec<Vec<SiteCount>>) -> Vec<Vec<SiteCount>> {
    let mut of_runs = of_runs.into_iter();
    let of_benchmark = |benchmark: &&Benchmark| {
        let busy = of_runs.next().unwrap_or_default();
        difference(busy, &benchmark.idle_arguments().and_then(|_| of_runs.next()).unwrap_or_default())
    };
    benchmarks.iter().map(of_benchmark).collect()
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
