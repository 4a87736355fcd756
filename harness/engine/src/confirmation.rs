//! Times the winner of a sweep afresh, directly against the baseline, the runner-up and the defaults.
//!
//! The pairs that chose the winner flatter it, so these play no part in the choice. They are a small sweep of their own,
//! whose baseline is the winner.

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{Cell, Experiment, Journal, Measurement, Observations, Progress, ResultsFolder};
use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::pipeline::Pipeline;
use crate::timing::FixedSchedule;

/// Cells are given by their places in the experiment.
#[derive(Serialize, Deserialize)]
pub struct Finalists {
    pub winner: usize,
    pub runner_up: Option<usize>,
    /// Those that decided.
    pub benchmarks: Vec<String>,
}

/// Adds what the confirmation of a finished sweep still lacks.
pub fn run(sweep: &Plan, folder: &ResultsFolder, finalists: &Finalists, progress: &dyn Progress) -> Result<()> {
    let measurement = &sweep.experiment.measurement;
    let measurement = Measurement { seed: measurement.seed.wrapping_add(1), counts: false, ..measurement.clone() };
    let experiment = Experiment { cells: finalists.cells(&sweep.experiment), measurement, ..sweep.experiment.clone() };
    let plan =
        Plan::new(experiment, sweep.corpus.clone(), sweep.toolchains.clone())?.narrowed(&finalists.benchmarks)?;
    let claim = plan.claim(folder.confirmation().root())?;
    // A folder that holds something else is left as it is, and the report then says that nothing was confirmed.
    let Some(claim) = claim.ok().filter(|claim| !claim.folder.is_finished()) else { return Ok(()) };
    progress.tell("Confirming the winner on fresh pairs.");
    plan.adopt_builds(folder, &claim.folder)?;
    adopt_efforts(folder, &claim.folder)?;

    let pipeline = Pipeline::build_and_check(&plan, &claim.folder, progress)?;
    let mut treatments = pipeline.differing_treatments(&finalists.benchmarks);
    pipeline.timer()?.run(&mut treatments, &mut FixedSchedule::new(&plan.experiment.measurement))?;
    pipeline.finish()
}

impl Finalists {
    fn cells(&self, experiment: &Experiment) -> Vec<Cell> {
        let own = [self.winner, 0].into_iter().chain(self.runner_up).map(|place| experiment.cells[place].clone());
        let defaults = experiment.defaults_beside(&experiment.cells[self.winner]);
        own.chain(defaults).unique_by(|cell| cell.name.clone()).collect()
    }
}

/// Each benchmark is timed as much as in the sweep, with no new calibration.
fn adopt_efforts(from: &ResultsFolder, to: &ResultsFolder) -> Result<()> {
    let (journal, own) = (Journal::open(to)?, Observations::read(to)?.efforts);
    let missing = Observations::read(from)?.efforts.into_values().filter(|row| !own.contains_key(&row.benchmark));
    journal.efforts.append(&missing.collect_vec())
}
