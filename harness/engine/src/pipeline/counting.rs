//! The phase that counts calls, guard hits and misses. A treatment that cannot be counted is timed all the same.

use anyhow::Result;
use itertools::Itertools;
use pgolab_backend::CountJob;
use pgolab_host::in_parallel;
use pgolab_model::{BuildStore, Cell, CountRow};

use super::building::split;
use super::subject::{Case, Subject};
use crate::Plan;
use crate::recorder::Recorder;

/// A distinct binary, the first cell that gives it, and the benchmarks to count in it.
struct Uncounted<'a> {
    binary: &'a str,
    cell: &'a Cell,
    cases: Vec<&'a Case<'a>>,
}

pub(super) fn count_all(
    plan: &Plan,
    subjects: &[Subject<'_>],
    store: &BuildStore,
    recorder: &Recorder<'_>,
) -> Result<()> {
    let uncounted = subjects.iter().map(|subject| uncounted(plan, subject, recorder)).collect_vec();
    let (total, mut batches) = (uncounted.iter().map(Vec::len).sum(), Vec::new());
    for (subject, binaries) in subjects.iter().zip(&uncounted) {
        let of_toolchains = binaries.chunk_by(|one, other| one.cell.toolchain == other.cell.toolchain);
        batches.extend(of_toolchains.flat_map(|binaries| split(binaries, total)).map(|batch| (subject, batch)));
    }
    let count = |&(subject, batch): &(_, _)| count_batch(plan, subject, batch, store, recorder);
    in_parallel("Counting", &batches, recorder.progress, count).map(drop)
}

/// What is to be timed and has no counts yet, in the order of the toolchains.
fn uncounted<'a>(plan: &'a Plan, subject: &'a Subject<'a>, recorder: &Recorder<'_>) -> Vec<Uncounted<'a>> {
    let built = subject.builds.iter().filter_map(|(&place, build)| Some((place, &build.as_ref().ok()?.row.binary)));
    let of_binary = |(place, binary): (usize, &'a String)| {
        let is_due = |case: &&Case<'_>| {
            let is_timed = case.checks.get(&0).is_some_and(Result::is_ok)
                && case.checks.values().flatten().any(|verified| verified.binary == *binary);
            is_timed && recorder.earlier.counts(&case.benchmark.name, binary).is_none()
        };
        Uncounted { binary, cell: &plan.experiment.cells[place], cases: subject.cases.iter().filter(is_due).collect() }
    };
    let all = built.unique_by(|&(_, binary)| binary).map(of_binary);
    let wanted = all.filter(|it| !it.cases.is_empty() && plan.toolchains.capabilities(it.cell).counts_calls);
    wanted.sorted_by_key(|it| &it.cell.toolchain).collect()
}

fn count_batch(
    plan: &Plan,
    subject: &Subject<'_>,
    batch: &[Uncounted<'_>],
    store: &BuildStore,
    recorder: &Recorder<'_>,
) -> Result<()> {
    let jobs = batch.iter().map(|it| CountJob {
        settings: &it.cell.settings,
        benchmarks: it.cases.iter().map(|case| case.benchmark).collect(),
    });
    let backend = plan.toolchains.of(batch[0].cell);
    let outcomes = backend.count_calls(&subject.workload(), &jobs.collect_vec(), recorder.progress)?;
    for (Uncounted { binary, cases, .. }, outcome) in batch.iter().zip(outcomes) {
        let all =
            outcome.inspect_err(|failure| recorder.warn_once(&format!("counting {}", subject.program.name), failure));
        for (case, counts) in cases.iter().zip(all.unwrap_or_default()) {
            let (benchmark, counts) = (case.benchmark.name.clone(), store.add_counts(&counts)?);
            recorder.journal.counts.append(&[CountRow { benchmark, binary: binary.to_string(), counts }])?;
        }
    }
    Ok(())
}
