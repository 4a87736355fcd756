//! Builds one benchmark of earlier results again, to ask of it what those results do not hold.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pgolab_backend::{Backend, CountJob};
use pgolab_corpus::{Reference, Workload};
use pgolab_model::{Attempt, BuildRow, Cell, CountedBuild, Experiment, Failure, Progress, Silent, files};
use pgolab_stats::Ratio;

use crate::Plan;
use crate::pipeline::Pipeline;
use crate::timing::schedule::Schedule;
use crate::timing::{Treatment, Verified};

/// What to build again.
pub struct Rebuild<'a> {
    /// It has only the cells in question.
    pub experiment: Experiment,
    pub program: &'a str,
    pub benchmark: &'a str,
    /// The binary that the results have for each cell.
    pub stored_binaries: Vec<Option<String>>,
    /// It takes the place of the installed compiler.
    pub pgoc: Option<&'a Path>,
}

pub(crate) struct Rebuilt<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub workload: Workload<'a>,
    pub reference: Arc<Reference>,
    /// One for each cell.
    pub builds: Vec<CheckedBuild>,
}

#[derive(Clone)]
pub(crate) struct CheckedBuild {
    /// Its `cell` describes it for a message.
    pub row: BuildRow,
    pub check: Attempt<Verified>,
}

/// An answer, with a note on each cell that no longer gives the stored binary.
pub type Noted<T> = (T, Vec<String>);

impl Rebuild<'_> {
    /// Counts the benchmark's calls in each cell.
    pub fn count_calls(self, progress: &dyn Progress) -> Result<Noted<Vec<CountedBuild>>> {
        self.ask(progress, |rebuilt| (0..rebuilt.builds.len()).map(|place| rebuilt.count_calls(place)).collect())
    }

    /// All that is built and timed goes in a scratch folder.
    pub(crate) fn ask<T>(
        self,
        progress: &dyn Progress,
        question: impl FnOnce(&Rebuilt<'_>) -> Result<T>,
    ) -> Result<Noted<T>> {
        let (plan, scratch) =
            (Plan::of_program(self.experiment, self.program, self.pgoc, progress)?, files::scratch()?);
        if let Some((name, failure)) = plan.corpus.rejected.first() {
            bail!("{name}: {failure}");
        }
        let claim = plan.claim(scratch.path())?.map_err(|reason| anyhow!("the scratch folder {reason}"))?;
        let pipeline = Pipeline::build_and_check(&plan, &claim.folder, &Silent)?;

        let gone = || format!("{} no longer has the benchmark {}", self.program, self.benchmark);
        let subject = pipeline.subjects.first().with_context(gone)?;
        let case = subject.cases.iter().find(|case| case.benchmark.name == self.benchmark).with_context(gone)?;
        let reference = case.reference.clone().with_context(|| format!("{} has no right result", self.benchmark))?;
        let (mut builds, mut notes) = (Vec::new(), Vec::new());
        for (place, (cell, stored)) in plan.experiment.cells.iter().zip(self.stored_binaries).enumerate() {
            let cell = format!("`{}`", cell.name);
            let row = subject.builds[&place].clone().with_context(|| format!("cannot build {cell}"))?.row;
            if stored.is_some_and(|stored| stored != row.binary) {
                notes.push(format!("{cell} now gives another binary than the stored one. This is about the new one."));
            }
            let check = case.checks.get(&place).with_context(|| format!("{cell} has no binary to run"))?.clone();
            builds.push(CheckedBuild { row: BuildRow { cell, ..row }, check });
        }
        Ok((question(&Rebuilt { pipeline: &pipeline, workload: subject.workload(), reference, builds })?, notes))
    }
}

impl Rebuilt<'_> {
    pub fn cell(&self, place: usize) -> &Cell {
        &self.pipeline.plan.experiment.cells[place]
    }

    pub fn backend(&self, place: usize) -> &dyn Backend {
        self.pipeline.plan.toolchains.of(self.cell(place))
    }

    /// Times two builds in pairs, and gives the head's time over the base's.
    pub fn time(&self, [base, head]: [&CheckedBuild; 2], schedule: &mut dyn Schedule) -> Result<(Treatment, Ratio)> {
        let program = &self.workload.program.name;
        let mut treatments = [Treatment::new(program, base.verified()?.clone(), head.verified()?.clone())];
        self.pipeline.timer()?.run(&mut treatments, schedule)?;
        let [treatment] = treatments;
        if let Some((side, failure)) = &treatment.failure {
            bail!("{} failed while it was timed: {failure}", [base, head][*side as usize].row.cell);
        }
        ensure!(treatment.is_being_timed(), "{} cannot be timed", treatment.name());
        let ratio = treatment.pairs.ratio().context("too few pairs were timed")?;
        Ok((treatment, ratio))
    }

    fn count_calls(&self, place: usize) -> Result<CountedBuild> {
        let job = CountJob { settings: &self.cell(place).settings, benchmarks: vec![&self.reference.benchmark] };
        let outcome = self.backend(place).count_calls(&self.workload, &[job], &Silent)?.pop();
        let counts = outcome.context("its back end does not count calls")??.remove(0);
        self.pipeline.folder.store.read_counted(&self.builds[place].row.build, counts)
    }
}

impl CheckedBuild {
    pub fn verified(&self) -> Result<&Verified> {
        let check = self.check.as_ref().map_err(Failure::clone);
        check.with_context(|| format!("{} fails its check, which `bisect --metric result` looks into", self.row.cell))
    }
}
