//! A back end for tests, which starts no process and has a clock of its own.
//!
//! A cell's `seed` knob chooses one of the [`Model`]s, and cells with equal models give the same binary.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use pgoc_contract::record::BuildRecord;
use pgolab_backend::{Backend, Capabilities, Executable, Placement, Process, ProgramRun, Sample, Toolchains, Traits};
use pgolab_corpus::{Benchmark, Corpus, Expected, Form, Judge, Observed, Program, Reference, Request, Timed, Workload};
use pgolab_host::InstructionCounter;
use pgolab_host::process::Finished;
use pgolab_model::{
    Attempt, BuildRow, BuildStore, Experiment, Failure, Inlines, Progress, Provenance, Settings, Status, files,
    short_hash,
};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::Plan;

/// How a binary behaves, on every benchmark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Model {
    pub call_ns: f64,
    /// The extra time of one call in 10,000.
    pub rare_ns: f64,
    /// The most by which a process is faster or slower than the rest, as a fraction.
    pub noise: f64,
    pub bytes_per_call: u64,
    pub code_bytes: u64,
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Build,
    WrongResult,
    /// It passes its check, and crashes when it is timed with one of every few layouts.
    Crash,
}

impl Model {
    pub const USUAL: Self =
        Self { call_ns: 1000.0, rare_ns: 0.0, noise: 0.0, bytes_per_call: 24, code_bytes: 1000, fault: None };
}

/// What the fake machine has done, and when it is to fail.
#[derive(Default)]
pub(crate) struct Machine {
    pub builds: AtomicU64,
    pub processes: AtomicU64,
    /// The number of the process whose start ends the run, as a full disk would.
    pub stop_at: Mutex<Option<u64>>,
}

/// A folder, and a machine to run experiments on.
pub(crate) struct Lab {
    home: TempDir,
    models: Vec<Model>,
    pub machine: Arc<Machine>,
}

impl Lab {
    pub fn new(models: &[Model]) -> Self {
        Self { home: files::scratch().unwrap(), models: models.into(), machine: Arc::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// An experiment with this text, over so many programs of one benchmark each.
    pub fn experiment(&self, programs: usize, text: &str) -> Experiment {
        (0..programs).for_each(|number| files::write_whole(&self.path(&format!("p{number}.cs")), b"").unwrap());
        files::write_whole(&self.path("e.toml"), format!("corpus = '*.cs'\n{text}").as_bytes()).unwrap();
        Experiment::load(&self.path("e.toml"), None).unwrap()
    }

    pub fn plan(&self, experiment: Experiment) -> Plan {
        let program = |name: &String| {
            let form = Form::Case { index: 0, operations_per_call: 1, repeatable: true };
            let benchmarks = vec![Benchmark::new(name.clone(), self.home.path(), form)];
            Program::new(name.clone(), PathBuf::new(), PathBuf::new(), benchmarks)
        };
        let programs = experiment.corpus.iter().map(|file| program(&file.program)).collect();
        let (rejected, conditions, scratch) = Default::default();
        let corpus = Corpus { programs, rejected, conditions, judge: Arc::new(AlwaysRight), scratch };
        let toolchains = Arc::new(self.toolchains(&experiment));
        Plan::new(experiment, corpus, toolchains).unwrap()
    }

    pub fn toolchains(&self, experiment: &Experiment) -> Toolchains {
        let provenance = Provenance { version: "fake".into(), hash: "0".into(), ..Provenance::default() };
        let backend: Box<dyn Backend> =
            Box::new(Fake { provenance, models: self.models.clone(), machine: self.machine.clone() });
        let by_name = [(experiment.default_toolchain.clone(), backend)].into();
        Toolchains { by_name, ..Toolchains::default() }
    }
}

const RIGHT: &str = "right";

struct AlwaysRight;

impl Judge for AlwaysRight {
    fn reference(&self, _: &Program, benchmark: &Benchmark) -> Result<Reference> {
        Ok(Reference::new(benchmark.clone(), Expected::new(0, Vec::new(), vec![RIGHT.into()])))
    }
}

struct Fake {
    provenance: Provenance,
    models: Vec<Model>,
    machine: Arc<Machine>,
}

impl Fake {
    fn model(&self, settings: &Settings) -> Model {
        self.models[settings.knobs().seed.get() as usize]
    }

    fn build_one(&self, program: &Program, model: Model, store: &BuildStore) -> Result<BuildRow> {
        self.machine.builds.fetch_add(1, Ordering::Relaxed);
        ensure!(model.fault != Some(Fault::Build), Failure::new(Status::BuildFailed, "as modelled"));
        let text = format!("{} {model:?}", program.name);
        let binary = short_hash([&text]);
        store.add_binary_files(&binary, &[("model", text.as_bytes())])?;
        store.add_build(
            &binary,
            &BuildRecord { code_bytes: model.code_bytes, ..BuildRecord::default() },
            &Inlines::NONE,
        )
    }
}

impl Backend for Fake {
    fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    fn capabilities(&self, _: &Settings) -> Capabilities {
        Capabilities::default()
    }

    fn build(
        &self,
        workload: &Workload<'_>,
        settings: &[&Settings],
        store: &BuildStore,
        _: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>> {
        settings.iter().map(|it| Failure::contain(self.build_one(workload.program, self.model(it), store))).collect()
    }

    fn load(
        &self,
        _: &Program,
        settings: &Settings,
        _: &BuildRow,
        _: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>> {
        Ok(Some(Arc::new(FakeBinary {
            model: self.model(settings),
            machine: self.machine.clone(),
            traits: Traits::default(),
        })))
    }
}

struct FakeBinary {
    model: Model,
    machine: Arc<Machine>,
    traits: Traits,
}

impl Executable for FakeBinary {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn observe(&self, _: &Benchmark) -> Result<Observed> {
        let (status, stdout, stderr, elapsed, was_suspended) = Default::default();
        let returned = if self.model.fault == Some(Fault::WrongResult) { "wrong" } else { RIGHT };
        Ok(Observed {
            finished: Finished { status, stdout, stderr, elapsed, was_suspended },
            returned: vec![returned.into()],
        })
    }

    fn time_program(&self, _: &Benchmark, _: u64, _: Placement) -> Result<ProgramRun> {
        bail!("the fake back end has no plain programs")
    }

    /// A process's speed follows from its placement alone, so a run that is resumed sees the same times.
    fn start(&self, _: &Benchmark, placement: Placement) -> Result<Box<dyn Process>> {
        let number = self.machine.processes.fetch_add(1, Ordering::Relaxed);
        ensure!(*self.machine.stop_at.lock().unwrap() != Some(number), "the machine stopped");
        let is_unlucky = placement.code_order.is_some() && placement.padding.is_multiple_of(3);
        ensure!(self.model.fault != Some(Fault::Crash) || !is_unlucky, Failure::new(Status::Crashed, "as modelled"));
        let luck = placement.code_order.map_or(0.0, |seed| ChaCha8Rng::seed_from_u64(seed).random_range(-1.0..=1.0));
        Ok(Box::new(FakeProcess {
            model: self.model,
            speed: 1.0 + luck * self.model.noise,
            calls: 0,
            clock: Duration::ZERO,
        }))
    }

    fn count_instructions(&self, _: &Benchmark, _: &InstructionCounter) -> Result<f64> {
        bail!("the fake back end has no instructions")
    }
}

struct FakeProcess {
    model: Model,
    speed: f64,
    calls: u64,
    clock: Duration,
}

impl FakeProcess {
    fn call(&mut self, calls: u64) -> Timed {
        let rare_calls = (self.calls + calls) / 10_000 - self.calls / 10_000;
        let nanoseconds = (calls as f64 * self.model.call_ns + rare_calls as f64 * self.model.rare_ns) * self.speed;
        let elapsed = Duration::from_nanos(nanoseconds as u64);
        (self.calls, self.clock) = (self.calls + calls, self.clock + elapsed);
        Timed { elapsed, allocated_bytes: calls * self.model.bytes_per_call }
    }
}

impl Process for FakeProcess {
    fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        let mut last = Timed::default();
        for request in requests {
            match *request {
                Request::Warm { calls } => _ = self.call(calls),
                Request::Time { calls, iterations } => last = self.call(calls * iterations),
                _ => {}
            }
        }
        Ok(last)
    }

    fn end(&mut self) -> Result<Sample> {
        Ok(Sample { cost: self.clock, ..Sample::default() })
    }
}
