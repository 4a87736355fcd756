//! The `mono` back end: Mono's interpreter. It has a class library of its own, so a benchmark is compiled again for it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use pgoc_contract::record::BuildRecord;
use pgoc_sdk::{Compilation, Sdk, SdkError, Target};
use pgolab_corpus::{Program, Workload};
use pgolab_host::{CommandLine, Limits};
use pgolab_model::{
    Attempt, BuildRow, BuildStore, CorpusFile, Experiment, Failure, Inlines, Progress, Provenance, Settings, Status,
    files, short_hash,
};

use crate::backend::{Backend, Capabilities};
use crate::executable::{Executable, Traits};
use crate::launcher::{Kind, Launcher};

const SHIMS: &str = include_str!("../csharp/MonoShims.cs");
const ASSEMBLY: &str = "ForMono.exe";

pub(crate) struct Mono {
    executable: PathBuf,
    provenance: Provenance,
    sdk: Sdk,
    files: Vec<CorpusFile>,
    limits: Limits,
}

impl Mono {
    pub fn find(sdk: &Sdk, experiment: &Experiment) -> Result<Self> {
        let advice = "there is no mono on PATH; on Debian, install mono-runtime and libmono-system-core4.0-cil";
        let executable = which::which("mono").context(advice)?.canonicalize()?;
        let hash = short_hash([files::read(&executable)?]);
        Ok(Self {
            executable,
            provenance: Provenance { version: "Mono's interpreter".into(), hash, ..Provenance::default() },
            sdk: sdk.clone(),
            files: experiment.corpus.clone(),
            limits: Limits::of_run(&experiment.measurement),
        })
    }

    fn compile(&self, program: &Program, store: &BuildStore) -> Result<BuildRow> {
        if program.benchmarks[0].is_plain_program() {
            bail!(Failure::new(Status::BuildFailed, "only class benchmarks are compiled for Mono"));
        }
        let scratch = files::scratch()?;
        let (shims, output) = (scratch.path().join("Shims.cs"), scratch.path().join(ASSEMBLY));
        files::write_whole(&shims, SHIMS.as_bytes())?;
        let own = self.files.iter().filter(|file| file.program == program.name).map(|file| file.path.clone());
        let sources: Vec<_> = own.chain([shims]).chain(program.driver_sources()).collect();

        let target = Target::Program { main_class: Some("Pgolab.Driver") };
        let compilation = Compilation { sources: &sources, references: &[], target, output: &output };
        match self.sdk.compile_against(&self.executable.with_file_name("../lib/mono/4.5"), compilation) {
            Err(SdkError::Rejected(errors)) => {
                bail!(Failure::new(Status::BuildFailed, errors.lines().next().unwrap_or_default()))
            }
            outcome => outcome?,
        }
        let binary = short_hash([&program.inputs, &self.provenance.hash]);
        let assembly = files::read(&output)?;
        store.add_binary_files(&binary, &[(ASSEMBLY, &assembly)])?;
        // An interpreter's code is the assembly itself.
        store.add_build(
            &binary,
            &BuildRecord { code_bytes: assembly.len() as u64, ..BuildRecord::default() },
            &Inlines::NONE,
        )
    }
}

impl Backend for Mono {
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
        Ok(vec![Failure::contain(self.compile(workload.program, store))?; settings.len()])
    }

    fn load(
        &self,
        _: &Program,
        _: &Settings,
        build: &BuildRow,
        store: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>> {
        let assembly = store.binary(&build.binary).join(ASSEMBLY);
        let line = CommandLine::new(&self.executable).with_arguments(["--interpreter".into(), assembly]);
        let traits = Traits { compiles_as_it_runs: true, ..Traits::default() };
        Ok(Some(Arc::new(Launcher { line, kind: Kind::Plain, traits, limits: self.limits })))
    }
}
