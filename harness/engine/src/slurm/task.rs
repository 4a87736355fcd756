//! What a node runs: one shard of a sweep, or the confirmation of its winner.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pgolab_model::{Extent, Manifest, Progress, ResultsFolder, Shard, files};

use crate::{Plan, confirmation, sweep};

/// The number of the task that confirms the winner. Any other number is a shard's.
pub(super) const CONFIRMING: u32 = 0;

/// Tells that task which cells to time.
pub(super) const FINALISTS: &str = "slurm/finalists.json";

/// Runs one task of a submitted sweep. The experiment is the one that it recorded, so the file can be edited while tasks
/// wait.
pub fn run_task(
    pgoc: &Path,
    experiment_folder: &Path,
    results: &Path,
    number: u32,
    progress: &dyn Progress,
) -> Result<()> {
    let results = ResultsFolder::at(results)?;
    let submitted = Manifest::read(&results)?;
    let count = match submitted.extent {
        Extent::Merged { shards } if number <= shards => shards,
        _ => bail!("the sweep has no shard {number}"),
    };
    let plan = Plan::prepare(submitted.experiment.with_absolute_paths(experiment_folder), Some(pgoc), progress)?;
    if let Some(difference) = submitted.difference(&plan.manifest) {
        bail!("this task and the submitted sweep are of {difference}");
    }
    if number == CONFIRMING {
        let finalists = serde_json::from_str(&files::read_text(&results.file(FINALISTS))?)?;
        return confirmation::run(&plan, &results, &finalists, progress);
    }
    let (plan, path) = (plan.only(Shard { number, count }), shard_path(&results, number));
    let claim = plan.claim(&path)?.with_context(|| path.display().to_string())?;
    sweep::run(&plan, &claim.folder, progress)
}

pub(super) fn shard_path(results: &ResultsFolder, number: u32) -> PathBuf {
    results.file("shards").join(number.to_string())
}
