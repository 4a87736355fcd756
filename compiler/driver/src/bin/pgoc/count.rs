//! `pgoc count`

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgoc::{Compiler, Instrumented, has_crashed};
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
    /// The program's arguments [default, for benchmarks: a run of each, added up]
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    arguments.options.ensure_safe([(&*arguments.output, RECORD)], arguments.runs.as_deref().as_slice())?;
    let runs = arguments.runs.as_deref().map(read_runs).transpose()?;
    let Arguments { options, program_arguments, .. } = arguments;
    let (build, benchmark_runs) = options.with_input(|sdk, input, knobs| {
        let training = options.training(input, program_arguments)?;
        // Freeing it piece by piece takes longer than exiting.
        let compiler = ManuallyDrop::new(Compiler::new(sdk, input, knobs, options.verify)?.trained_with(training));
        Ok((compiler.build_counting(knobs)?, input.benchmark_runs.clone()))
    })?;
    let json = match (runs, benchmark_runs) {
        (Some(runs), _) => serde_json::to_vec(&runs.iter().map(|run| count(&build, run)).collect::<Result<Vec<_>>>()?)?,
        (None, Some(runs)) if program_arguments.is_empty() => serde_json::to_vec(&count_together(&build, &runs)?)?,
        (None, _) => serde_json::to_vec(&count(&build, program_arguments)?)?,
    };
    write_whole(&arguments.output, TEXT, |out| out.write_all(&json))
}

/// Adds up the counts of the runs of some benchmarks.
fn count_together(build: &Instrumented, runs: &[Vec<OsString>]) -> Result<Vec<SiteCount>> {
    let run = build.run_each(runs)?;
    ensure!(!has_crashed(run.status), "a benchmark ended with {}", run.status);
    Ok(build.sites(&run))
}

pub fn count(build: &Instrumented, arguments: &[OsString]) -> Result<Vec<SiteCount>> {
    let run = build.run(arguments)?;
    ensure!(run.status.code().is_some(), "the program ended with {}", run.status);
    Ok(build.sites(&run))
}
