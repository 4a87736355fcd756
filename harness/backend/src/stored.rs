//! A stored baseline as a [`Backend`], whose builds were made earlier from an earlier version of the source.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use pgoc_contract::Backend as Kind;
use pgoc_contract::record::BuildRecord;
use pgoc_sdk::Sdk;
use pgolab_corpus::{Benchmark, Conditions, Loader, Program, Reference, Workload};
use pgolab_host::Limits;
use pgolab_model::{
    Attempt, BuildRow, BuildStore, Failure, Inlines, Progress, Provenance, Settings, Status, files, short_hash,
};

use crate::backend::{Backend, Capabilities};
use crate::baseline::{ASSEMBLIES, Baseline, RUNTIMES, StoredProgram};
use crate::executable::Executable;
use crate::launcher::Launcher;
use crate::native::binary_id;
use crate::nativeaot::Homes;
use crate::old_driver::{self, OldDriver};
use crate::ryujit::{Installation, Runtime};

pub(crate) struct Stored {
    baseline: Baseline,
    provenance: Provenance,
    limits: Limits,
    /// The runtime that a JIT's baseline holds.
    installation: Option<Arc<Installation>>,
    runtime: Option<Runtime>,
    /// Where its binaries run, if they are NativeAOT's.
    homes: Option<Homes>,
}

impl Stored {
    pub fn new(baseline: Baseline, sdk: &Sdk, limits: Limits) -> Result<Self> {
        let mut installation = None;
        if let Some(hash) = baseline.toolchain.as_ref().filter(|_| baseline.backend.is_runtime()) {
            let installed = Installation::new(sdk, Some(&baseline.root.join(RUNTIMES).join(hash)));
            let is_whole = |it: &Installation| it.stored_hash().is_ok_and(|found| found == *hash);
            installation = Some(Arc::new(installed.ok().filter(is_whole).with_context(|| damaged(&baseline))?));
        }
        let hash = short_hash([serde_json::to_vec(&baseline)?]);
        let provenance = Provenance { version: "a stored baseline".into(), hash, ..Provenance::default() };
        Ok(Self { baseline, provenance, limits, installation, runtime: None, homes: None })
    }

    /// Copies a build into a store.
    fn import(&self, stored: &StoredProgram, store: &BuildStore) -> Result<BuildRow> {
        let (own, binary) = (BuildStore::at(&self.baseline.root), &stored.binary);
        if !self.baseline.has_binaries {
            let record = BuildRecord { code_bytes: stored.code_bytes, ..BuildRecord::default() };
            return store.add_build(binary, &record, &Inlines::NONE);
        }
        if self.installation.is_none() {
            let code = files::read(&own.binary(binary))?;
            ensure!(binary_id(&code) == *binary, "{} has changed", own.binary(binary).display());
            // An archive may have lost its mode.
            store.add_binary(binary, |draft| {
                fs::write(draft, code)?;
                Ok(fs::set_permissions(draft, Permissions::from_mode(0o755))?)
            })?;
        }
        let Some(build) = &stored.build else {
            let json = File::open(self.baseline.first_format_record(stored)).and_then(zstd::decode_all)?;
            return store.add_build(binary, &serde_json::from_slice(&json)?, &Inlines::NONE);
        };
        let row = store.add_build(binary, &own.read_record(build)?, &own.read_inlines(build)?)?;
        store.add_copy(&own, build, binary).map(|()| row)
    }
}

fn damaged(baseline: &Baseline) -> String {
    format!("the baseline in {} is damaged; save it again", baseline.root.display())
}

fn missing() -> Failure {
    Failure::new(Status::Missing, "the stored baseline does not have it")
}

impl Backend for Stored {
    fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    fn capabilities(&self, _: &Settings) -> Capabilities {
        let conditions = Conditions {
            is_invariant: !self.baseline.backend.is_runtime(),
            has_one_processor: self.baseline.backend == Kind::Native,
            ..Conditions::default()
        };
        Capabilities { conditions, is_reproducible: true, ..Capabilities::default() }
    }

    fn prepare(&mut self, loader: &Loader) -> Result<()> {
        self.runtime = self.installation.clone().map(|it| Runtime::new(it, loader)).transpose()?;
        self.homes = (self.baseline.backend == Kind::NativeAot).then(|| Homes::new(loader)).transpose()?;
        Ok(())
    }

    fn build(
        &self,
        workload: &Workload<'_>,
        settings: &[&Settings],
        store: &BuildStore,
        _: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>> {
        let outcome = match self.baseline.program(&workload.program.name) {
            Some(stored) => Ok(self.import(stored, store).with_context(|| damaged(&self.baseline))?),
            None => Err(missing()),
        };
        Ok(vec![outcome; settings.len()])
    }

    /// The binary runs where its successor does, so that both see the same data files.
    fn load(
        &self,
        successor: &Program,
        _: &Settings,
        build: &BuildRow,
        store: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>> {
        let Some(stored) = self.baseline.program(&successor.name) else { bail!(missing()) };
        let binary = store.binary(&build.binary);
        if !self.baseline.has_binaries {
            return Ok(None);
        } else if let Some(homes) = &self.homes {
            return Ok(Some(Arc::new(homes.launcher(&binary, successor)?)));
        } else if let Some(runtime) = &self.runtime {
            let assembly = runtime.restore(&self.baseline.root.join(ASSEMBLIES).join(&build.binary), successor);
            let launcher = assembly.and_then(|assembly| runtime.launcher_of_binary(&assembly, &binary));
            return Ok(Some(Arc::new(launcher.with_context(|| damaged(&self.baseline))?)));
        }
        let launcher = Launcher::of_binary(&binary, &successor.assembly, self.limits);
        Ok(Some(if self.baseline.has_old_driver(stored) {
            Arc::new(OldDriver::new(launcher))
        } else {
            Arc::new(launcher)
        }))
    }

    fn earlier_version(&self, successor: &Benchmark) -> Option<Attempt<Reference>> {
        let mut all = self.baseline.programs.iter().flat_map(|it| it.benchmarks.iter().map(move |stored| (it, stored)));
        let Some((program, stored)) = all.find(|(_, stored)| stored.benchmark == successor.name) else {
            return Some(Err(missing()));
        };
        let mut expected = stored.expected.clone();
        if self.baseline.has_old_driver(program) {
            let (stdout, returned) = old_driver::separate(expected.stdout());
            expected = expected.with_output(stdout, returned);
        }
        Some(Ok(Reference::new(Benchmark { form: stored.form, ..successor.clone() }, expected)))
    }
}
