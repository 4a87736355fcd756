//! Finds what a benchmark ran in two cells, for `pgolab diff --benchmark`.

use anyhow::Result;
use pgoc_contract::{Backend, Mode};
use pgolab_model::{BenchmarkRow, BuildRow, Cell, Progress};
use pgolab_report::diff::ActivityDiff;

use crate::progress::StderrProgress;
use crate::stored::{Inputs, StoredResults};

/// Takes the counts from the results, or else builds the benchmark again to count it, as for a gate's results. Gives
/// nothing if the calls of these cells cannot be counted.
pub fn find(
    stored: &StoredResults,
    row: &BenchmarkRow,
    cells: [&Cell; 2],
    builds: &[BuildRow; 2],
    inputs: &Inputs,
) -> Result<Option<ActivityDiff>> {
    if let found @ Some(_) = ActivityDiff::read(&stored.folder.store, &stored.seen, &row.benchmark, builds.each_ref())?
    {
        return Ok(found);
    }
    let can_be_counted = |cell: &&Cell| {
        let toolchain = &stored.manifest.experiment.toolchains[&cell.toolchain];
        toolchain.backend == Backend::Native && toolchain.baseline.is_none() && cell.settings.knobs().mode == Mode::Aot
    };
    if !cells.iter().all(can_be_counted) {
        return Ok(None);
    }
    let progress = StderrProgress::new();
    progress.tell(&format!("These results have no counts of {}, so it is built again.", row.benchmark));
    let (counted, notes) = stored.rebuild(row, &cells, inputs)?.count_calls(&progress)?;
    notes.iter().for_each(|note| progress.warn(note));
    ActivityDiff::new([&counted[0], &counted[1]]).map(Some)
}
