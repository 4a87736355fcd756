//! Mono's interpreter as a rival. It has a class library of its own, so a benchmark is compiled again for it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pgoc_sdk::{Compilation, Sdk, SdkError, Target};

use crate::experiment::Experiment;
use crate::launcher::Launcher;
use crate::program::Program;
use crate::{Failure, Status};

const SHIMS: &str = include_str!("../../csharp/mono/Shims.cs");

/// The executable, and the folder of its class library.
pub(super) fn find() -> Result<(PathBuf, PathBuf)> {
    let advice = "there is no mono on PATH; on Debian, install mono-runtime and libmono-system-core4.0-cil";
    let mono = which::which("mono").context(advice)?.canonicalize()?;
    let library = mono.with_file_name("../lib/mono/4.5");
    Ok((mono, library))
}

pub(super) fn launcher(experiment: &Experiment, sdk: &Sdk, program: &Program) -> Result<Launcher> {
    let unfit = |detail: &str| Failure::new(Status::InvalidSource, detail);
    if program.benchmarks[0].is_plain_program() {
        bail!(unfit("only class benchmarks are compiled for Mono"));
    }
    let beside = |name| program.assembly.with_file_name(name);
    let (shims, output) = (beside("Shims.cs"), beside("ForMono.exe"));
    fs::write(&shims, SHIMS).with_context(|| format!("cannot write {}", shims.display()))?;
    let own = experiment.corpus.iter().filter(|file| file.program == program.name).map(|file| file.path.clone());
    let sources: Vec<_> = own.chain([shims]).chain(program.driver_sources()).collect();

    let (mono, library) = find()?;
    let target = Target::Program { main_class: Some("Pgolab.Driver") };
    match sdk.compile_against(&library, Compilation { sources: &sources, references: &[], target, output: &output }) {
        Err(SdkError::Rejected(errors)) => bail!(unfit(errors.lines().next().unwrap_or_default())),
        outcome => outcome?,
    }
    Ok(Launcher { executable: mono, arguments: vec!["--interpreter".into(), output.into()], ..Launcher::default() })
}
