//! `pgoc count`

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pgoc::{Compiler, CountedRun, Instrumented, has_crashed};
use serde::Serialize;

use crate::options::{CompileOptions, read_runs};
use crate::output::{CALLS, RECORD, TEXT, write_whole};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The JSON file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also write how often each method was entered and each direct call was made, as JSON
    #[arg(long, value_name = "FILE")]
    calls: Option<PathBuf>,
    /// Run it several times, on one build: FILE is a JSON list of lists of arguments, and the output a list of results
    #[arg(long, value_name = "FILE", conflicts_with = "program_arguments")]
    runs: Option<PathBuf>,
    /// The program's arguments [default, for benchmarks: a run of each, added up]
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let outputs = [(&*arguments.output, RECORD)].into_iter().chain(arguments.calls.as_deref().map(|it| (it, CALLS)));
    arguments.options.ensure_safe(outputs, arguments.runs.as_deref().as_slice())?;
    let runs = arguments.runs.as_deref().map(read_runs).transpose()?;
    let Arguments { options, program_arguments, .. } = arguments;
    let (build, benchmark_runs) = options.with_input(|sdk, input, knobs| {
        let training = options.training(input, program_arguments)?;
        // Freeing it piece by piece takes longer than exiting.
        let compiler = ManuallyDrop::new(Compiler::new(sdk, input, knobs, options.verify)?.trained_with(training));
        Ok((compiler.build_counting(knobs)?, input.benchmark_runs.clone()))
    })?;
    let (sites, calls) = (&*arguments.output, arguments.calls.as_deref());
    let run = match (runs, benchmark_runs) {
        (Some(runs), _) => return count_each(&build, &runs, sites, calls),
        (None, Some(runs)) if program_arguments.is_empty() => run_together(&build, &runs)?,
        (None, _) => run_once(&build, program_arguments)?,
    };
    write_json(sites, &build.sites(&run))?;
    calls.map_or(Ok(()), |path| write_json(path, &build.direct_counts(&run)))
}

/// Writes lists that have an entry for each run.
pub fn count_each(build: &Instrumented, runs: &[Vec<OsString>], sites: &Path, calls: Option<&Path>) -> Result<()> {
    let runs = runs.iter().map(|arguments| run_once(build, arguments)).collect::<Result<Vec<_>>>()?;
    write_json(sites, &Vec::from_iter(runs.iter().map(|run| build.sites(run))))?;
    calls.map_or(Ok(()), |path| write_json(path, &Vec::from_iter(runs.iter().map(|run| build.direct_counts(run)))))
}

/// Adds up the counts of the runs of some benchmarks.
fn run_together(build: &Instrumented, runs: &[Vec<OsString>]) -> Result<CountedRun> {
    let run = build.run_each(runs)?;
    ensure!(!has_crashed(run.status), "a benchmark ended with {}", run.status);
    Ok(run)
}

fn run_once(build: &Instrumented, arguments: &[OsString]) -> Result<CountedRun> {
    let run = build.run(arguments)?;
    ensure!(run.status.code().is_some(), "the program ended with {}", run.status);
    Ok(run)
}

fn write_json(path: &Path, counts: &impl Serialize) -> Result<()> {
    write_whole(path, TEXT, |out| Ok(serde_json::to_writer(out, counts)?))
}
