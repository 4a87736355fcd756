//! A sweep: the pipeline, with a fixed schedule and a control.

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{Progress, ResultsFolder};

use crate::Plan;
use crate::pipeline::{Pipeline, Subject};
use crate::timing::FixedSchedule;

/// Adds what the folder's journal and builds still lack.
pub fn run(plan: &Plan, folder: &ResultsFolder, progress: &dyn Progress) -> Result<()> {
    if folder.is_finished() {
        return Ok(());
    }
    let (pipeline, measurement) = (Pipeline::build_and_check(plan, folder, progress)?, &plan.experiment.measurement);
    if measurement.counts {
        pipeline.count_calls()?;
    }
    let mut treatments = pipeline.subjects.iter().flat_map(Subject::treatments).collect_vec();
    pipeline.timer()?.run(&mut treatments, &mut FixedSchedule::new(measurement))?;
    pipeline.finish()
}

/// As [`run`], for questions that the builds alone answer.
pub fn run_untimed(plan: &Plan, folder: &ResultsFolder, progress: &dyn Progress) -> Result<()> {
    if folder.is_finished() { Ok(()) } else { Pipeline::build_and_check(plan, folder, progress)?.finish() }
}
