//! `pgoc count`

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgoc::{Compiler, Instrumented};
use pgoc_contract::record::SiteCount;

use crate::options::{CompileOptions, read_runs};
use crate::output::{RECORD, TEXT, write_whole};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The JSON file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Run it several times, on one build: FILE is a JSON list of lists of arguments, and the output a list of results
    #[arg(long, value_name = "FILE", conflicts_with = "program_arguments")]
    runs: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    arguments.options.ensure_safe([(&*arguments.output, RECORD)], arguments.runs.as_deref().as_slice())?;
    let runs = arguments.runs.as_deref().map(read_runs).transpose()?;
    let build = arguments.options.compile(&arguments.program_arguments, Compiler::build_counting)?;
    let json = match runs {
        Some(runs) => serde_json::to_vec(&runs.iter().map(|run| count(&build, run)).collect::<Result<Vec<_>>>()?)?,
        None => serde_json::to_vec(&count(&build, &arguments.program_arguments)?)?,
    };
    write_whole(&arguments.output, TEXT, |out| out.write_all(&json))
}

pub fn count(build: &Instrumented, arguments: &[OsString]) -> Result<Vec<SiteCount>> {
    let run = build.run(arguments)?;
    ensure!(run.status.code().is_some(), "the program ended with {}", run.status);
    Ok(build.sites(&run))
}
