//! Builds and checks one benchmark in a cell, with some decisions skipped.

use anyhow::{Context, Result};
use pgoc_contract::decision::{DecisionId, DecisionRecord};
use pgolab_backend::Backend;
use pgolab_model::{BuildRow, Cell, Failure, Settings, Side, Silent};

use super::suspects::Coverage;
use crate::rebuild::{CheckedBuild, Rebuilt};
use crate::timing::Verified;

pub(super) struct Trials<'a>(pub &'a Rebuilt<'a>);

impl Trials<'_> {
    fn cell(&self, side: Side) -> &Cell {
        self.0.cell(side as usize)
    }

    fn backend(&self, side: Side) -> &dyn Backend {
        self.0.backend(side as usize)
    }

    pub fn settings(&self, side: Side, skipped: &[DecisionId]) -> Settings {
        self.cell(side).settings.skipping(skipped)
    }

    pub fn build(&self, side: Side, skipped: &[DecisionId]) -> Result<CheckedBuild> {
        let (backend, settings, store) =
            (self.backend(side), self.settings(side, skipped), &self.0.pipeline.folder.store);
        let cell = format!("`{}` with {} more decisions skipped", self.cell(side).name, skipped.len());
        let built = backend.build(&self.0.workload, &[&settings], store, &Silent)?.remove(0);
        let row = built.with_context(|| format!("cannot build {cell}"))?;
        let executable = backend.load(self.0.workload.program, &settings, &row, store)?;
        let executable = executable.with_context(|| format!("cannot run {cell}"))?;
        let check = Failure::contain(Verified::check(self.0.reference.clone(), executable, &row.binary))?;
        Ok(CheckedBuild { row: BuildRow { cell, ..row }, check })
    }

    pub fn decisions(&self, side: Side, skipped: &[DecisionId]) -> Result<Vec<DecisionRecord>> {
        let listed = self.backend(side).list_decisions(&self.0.workload, &self.settings(side, skipped));
        listed.with_context(|| format!("the compiler of `{}` cannot list its decisions", self.cell(side).name))
    }

    /// With `is_own_work`, it leaves out what only start-up and set-up run.
    pub fn coverage(&self, side: Side, is_own_work: bool) -> Result<Coverage> {
        let benchmark = &self.0.reference.benchmark;
        let idle = benchmark.idle_arguments().filter(|_| is_own_work);
        let runs = Vec::from_iter([benchmark.busy_arguments()].into_iter().chain(idle));
        let mut counts = self.backend(side).cover(&self.0.workload, &self.cell(side).settings, &runs)?.into_iter();
        Ok(Coverage::new(counts.next().unwrap_or_default(), &counts.next().unwrap_or_default()))
    }
}
