//! The phase that builds every program in every cell.

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use pgolab_host::in_parallel;
use pgolab_model::{Attempt, BuildRow, BuildStore, Cell, Status};

use super::subject::{Build, Subject};
use crate::Plan;
use crate::recorder::Recorder;

/// The places of some cells that differ in nothing that matters, and so are built once.
type Alike = Vec<usize>;

/// Some builds of one program, which a toolchain makes together.
struct Batch<'a> {
    subject: usize,
    /// How many of its program's batches come before it.
    turn: usize,
    cells: Vec<&'a Alike>,
}

pub(super) fn build_all(
    plan: &Plan,
    subjects: &mut [Subject<'_>],
    store: &BuildStore,
    recorder: &Recorder<'_>,
) -> Result<()> {
    let mut alike: IndexMap<_, Alike> = IndexMap::new();
    for (place, cell) in plan.experiment.cells.iter().enumerate() {
        alike.entry(cell.effective_values()).or_default().push(place);
    }
    let batches = plan_batches(plan, subjects, &alike.values().collect_vec());
    let build = |batch: &Batch<'_>| build_batch(plan, &subjects[batch.subject], &batch.cells, store, recorder);
    let outcomes = in_parallel("Building", &batches, recorder.progress, build)?;
    for (batch, builds) in batches.iter().zip(outcomes) {
        for (alike, build) in batch.cells.iter().zip(builds) {
            subjects[batch.subject].builds.extend(alike.iter().map(|&place| (place, build.clone())));
        }
    }
    Ok(())
}

/// Programs alternate, which keeps the estimate of the time remaining steady.
fn plan_batches<'a>(plan: &Plan, subjects: &[Subject<'_>], all: &[&'a Alike]) -> Vec<Batch<'a>> {
    let share = plan.manifest.share();
    let wanted_by = |subject: &Subject<'_>| {
        let names = subject.cases.iter().filter(|case| case.reference.is_ok()).map(|case| &case.benchmark.name);
        let is_wanted = |alike: &&Alike| names.clone().any(|name| share.has(name, &plan.experiment.cells[alike[0]]));
        all.iter().copied().filter(is_wanted).collect_vec()
    };
    let wanted = subjects.iter().map(wanted_by).collect_vec();
    let (total, mut batches) = (wanted.iter().map(Vec::len).sum(), Vec::new());
    for (subject, cells) in wanted.iter().enumerate() {
        batches.extend(split(cells, total).enumerate().map(|(turn, cells)| Batch {
            subject,
            turn,
            cells: cells.into(),
        }));
    }
    batches.sort_by_key(|batch| batch.turn);
    batches
}

fn build_batch(
    plan: &Plan,
    subject: &Subject<'_>,
    batch: &[&Alike],
    store: &BuildStore,
    recorder: &Recorder<'_>,
) -> Result<Vec<Attempt<Build>>> {
    let (program, cells) = (subject.program, &plan.experiment.cells);
    // A build that failed is tried again, since whatever stopped the sweep may have been its cause.
    let earlier = |cell: &Cell| -> Option<BuildRow> {
        recorder
            .earlier
            .build(&program.name, &cell.name)
            .filter(|row| row.status == Status::Ok && store.has(row))
            .cloned()
    };
    let known = batch.iter().map(|alike| earlier(&cells[alike[0]])).collect_vec();
    let new = known.iter().positions(Option::is_none).map(|position| &cells[batch[position][0]]).collect_vec();
    let mut built = plan.toolchains.build(&subject.workload(), &new, store, recorder.progress)?.into_iter();

    let mut builds = Vec::new();
    for (alike, known) in batch.iter().zip(known) {
        let outcome = known.map(Ok).or_else(|| built.next()).expect("each new cell has an outcome");
        alike.iter().try_for_each(|&place| recorder.build(&program.name, &cells[place].name, &outcome))?;
        let cell = &cells[alike[0]];
        builds.push(match outcome {
            Ok(row) => {
                Ok(Build { executable: plan.toolchains.of(cell).load(program, &cell.settings, &row, store)?, row })
            }
            Err(failure) => Err(failure),
        });
    }
    Ok(builds)
}

/// Splits one program's builds into batches of nearly equal length. `total` counts those of every program.
///
/// Each batch starts cold, so they are as long as can be while every core has one. But their inline XML waits on disk.
pub(super) fn split<T>(builds: &[T], total: usize) -> std::slice::Chunks<'_, T> {
    const MOST_WAITING: usize = 128;
    const WORTH_A_COLD_START: usize = 18;
    let longest = total.min(MOST_WAITING).div_ceil(rayon::current_num_threads()).max(WORTH_A_COLD_START);
    builds.chunks(builds.len().div_ceil(builds.len().div_ceil(longest).max(1)).max(1))
}
