//! The `ryujit` back end: the real JIT, fed a synthesized profile as text.
//!
//! Its *binary* is a profile and the runtime's settings. Its build is a traced run of each benchmark, which shows
//! what the JIT made of them.

pub(crate) mod names;
mod nettrace;
mod record;
pub(crate) mod runtime;
pub(crate) mod settings;
pub(crate) mod trace;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_contract::record::{SiteOutcome, SiteRecord};
use pgoc_sdk::Sdk;
use runtime::{Runtime, Settings};
use settings::spelt_for_runtime;
use trace::Trace;

use crate::backend::Built;
use crate::benchmark::Workload;
use crate::experiment::{Cell, Experiment, Measurement};
use crate::journal::BuildRow;
use crate::launcher::{Kind, Launcher};
use crate::program::{Program, Workshop};
use crate::{Compiler, ResultsFolder, short_hash};

const PROFILE: &str = "profile.txt";
const SETTINGS: &str = "settings.env";

pub(crate) struct RyuJit<'a> {
    pub runtime: Runtime,
    compiler: Compiler,
    limits: &'a Measurement,
    /// Holds the probe, and the clock for plain programs.
    tools: Program,
    /// Each program with no profile and no settings of the user's, by its name.
    plain_traces: Memo<Arc<Trace>>,
    rows: Memo<BuildRow>,
}

/// What `pgoc profile` gave.
#[derive(Default)]
pub(crate) struct TextProfile {
    pub text: Vec<u8>,
    pub sites: Vec<SiteRecord>,
    pub elapsed: Duration,
}

impl<'a> RyuJit<'a> {
    /// Fails unless a profile has an effect on this runtime, since it would ignore a wrong one in silence.
    pub fn new(experiment: &'a Experiment, sdk: &Sdk, compiler: &Compiler, workshop: &Workshop<'_>) -> Result<Self> {
        let runtime = Runtime::new(sdk, experiment.runtime.as_deref())?;
        // A profile is keyed by hashes of IL, so it must be made from the class library that will run.
        let compiler = compiler.with_sdk_at(runtime.root());
        let (plain_traces, rows) = Default::default();
        let jit = Self {
            runtime,
            compiler,
            limits: &experiment.measurement,
            tools: workshop.jit_tools()?,
            plain_traces,
            rows,
        };
        jit.probe().context("the probe failed, so this runtime cannot be swept")?;
        Ok(jit)
    }

    fn probe(&self) -> Result<()> {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let folder = ResultsFolder::create(scratch.path())?;
        let workload = Workload::of(&self.tools, &self.tools.benchmarks);
        let row = self.build(&workload, &Cell::new("probe", &Knobs::default()), &folder)?.row;
        let (record, plain) = (folder.read_record(&row.build)?, self.plain_trace(&workload)?);

        let is_probe = |method: &str| method.starts_with("Probe:Apply(");
        let before = plain.methods.iter().find(|it| is_probe(&it.method.to_string())).map(|it| it.code_bytes);
        let after = record.methods.iter().find(|it| is_probe(&it.method)).map(|it| it.code_bytes);
        let is_guarded = record.sites.iter().any(|site| is_probe(&site.method) && site.outcome == SiteOutcome::Guarded);
        ensure!(is_guarded && before != after, "a profile that guesses its one delegate did not change its code");
        ensure!(fs::metadata(folder.binary(&row.binary).join(PROFILE))?.len() > 0, "the runtime emptied its profile");
        Ok(())
    }

    pub fn build(&self, workload: &Workload<'_>, cell: &Cell, folder: &ResultsFolder) -> Result<Built> {
        let program = workload.program;
        let is_guessed = !cell.is_measured() && cell.knobs["profile"] != "none";
        let profile =
            is_guessed.then(|| self.compiler.profile(program, cell, self.limits.build_timeout())).transpose()?;
        let settings = settings_of(cell, is_guessed);
        let listing = settings.iter().map(|(name, value)| format!("{name}={value}\n")).join("");
        let TextProfile { text, sites, elapsed } = profile.unwrap_or_default();

        let binary =
            short_hash([program.hash()?.as_bytes(), self.runtime.jit_hash.as_bytes(), listing.as_bytes(), &text]);
        let home = folder.binary(&binary);
        let launcher = self.launcher(program, &settings, is_guessed.then(|| home.join(PROFILE)).as_deref());
        let requests = serde_json::to_vec(&sites)?;
        let row = self.rows.get_or_make(short_hash([binary.as_bytes(), &requests]), || {
            folder.store_binary_files(&binary, &[(SETTINGS, listing.as_bytes()), (PROFILE, &text)])?;
            let plain = self.plain_trace(workload)?;
            let own = (settings != Runtime::plain_settings()).then(|| self.trace(&launcher, workload)).transpose()?;
            let (record, xml) = record::describe(own.as_ref().unwrap_or(&plain), &plain, sites);
            let json = serde_json::to_vec(&record)?;
            let build = short_hash([binary.as_bytes(), &json, xml.as_bytes()]);
            folder.store_build(&build, &json, &xml)?;
            Ok(BuildRow::new(build, binary.clone(), &record))
        })?;
        Ok(Built { row: BuildRow { compile_ms: elapsed.as_millis() as u64, ..row }, launcher })
    }

    fn launcher(&self, program: &Program, settings: &Settings, profile: Option<&Path>) -> Launcher {
        let launcher = self.runtime.launcher(&program.assembly, settings, profile);
        let launcher = launcher.tiered_if(settings.get("DOTNET_TieredCompilation").is_none_or(|value| value != "0"));
        Launcher { kind: Kind::Jit { clock: self.tools.assembly.clone() }, ..launcher }
    }

    fn trace(&self, launcher: &Launcher, workload: &Workload<'_>) -> Result<Trace> {
        Trace::record(&self.runtime, launcher, workload, self.limits.run_timeout() * workload.runs.len() as u32)
    }

    fn plain_trace(&self, workload: &Workload<'_>) -> Result<Arc<Trace>> {
        let launcher = self.launcher(workload.program, &Runtime::plain_settings(), None);
        self.plain_traces.get_or_make(workload.program.name.clone(), || self.trace(&launcher, workload).map(Arc::new))
    }
}

/// A measured profile is the runtime's own: Dynamic PGO. The cell's `DOTNET_` settings have the last word.
fn settings_of(cell: &Cell, is_guessed: bool) -> Settings {
    let mut settings = if cell.is_measured() { Runtime::tiered_settings() } else { Runtime::plain_settings() };
    if is_guessed {
        settings.insert("DOTNET_JitGuardedDevirtualizationMaxTypeChecks".into(), cell.knobs["max_guards"].clone());
    }
    settings.extend(cell.runtime_settings().map(|(name, value)| (name.clone(), spelt_for_runtime(name, value))));
    settings
}

/// Values that are dear to make. Whoever wants one that is being made waits for it.
struct Memo<V>(Mutex<HashMap<String, Arc<Mutex<Option<V>>>>>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: Clone> Memo<V> {
    fn get_or_make(&self, key: String, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = self.0.lock().expect("inserting does not panic").entry(key).or_default().clone();
        let mut slot = slot.lock().expect("making a value does not panic");
        let value = slot.take().map_or_else(make, Ok)?;
        Ok(slot.insert(value).clone())
    }
}
