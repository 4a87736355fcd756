//! RyuJIT as a [`Backend`].

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgoc_contract::outputs::REWRITE_FILE_LIST;
use pgoc_contract::record::{SiteOutcome, TableCheck};
use pgoc_contract::{Profile, Switch};
use pgoc_sdk::Sdk;
use pgolab_corpus::{Conditions, Loader, Program, Workload, folders};
use pgolab_host::Limits;
use pgolab_model::dotnet::spelt_for_runtime;
use pgolab_model::{
    Attempt, BuildRow, BuildStore, Failure, Measurement, Progress, Provenance, Settings, files, short_hash,
};

use super::installation::Installation;
use super::runtime::{PROFILE, REWRITTEN, Runtime, VARIABLES, Variables};
use super::trace::Trace;
use super::{record, setting_names};
use crate::backend::{Backend, Capabilities};
use crate::baseline::{ASSEMBLIES, RUNTIMES};
use crate::executable::Executable;
use crate::launcher::Launcher;
use crate::pgoc::{Guesses, Pgoc, usable};

/// Every method is compiled once and optimized, the framework's too: precompiled code would never see a profile.
const OPTIMIZED: &[(&str, &str)] = &[("TieredCompilation", "0"), ("ReadyToRun", "0")];

/// The runtime's usual tiers, with Dynamic PGO. With one core, it would wait ten times as long before counting calls.
const TIERED: &[(&str, &str)] =
    &[("TieredCompilation", "1"), ("TieredPGO", "1"), ("TC_DelaySingleProcMultiplier", "1"), ("ReadyToRun", "0")];

pub(crate) struct RyuJit {
    installation: Arc<Installation>,
    provenance: Provenance,
    pgoc: Pgoc,
    build_limits: Limits,
    /// Present once it has been prepared.
    runtime: Option<Runtime>,
}

/// The builds of one program, which share what they can.
struct Builds<'a> {
    jit: &'a RyuJit,
    workload: &'a Workload<'a>,
    store: &'a BuildStore,
    /// The workload with no profile and no settings of the user's.
    plain: Trace,
    /// By a hash of the binary and of what its profile asks for.
    rows: HashMap<String, BuildRow>,
}

impl RyuJit {
    pub fn new(pgoc: Pgoc, sdk: &Sdk, folder: Option<&Path>, measurement: &Measurement) -> Result<Self> {
        let installation = Arc::new(Installation::new(sdk, folder)?);
        let (version, commit) = installation.jit_version()?.unzip();
        let (version, commit) = (version.map_or("RyuJIT".into(), |it| format!("RyuJIT {it}")), commit.flatten());
        Ok(Self {
            provenance: Provenance {
                version,
                commit,
                hash: installation.hash()?,
                profiler_hash: Some(pgoc.hash.clone()),
            },
            // A profile is keyed by hashes of IL, so it must be made from the class library that will run.
            pgoc: Pgoc { sdk_root: installation.root.clone(), ..pgoc },
            installation,
            build_limits: Limits::of_build(measurement),
            runtime: None,
        })
    }

    pub fn ensure_known<'a>(&self, settings: impl Iterator<Item = &'a Settings>) -> Result<()> {
        let names = settings.flat_map(Settings::for_runtime).map(|(name, _)| name);
        setting_names::ensure_known(names, &self.installation.libraries()?)
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("it is prepared before it builds")
    }

    /// Fails unless a profile has an effect on this runtime, since it would ignore a wrong one in silence.
    fn probe(&self) -> Result<()> {
        let (store, tools) = (BuildStore::temporary()?, &self.runtime().tools);
        let workload = Workload::of(tools, &tools.benchmarks);
        let mut builds = Builds::new(self, &workload, &store)?;
        let row = builds.add(&Settings::default())?;
        let record = store.read_record(&row.build)?;

        let is_probe = |method: &str| method.starts_with("Probe:Apply(");
        let before = builds.plain.methods.iter().find(|it| is_probe(&it.method.to_string())).map(|it| it.code_bytes);
        let after = record.methods.iter().find(|it| is_probe(&it.method)).map(|it| it.code_bytes);
        let is_guarded = record.sites.iter().any(|site| is_probe(&site.method) && site.outcome == SiteOutcome::Guarded);
        ensure!(is_guarded && before != after, "a profile that guesses its one delegate did not change its code");
        ensure!(fs::metadata(store.binary(&row.binary).join(PROFILE))?.len() > 0, "the runtime emptied its profile");
        Ok(())
    }

    /// Writes a cell's profile into the draft of its binary, and any of the program's files that its guards change.
    fn guess(&self, workload: &Workload<'_>, settings: &Settings, draft: &Path) -> Result<Guesses> {
        let profile = draft.join(PROFILE);
        let guesses = self.pgoc.profile(workload.program, settings, "text", &profile, self.build_limits)?;
        usable(&profile, fs::metadata(&profile))?;
        if settings.knobs().guards_in_il != Switch::True {
            return Ok(guesses);
        }
        // A guard changes the hash of its method's IL, by which the runtime finds the method's other guesses.
        let options = ["--target".as_ref(), "coreclr".as_ref(), "--text-profile".as_ref(), profile.as_os_str()];
        let scratch = files::scratch()?;
        let rewritten = scratch.path().join(REWRITTEN);
        let written = self.pgoc.rewrite(workload, settings, &options, &rewritten, self.build_limits)?;
        for file in folders::files_below(&rewritten) {
            let (content, copy) = (files::read(&rewritten.join(&file))?, draft.join(REWRITTEN).join(&file));
            let original = workload.program.assembly.with_file_name(&file);
            if file != Path::new(REWRITE_FILE_LIST) && fs::read(original).ok().as_ref() != Some(&content) {
                files::create_folder(&copy.with_file_name(""))?;
                files::write_whole(&copy, &content)?;
            }
        }
        Ok(guesses.with_guards(written))
    }

    fn trace(&self, launcher: Launcher, workload: &Workload<'_>) -> Result<Trace> {
        Trace::record(&self.runtime().without_event_sources(launcher)?, workload)
    }
}

impl<'a> Builds<'a> {
    fn new(jit: &'a RyuJit, workload: &'a Workload<'a>, store: &'a BuildStore) -> Result<Self> {
        let plain =
            jit.trace(jit.runtime().launcher(&workload.program.assembly, &variables(OPTIMIZED), None), workload)?;
        Ok(Self { jit, workload, store, plain, rows: HashMap::new() })
    }

    fn add(&mut self, settings: &Settings) -> Result<BuildRow> {
        let (jit, program) = (self.jit, self.workload.program);
        let (draft, chosen) = (files::scratch()?, variables_of(settings));
        let listed = chosen.iter().map(|(name, value)| format!("{name}={value}\n")).join("");
        files::write_whole(&draft.path().join(VARIABLES), listed.as_bytes())?;
        let guesses = is_guessed(settings).then(|| jit.guess(self.workload, settings, draft.path()));
        let guesses = guesses.transpose()?.unwrap_or_default();

        let mut parts = vec![program.inputs.clone().into_bytes(), jit.provenance.hash.clone().into_bytes()];
        for file in folders::files_below(draft.path()) {
            let content = files::read(&draft.path().join(&file))?;
            if content.is_empty() {
                // A profile with no guesses is the same as none.
                fs::remove_file(draft.path().join(file))?;
            } else {
                parts.extend([file.into_os_string().into_encoded_bytes(), content]);
            }
        }
        let binary = short_hash(parts);
        let key = short_hash([binary.as_bytes(), &serde_json::to_vec(&guesses.sites)?]);

        if !self.rows.contains_key(&key) {
            self.store.add_binary(&binary, |to| files::copy_tree(draft.path(), to, files::copy))?;
            let launcher = jit.runtime().launcher_of_binary(&program.assembly, &self.store.binary(&binary))?;
            let own = (chosen != variables(OPTIMIZED)).then(|| jit.trace(launcher, self.workload)).transpose()?;
            let (record, inlines, listings) =
                record::describe(own.as_ref().unwrap_or(&self.plain), &self.plain, guesses.sites);
            let row = self.store.add_build(&binary, &record, &inlines)?;
            self.store.add_listings(&row.build, &listings)?;
            self.rows.insert(key.clone(), row);
        }
        Ok(BuildRow { compile_ms: guesses.compile_ms, ..self.rows[&key].clone() })
    }
}

impl Backend for RyuJit {
    fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    fn capabilities(&self, settings: &Settings) -> Capabilities {
        let conditions =
            Conditions { compiles_as_it_runs: true, awaits_tiers: settings.is_measured(), ..Conditions::default() };
        Capabilities { conditions, is_reproducible: true, ..Capabilities::default() }
    }

    fn prepare(&mut self, loader: &Loader) -> Result<()> {
        self.runtime = Some(Runtime::new(self.installation.clone(), loader)?);
        self.probe().context("the probe failed, so this runtime cannot be swept")
    }

    fn check_likelihoods(&self, program: &Program, settings: &Settings) -> Result<Option<TableCheck>> {
        self.pgoc.check_likelihoods(program, settings, &["--target", "coreclr"], self.build_limits).map(Some)
    }

    fn build(
        &self,
        workload: &Workload<'_>,
        settings: &[&Settings],
        store: &BuildStore,
        _: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>> {
        match Failure::contain(Builds::new(self, workload, store))? {
            Ok(mut builds) => settings.iter().map(|settings| Failure::contain(builds.add(settings))).collect(),
            Err(failure) => Ok(vec![Err(failure); settings.len()]),
        }
    }

    fn load(
        &self,
        program: &Program,
        _: &Settings,
        build: &BuildRow,
        store: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>> {
        Ok(Some(Arc::new(self.runtime().launcher_of_binary(&program.assembly, &store.binary(&build.binary))?)))
    }

    /// A baseline keeps the whole runtime, since the folder that it came from will be built again.
    fn export(&self, program: &Program, binary: &str, baseline: &Path) -> Result<()> {
        let copy_runtime = |draft: &Path| files::copy_tree(&self.installation.framework, draft, files::copy);
        files::add_if_new(&baseline.join(RUNTIMES).join(&self.provenance.hash), copy_runtime)?;
        files::add_if_new(&baseline.join(ASSEMBLIES).join(binary), |draft| Runtime::preserve(program, draft))
    }
}

fn is_guessed(settings: &Settings) -> bool {
    ![Profile::None, Profile::Measured].contains(&settings.knobs().profile)
}

/// The runtime's settings for a cell. A measured profile is Dynamic PGO, and the cell's own settings have the last word.
fn variables_of(settings: &Settings) -> Variables {
    let mut all = variables(if settings.is_measured() { TIERED } else { OPTIMIZED });
    if is_guessed(settings) {
        all.extend(variables(&[("JitGuardedDevirtualizationMaxTypeChecks", &settings.knobs().max_guards.to_string())]));
    }
    all.extend(settings.for_runtime().map(|(name, value)| (name.into(), spelt_for_runtime(name, value))));
    all
}

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, value)| (format!("DOTNET_{name}"), value.into())).collect()
}
