//! Runs a phase of the work on every core.

use anyhow::Result;
use pgolab_model::{Progress, interrupt};
use rayon::prelude::*;

/// Runs one phase on every core. Jobs start in order, and their results keep it.
pub fn in_parallel<'a, Job: Sync, Done: Send>(
    phase: &str,
    jobs: &'a [Job],
    progress: &dyn Progress,
    work: impl Fn(&'a Job) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    progress.begin(phase, jobs.len());
    let run = |(index, job)| {
        interrupt::check()?;
        let done = work(job)?;
        progress.step();
        Ok((index, done))
    };
    let mut results: Vec<(usize, Done)> = jobs.iter().enumerate().par_bridge().map(run).collect::<Result<_>>()?;
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, done)| done).collect())
}
