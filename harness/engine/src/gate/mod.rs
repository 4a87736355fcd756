//! The regression gate: is the *head* worse than the *base*? docs/gate.md gives the rules.
//!
//! Unlike a sweep, it judges as it goes, because what it has seen decides how much more it times.

mod baseline;
mod calibration;
mod duel;
mod instructions;
mod measure;
mod outcome;
mod pairing;
mod race;
pub mod revision;
mod settings;
mod side;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use baseline::Baseline;
pub use calibration::{Calibration, Tally};
use itertools::Itertools;
pub use outcome::{Check, Metric, Outcome, Verdict};
use pgoc_contract::{Backend, Mode};
use pgoc_sdk::Sdk;
pub(crate) use settings::Margin;
pub use settings::Settings;
use tempfile::TempDir;

use self::instructions::InstructionCounter;
use self::measure::Contender;
use self::pairing::{Matcher, Pairing};
use self::race::Race;
use self::side::{Case, Side};
use crate::backend::Builder;
use crate::coreclr::CoreClr;
use crate::experiment::{Cell, Experiment};
use crate::programs::Programs;
use crate::ryujit;
use crate::sweep::in_parallel;
use crate::{Compiler, Failure, Progress, ResultsFolder, Sweep};

/// The default of `long_run_ms` in a gate.
const LONG_RUN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub experiment: &'a Experiment,
    pub sdk: &'a Sdk,
    pub head: &'a Recipe,
    pub metrics: &'a [Metric],
}

/// How to build a side from today's corpus.
pub struct Recipe {
    compiler: Compiler,
    cell: Cell,
    description: String,
}

pub enum Base<'a> {
    Built(&'a Recipe),
    Stored(&'a Baseline),
}

impl Recipe {
    /// `origin` says where the compiler came from, if that is worth saying. Each assignment is `KNOB=VALUE`.
    pub fn new(
        experiment: &Experiment,
        compiler: Compiler,
        origin: Option<&str>,
        assignments: &[String],
    ) -> Result<Self> {
        let given = experiment.assignments(assignments)?;
        let knobs = given.iter().map(|(knob, value)| format!("{knob}={value}")).join(", ");
        let knobs = if knobs.is_empty() { "its defaults" } else { &knobs };
        let description = format!("pgoc {} ({}) with {knobs}", compiler.version, origin.unwrap_or(&compiler.hash));

        let mut cell = Cell::new("", &Default::default());
        if experiment.is_for(Backend::Native) {
            // Each compiler keeps its own defaults, since a change to one of those is a change to be gated.
            cell.knobs.clear();
        }
        cell.knobs.extend(given);
        Ok(Self { compiler, cell, description })
    }
}

impl Base<'_> {
    /// Of the sides that are to be built.
    fn recipes<'b>(&'b self, head: &'b Recipe) -> Vec<&'b Recipe> {
        if let Self::Built(base) = self { vec![base, head] } else { vec![head] }
    }
}

/// What both sides are built from.
struct Stage<'a> {
    gate: &'a Gate<'a>,
    programs: Programs<'a>,
    cases: Vec<Vec<Case>>,
}

/// What a side's binaries need in order to run.
type Backing<'a> = (TempDir, Option<Builder<'a>>);

fn scratch_folder() -> Result<(ResultsFolder, TempDir)> {
    let home = TempDir::with_prefix("pgolab-gate-").context("cannot make a scratch folder")?;
    Ok((ResultsFolder::create(home.path())?, home))
}

impl<'a> Stage<'a> {
    fn build(&self, name: &str, recipe: &'a Recipe, progress: &dyn Progress) -> Result<(Side, Backing<'a>)> {
        let (Gate { experiment, sdk, .. }, compiler) = (*self.gate, &recipe.compiler);
        let builder = Builder::new(&Sweep { experiment, sdk, compiler }, &self.programs.workshop)?;
        let (folder, home) = scratch_folder()?;
        let cell = Cell { name: name.into(), ..recipe.cell.clone() };
        let side = Side::build(
            recipe.description.clone(),
            (&builder, &cell),
            (&self.programs, &self.cases),
            &folder,
            progress,
        )?;
        compiler.ensure_unchanged()?;
        Ok((side, (home, Some(builder))))
    }
}

impl Gate<'_> {
    /// If the head passes, it becomes the baseline in `save_to`.
    pub fn run(&self, base: Base<'_>, save_to: Option<&Path>, progress: &dyn Progress) -> Result<Outcome> {
        self.ensure_possible(&base, save_to)?;
        let counter = self.metrics.contains(&Metric::Instructions).then(InstructionCounter::find).transpose()?;
        let mut outcome = Outcome::default();

        let stage = self.set_stage(&base.recipes(self.head), progress)?;
        let (base, _base_backing) = match base {
            Base::Built(recipe) => stage.build("base", recipe, progress)?,
            Base::Stored(baseline) => {
                let (then, now) = (baseline.dotnet_runtime(), self.sdk.runtime_version());
                let note = format!("The baseline holds the class library of .NET {then}, and the head that of {now}.");
                outcome.notes.extend((then != now).then_some(note));
                let (folder, home) = scratch_folder()?;
                (baseline.load(self.experiment, &stage.programs, &folder)?, (home, None))
            }
        };
        let (mut head, _head_backing) = stage.build("head", self.head, progress)?;
        let unsteady = self.compare([&base, &head], counter.as_ref(), &mut outcome, progress)?;
        head.mark_unchecked(&unsteady);

        if let Some(root) = save_to {
            let passed = outcome.verdict() == Verdict::Pass;
            if passed {
                Baseline::save(root, &head, self.sdk.runtime_version(), self.needs_binaries())
                    .with_context(|| format!("cannot save the baseline in {}", root.display()))?;
            }
            let what = if passed { "is saved as the baseline" } else { "did not pass, so nothing is saved" };
            outcome.notes.push(format!("The head {what} in {}.", root.display()));
        }
        Ok(Outcome { base: base.description, head: head.description, ..outcome })
    }

    fn ensure_possible(&self, base: &Base<'_>, save_to: Option<&Path>) -> Result<()> {
        let needs_native =
            save_to.is_some() || matches!(base, Base::Stored(_)) || self.metrics.contains(&Metric::Instructions);
        ensure!(
            !needs_native || self.experiment.is_for(Backend::Native),
            "stored baselines and instruction counts need the native back end"
        );
        ensure!(
            !needs_native || base.recipes(self.head).iter().all(|recipe| recipe.cell.mode() == Mode::Aot),
            "stored baselines and instruction counts need mode=aot"
        );
        ensure!(
            !self.needs_binaries() || !matches!(base, Base::Stored(baseline) if !baseline.has_binaries()),
            "that baseline was saved without binaries, so it serves only for --metrics result,code-size"
        );
        save_to.map_or(Ok(()), Baseline::ensure_can_save)
    }

    fn needs_binaries(&self) -> bool {
        self.metrics.iter().any(|metric| ![Metric::Result, Metric::CodeSize].contains(metric))
    }

    /// `recipes` are those that will be built, which decide what the drivers need. Benchmarks that the first of them
    /// cannot compile are set aside, as in a sweep.
    fn set_stage(&self, recipes: &[&Recipe], progress: &dyn Progress) -> Result<Stage<'_>> {
        let cells = recipes.iter().map(|recipe| recipe.cell.clone()).collect();
        let experiment = &Experiment { cells, ..self.experiment.clone() };
        let names = experiment.cells.iter().flat_map(|cell| cell.knobs.keys());
        ryujit::settings::ensure_known(names, self.sdk, experiment.runtime.as_deref())?;

        let mut programs = Programs::prepare(experiment, self.sdk, progress)?;
        if experiment.is_for(Backend::Native) {
            let builder = Builder::Native(&recipes[0].compiler, &experiment.measurement);
            programs.set_aside_unsupported(experiment, &builder, progress)?;
        }
        let (coreclr, timeout) = (CoreClr::for_experiment(self.sdk, experiment), experiment.measurement.run_timeout());
        let cases = in_parallel("Running CoreCLR", &programs.compiled, progress, |program| {
            let mut cases = Vec::new();
            for benchmark in &program.benchmarks {
                let reference = Failure::contain(benchmark.reference(coreclr, &program.assembly, timeout))?;
                let (expected, judge) = (reference.map(|it| it.expected), Some(coreclr.launcher(&program.assembly)));
                cases.push(Case { benchmark: benchmark.clone(), expected, judge });
            }
            Ok(cases)
        })?;
        Ok(Stage { gate: self, programs, cases })
    }

    /// Gives the names of the benchmarks whose results have proved to vary.
    fn compare(
        &self,
        sides: [&Side; 2],
        counter: Option<&InstructionCounter>,
        outcome: &mut Outcome,
        progress: &dyn Progress,
    ) -> Result<Vec<String>> {
        let (settings, timeout) = (&self.experiment.gate, self.experiment.measurement.run_timeout());
        let pairings = Matcher { settings, metrics: self.metrics, timeout }.pair(sides, outcome);
        let contenders = self.verify(&pairings, outcome, progress)?;
        if let Some(counter) = counter {
            outcome.checks.extend(self.count_instructions(counter, &contenders, progress)?);
            outcome.notes.push(format!("Instructions were counted by {}.", counter.name()));
        }
        if self.metrics.contains(&Metric::Time) || self.metrics.contains(&Metric::Allocation) {
            self.time_and_weigh(&contenders, outcome, progress)?;
        }
        if self.experiment.filter.is_empty() {
            let strays = settings.strays(&sides.into_iter().flat_map(Side::names).collect_vec());
            outcome.notes.extend(strays.iter().map(|it| format!("The [gate] entry for `{it}` matches no benchmark.")));
        }
        let unsteady = pairings.iter().filter(|pairing| pairing.has_proved_unsteady());
        Ok(unsteady.map(|pairing| pairing.names[0].into()).collect())
    }

    /// A wrong result is never measured, unless it is a change that has been waived.
    fn verify<'a>(
        &self,
        pairings: &'a [Pairing<'a>],
        outcome: &mut Outcome,
        progress: &dyn Progress,
    ) -> Result<Vec<Contender<'a>>> {
        let compare_results = self.metrics.contains(&Metric::Result);
        let verified = in_parallel("Checking", pairings, progress, |pairing| pairing.verify(compare_results))?;
        let mut contenders = Vec::new();
        for (pairing, (check, sides)) in pairings.iter().zip(verified) {
            let check = self.excused(check, &pairing.names);
            contenders.extend(sides.filter(|_| check.verdict <= Verdict::Waived).map(|sides| (pairing.names, sides)));
            outcome.checks.push(check);
        }
        Ok(contenders)
    }

    /// Half a sweep's: the noise is in which process runs, so a gate is better served by more pairs.
    fn sample_time(&self) -> Duration {
        self.experiment.measurement.sample_time() / 2
    }

    fn long_run_time(&self) -> Option<Duration> {
        self.experiment.measurement.long_run_time(LONG_RUN)
    }

    fn race(&self, benchmarks: usize) -> Race {
        let Experiment { gate, measurement, .. } = self.experiment;
        Race { mean_margin: gate.mean_margin(), time_limit: gate.time_limit(benchmarks), seed: measurement.seed }
    }
}
