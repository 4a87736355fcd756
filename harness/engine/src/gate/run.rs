//! A gate from start to end.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_backend::{Baseline, SavedProgram, Toolchains};
use pgolab_host::InstructionCounter;
use pgolab_model::gate::{Metric, Outcome, Verdict};
use pgolab_model::{Cell, Experiment, Progress, ResultsFolder, Side};

use super::checks::Checks;
use super::sequential::{Purpose, SequentialSchedule};
use crate::Plan;
use crate::pipeline::Pipeline;

pub struct Gate {
    /// Its two cells are the base and the head.
    pub plan: Plan,
    metrics: Vec<Metric>,
    /// The base, if it is a stored baseline.
    stored: Option<Baseline>,
    /// The baseline that the head becomes if it passes.
    to_save: Option<Baseline>,
    counter: Option<InstructionCounter>,
}

impl Gate {
    /// Does all that can refuse the gate, and writes no results. The quick refusals come before the corpus is compiled.
    pub fn prepare(
        experiment: Experiment,
        pgoc: Option<&Path>,
        metrics: Vec<Metric>,
        save_to: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let [base, head] = [Side::Base, Side::Head].map(|side| &experiment.cells[side as usize]);
        let stored = experiment.toolchains[&base.toolchain].baseline.as_deref().map(Baseline::open).transpose()?;
        let needs_binaries = metrics.iter().any(|metric| ![Metric::Result, Metric::CodeSize].contains(metric));
        ensure!(
            !needs_binaries || stored.as_ref().is_none_or(|stored| stored.has_binaries),
            "that baseline was saved without binaries, so it serves only for --metrics result,code-size"
        );
        let backend = experiment.toolchains[&head.toolchain].backend;
        let to_save = save_to.map(|root| Baseline::new(root, backend, needs_binaries)).transpose()?;
        let counter = metrics.contains(&Metric::Instructions).then(InstructionCounter::find).transpose()?;

        let sdk = Sdk::find()?;
        let toolchains = Toolchains::open(&experiment, &sdk, pgoc, progress)?;
        ensure!(
            (stored.is_none() && to_save.is_none() && counter.is_none())
                || experiment.cells.iter().all(|cell| toolchains.capabilities(cell).is_reproducible),
            "stored baselines and instruction counts need mode=aot, or the ryujit or nativeaot back end"
        );
        let gate = Self::new(Plan::compile(experiment, toolchains, &sdk, progress)?, metrics)?;
        Ok(Self { stored, to_save, counter, ..gate })
    }

    pub(crate) fn new(plan: Plan, metrics: Vec<Metric>) -> Result<Self> {
        let purpose = (metrics.clone(), plan.experiment.gate.clone());
        Ok(Self { plan: plan.for_purpose(purpose)?, metrics, stored: None, to_save: None, counter: None })
    }

    /// Measures what the folder lacks, and judges all that it then holds.
    pub fn run(mut self, folder: &ResultsFolder, progress: &dyn Progress) -> Result<Outcome> {
        let (to_save, experiment) = (self.to_save.take(), &self.plan.experiment);
        let pipeline = Pipeline::build_and_check(&self.plan, folder, progress)?;
        let mut checks = Checks::new(&pipeline, &self.metrics, self.stored.as_ref());
        let mut treatments = checks.compare_builds()?;
        if let Some(counter) = &self.counter {
            checks.compare_instructions(&treatments, counter)?;
        }
        let compares_time = self.metrics.contains(&Metric::Time);
        if compares_time || self.metrics.contains(&Metric::Allocation) {
            let purpose = if compares_time { Purpose::Time } else { Purpose::Allocation };
            let mut schedule = SequentialSchedule::new(experiment, purpose, experiment.measurement.seed);
            pipeline.timer()?.run(&mut treatments, &mut schedule)?;
            checks.compare_runs(&treatments, compares_time.then(|| schedule.assess(&treatments)));
        }
        if experiment.filter.is_empty() {
            checks.note_stray_settings();
        }
        pipeline.finish()?;

        let [base, head] = [Side::Base, Side::Head].map(|side| self.describe(&experiment.cells[side as usize]));
        let mut outcome = Outcome { base, head, ..checks.outcome };
        if let Some(stored) = &self.stored {
            outcome.base = format!("{}, saved from {}", stored.root.display(), stored.description);
            let (then, now) = (&stored.dotnet_runtime, &self.plan.toolchains.tools.dotnet_runtime);
            let note = format!("The baseline holds the class library of .NET {then}, and the head that of {now}.");
            outcome.notes.extend((then != now).then_some(note));
        }
        if let Some(baseline) = to_save {
            let note = self.save_if_passed(baseline, &pipeline, &outcome)?;
            outcome.notes.push(note);
        }
        Ok(outcome)
    }

    /// A side in words: its toolchain, with that one's version and hash, and what it is given.
    fn describe(&self, cell: &Cell) -> String {
        let given = cell.settings.given().iter().map(|(name, value)| format!("{name}={value}")).join(", ");
        let given = if given.is_empty() { "its defaults" } else { &given };
        format!("{}, {}, with {given}", cell.toolchain, self.plan.toolchains.of(cell).provenance())
    }

    /// Gives a note that says which it was.
    fn save_if_passed(&self, mut baseline: Baseline, pipeline: &Pipeline<'_>, outcome: &Outcome) -> Result<String> {
        let root = baseline.root.display().to_string();
        if outcome.verdict() != Verdict::Pass {
            return Ok(format!("The head did not pass, so nothing is saved in {root}."));
        }
        let head = Side::Head as usize;
        let programs = pipeline.subjects.iter().filter_map(|subject| {
            let runs = subject.cases.iter().filter_map(|case| case.checks.get(&head)?.as_ref().ok());
            let (build, references) =
                (subject.builds.get(&head)?.as_ref().ok()?, runs.map(|it| &*it.reference).collect());
            Some(SavedProgram { program: subject.program, build: &build.row, references })
        });
        (baseline.description, baseline.dotnet_runtime) =
            (outcome.head.clone(), self.plan.toolchains.tools.dotnet_runtime.clone());
        let backend = self.plan.toolchains.of(&self.plan.experiment.cells[head]);
        let saved = baseline.save(&programs.collect_vec(), backend, &pipeline.folder.store);
        saved.with_context(|| format!("cannot save the baseline in {root}"))?;
        Ok(format!("The head is saved as the baseline in {root}."))
    }
}
