//! Asks pgoc for a build's decisions, and for the calls that a run makes.

use anyhow::Result;
use pgoc_contract::decision::{CallCount, DecisionRecord};
use pgoc_contract::record::{BatchJob, BuildRecord};
use pgolab_model::Settings;

use super::jobs::{Job, Jobs};
use crate::pgoc::read_output;

pub(super) fn list(jobs: &Jobs<'_>, settings: &Settings) -> Result<Vec<DecisionRecord>> {
    let [binary, record] = [BatchJob::BINARY, BatchJob::RECORD].map(|name| jobs.scratch.path().join(name));
    let mut command = jobs.command("build", settings, &[Job { settings, runs: None }])?;
    jobs.pgoc.run(command.arg("-o").arg(binary).arg("--record").arg(&record).arg("--decisions"), jobs.limits)?;
    Ok(read_output::<BuildRecord>(&record)?.decisions)
}

pub(super) fn cover(jobs: &Jobs<'_>, settings: &Settings, runs: &[Vec<String>]) -> Result<Vec<Vec<CallCount>>> {
    let output = jobs.scratch.path().join("coverage.json");
    let mut command = jobs.command("coverage", settings, &[])?;
    jobs.pgoc.run(command.arg("--runs").arg(jobs.input("runs.json", &runs)?).arg("-o").arg(&output), jobs.limits)?;
    Ok(read_output(&output)?)
}
