//! Times pgoc's code beside other runtimes', in one run.

mod hot_code;
mod mono;

use anyhow::{Context, Result, ensure};
pub use hot_code::HotCode;
use itertools::Itertools;
use pgoc_contract::{Backend, Knobs};
use pgoc_sdk::Sdk;
use pgolab_stats::{MIN_PAIRS, Pair};

use crate::backend::{Builder, Built};
use crate::benchmark::Workload;
use crate::coreclr::CoreClr;
use crate::effort::fill_sample;
use crate::experiment::{Cell, Experiment};
use crate::journal::Side;
use crate::launcher::{Kind, Launcher};
use crate::plain::REPEATED_MAIN_CALLS;
use crate::program::Program;
use crate::programs::Programs;
use crate::reference::Reference;
use crate::ryujit::runtime::Runtime;
use crate::sample::{Placement, Verified};
use crate::scheduler::Pinned;
use crate::sweep::in_parallel;
use crate::{Compiler, Failure, Progress, ResultsFolder, Sweep};

/// Samples are this many times as long as a sweep's, since a rival's start costs far more than that anyway.
const SAMPLE_FACTOR: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Rival {
    /// CoreCLR with no tiers and no profile, the nearest thing to NativeAOT.
    Optimized,
    DynamicPgo,
    MonoInterpreter,
}

pub struct Versus<'a> {
    pub experiment: &'a Experiment,
    pub sdk: &'a Sdk,
    pub compiler: &'a Compiler,
    /// Each is `KNOB=VALUE`.
    pub assignments: &'a [String],
    pub rivals: &'a [Rival],
}

/// One benchmark's pairs with each rival, which is their base.
pub struct Bout {
    pub benchmark: String,
    pub pairs: Vec<Result<Vec<Pair>, Failure>>,
}

#[derive(Default)]
pub struct Results {
    pub bouts: Vec<Bout>,
    /// If both kinds of CoreCLR are rivals.
    pub hot_code: Option<HotCode>,
}

/// A program that pgoc has built, with each rival's way to run it.
struct Entrant<'a> {
    references: Vec<Reference<'a>>,
    own: Launcher,
    rivals: Vec<Result<Launcher, Failure>>,
    hot_code: Option<HotCode>,
}

/// What it takes to enter a program.
struct Ring<'a> {
    versus: &'a Versus<'a>,
    builder: Builder<'a>,
    cell: &'a Cell,
    folder: ResultsFolder,
    runtime: Runtime,
    /// The start-up hook that times a plain program.
    clock: Program,
}

impl Versus<'_> {
    /// Whatever pgoc itself cannot build or run is an error, since leaving it out would flatter pgoc.
    pub fn run(&self, progress: &dyn Progress) -> Result<Results> {
        ensure!(self.experiment.is_for(Backend::Native), "only the native back end can be set beside other runtimes");
        if self.rivals.contains(&Rival::MonoInterpreter) {
            mono::find()?;
        }
        let mut cell = Cell::new("pgoc", &Knobs::default());
        cell.knobs.extend(self.experiment.assignments(self.assignments)?);
        let experiment = &Experiment { cells: vec![cell], ..self.experiment.clone() };
        // The rivals need the driver of the ryujit back end, and pgoc runs the very same assemblies.
        let for_rivals = Experiment { backend: Backend::RyuJit.to_string(), ..experiment.clone() };
        let programs = Programs::prepare(&for_rivals, self.sdk, progress)?;
        if let Some((name, failure)) = programs.rejected.first() {
            return Err(failure.clone()).context(name.clone());
        }

        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let ring = Ring {
            versus: self,
            builder: Builder::new(&Sweep { experiment, sdk: self.sdk, compiler: self.compiler }, &programs.workshop)?,
            cell: experiment.baseline(),
            folder: ResultsFolder::create(scratch.path())?,
            runtime: Runtime::new(self.sdk, experiment.runtime.as_deref())?.with_invariant_culture(),
            clock: programs.workshop.jit_tools()?,
        };
        let entrants = in_parallel("Building", &programs.compiled, progress, |program| {
            ring.enter(program).context(program.name.clone())
        })?;
        let hot_code = entrants.iter().map(|entrant| entrant.hot_code).sum();
        Ok(Results { bouts: self.time(&entrants, progress)?, hot_code })
    }

    fn time(&self, entrants: &[Entrant<'_>], progress: &dyn Progress) -> Result<Vec<Bout>> {
        let benchmarks = entrants.iter().flat_map(|it| it.references.iter().map(move |reference| (it, reference)));
        let benchmarks = benchmarks.collect_vec();
        let _pinned = Pinned::to_current_core()?;
        let pairs = self.experiment.measurement.pairs.unwrap_or(MIN_PAIRS);
        let sample_time = self.experiment.measurement.sample_time() * SAMPLE_FACTOR;

        progress.begin("Timing", benchmarks.len());
        let bout = |(entrant, reference): (&Entrant<'_>, &Reference<'_>)| {
            let own = reference.check("pgoc", &entrant.own)?;
            let (calls, _) = fill_sample(&own, sample_time)?;
            let against = |rival: &Result<Launcher, Failure>| {
                let checked = rival.as_ref().map_err(|failure| failure.clone().into());
                match Failure::contain(checked.and_then(|launcher| reference.check("rival", launcher)))? {
                    Ok(rival) => time_pairs(&own, &rival, calls, pairs),
                    Err(failure) => Ok(Err(failure)),
                }
            };
            let pairs = entrant.rivals.iter().map(against).collect::<Result<_>>()?;
            progress.step();
            anyhow::Ok(Bout { benchmark: reference.benchmark.name.clone(), pairs })
        };
        benchmarks.into_iter().map(|it| bout(it).with_context(|| it.1.benchmark.name.clone())).collect()
    }
}

/// A rival is timed at the end of a long start, so pgoc always goes second, which keeps the two clocks close.
fn time_pairs(own: &Verified<'_>, rival: &Verified<'_>, calls: u64, pairs: u32) -> Result<Result<Vec<Pair>, Failure>> {
    let rival_calls = if rival.benchmark().is_plain_program() { REPEATED_MAIN_CALLS } else { calls };
    let mut timed = Vec::new();
    for pair in 0..pairs {
        let placement = Placement::in_pair(pair * 4096 / pairs, Side::Head);
        let base = match Failure::contain(rival.sample(rival_calls, placement))? {
            Ok(sample) => sample.nanoseconds_per_operation(),
            Err(failure) => return Ok(Err(failure)),
        };
        timed.push(Pair { base, head: own.sample(calls, placement)?.nanoseconds_per_operation() });
    }
    Ok(Ok(timed))
}

impl Ring<'_> {
    fn enter<'p>(&self, program: &'p Program) -> Result<Entrant<'p>> {
        let Versus { experiment, sdk, rivals, .. } = *self.versus;
        let (coreclr, timeout) = (CoreClr::for_experiment(sdk, experiment), experiment.measurement.run_timeout());
        let references =
            program.benchmarks.iter().map(|it| it.reference(coreclr, &program.assembly, timeout)).try_collect()?;
        let workload = Workload::of(program, &program.benchmarks);
        let Built { row, launcher: own } = self.builder.build(&workload, self.cell, &self.folder)?;

        let launchers = rivals.iter().map(|&rival| Failure::contain(self.launcher(program, rival))).try_collect()?;
        let both = [Rival::Optimized, Rival::DynamicPgo];
        let hot_code = both.iter().all(|rival| rivals.contains(rival)).then(|| {
            let [optimized, tiered] = both.map(|rival| self.launcher(program, rival));
            let timeout = timeout * program.benchmarks.len() as u32;
            HotCode::measure(
                &self.folder.read_record(&row.build)?,
                &self.runtime,
                [&optimized?, &tiered?],
                &workload,
                timeout,
            )
        });
        Ok(Entrant { references, own, rivals: launchers, hot_code: hot_code.transpose()? })
    }

    fn launcher(&self, program: &Program, rival: Rival) -> Result<Launcher> {
        let settings = match rival {
            Rival::Optimized => Runtime::plain_settings(),
            Rival::DynamicPgo => Runtime::tiered_settings(),
            Rival::MonoInterpreter => return mono::launcher(self.versus.experiment, self.versus.sdk, program),
        };
        let mut launcher = self.runtime.launcher(&program.assembly, &settings, None);
        launcher.kind = Kind::Jit { clock: self.clock.assembly.clone() };
        // A rival has vectors, which may rightly change its result.
        launcher.visible_settings.push(("DOTNET_EnableHWIntrinsic".into(), "1".into()));
        Ok(launcher.tiered_if(rival == Rival::DynamicPgo))
    }
}
