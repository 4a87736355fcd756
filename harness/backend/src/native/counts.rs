//! Counts what happens at each call during a benchmark's own work.
//!
//! One build with counters serves all of a program's benchmarks. A class benchmark runs in it twice, with and without
//! some calls, and the difference leaves out start-up, set-up and whatever only the first call does.

use std::path::Path;

use pgoc_contract::record::{BatchJob, DirectCounts, SiteCount};
use pgolab_corpus::Benchmark;
use pgolab_model::{Attempt, Counts};

use crate::pgoc::read_output;

/// The arguments of each run that these benchmarks need.
pub(super) fn runs(benchmarks: &[&Benchmark]) -> Vec<Vec<String>> {
    benchmarks.iter().flat_map(|it| [it.busy_arguments()].into_iter().chain(it.idle_arguments())).collect()
}

/// Each benchmark's counts, from the folder in which pgoc left those of its [`runs`].
pub(super) fn own_work(benchmarks: &[&Benchmark], folder: &Path) -> Attempt<Vec<Counts>> {
    let sites: Vec<Vec<SiteCount>> = read_output(&folder.join(BatchJob::COUNTS))?;
    // A toolchain may be an earlier revision of pgoc, which counts only indirect calls.
    let direct = Some(folder.join(BatchJob::CALLS)).filter(|path| path.exists());
    let mut direct = direct.map(|path| read_output::<Vec<DirectCounts>>(&path)).transpose()?.into_iter().flatten();

    let mut of_runs = sites.into_iter().map(|sites| Counts { sites, direct: direct.next() });
    let of_benchmark = |benchmark: &&Benchmark| {
        let busy = of_runs.next().unwrap_or_default();
        busy.without(&benchmark.idle_arguments().and_then(|_| of_runs.next()).unwrap_or_default())
    };
    Ok(benchmarks.iter().map(of_benchmark).collect())
}
