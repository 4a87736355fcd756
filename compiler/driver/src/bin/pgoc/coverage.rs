//! `pgoc coverage`

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;
use pgoc::Compiler;
use pgoc_contract::outputs::{Recognizer, contains};

use crate::options::{CompileOptions, read_runs};
use crate::output::{TEXT, write_whole};

const COVERAGE: Recognizer = |json| json.starts_with(b"[[{\"source_method\"") && contains(json, "\"executions\"");

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The JSON file to write, with a list of calls for each run
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The runs: FILE is a JSON list of lists of arguments [default: one run with none, or one of each benchmark]
    #[arg(long, value_name = "FILE")]
    runs: Option<PathBuf>,
}

pub fn execute(Arguments { options, output, runs }: &Arguments) -> Result<()> {
    options.ensure_safe([(output.as_path(), COVERAGE)], runs.as_deref().as_slice())?;
    let runs = runs.as_deref().map(read_runs).transpose()?;
    let counts = options.with_input(|sdk, input, knobs| {
        let runs = runs.or(input.benchmark_runs.clone()).unwrap_or(vec![Vec::new()]);
        // Freeing it piece by piece takes longer than exiting.
        ManuallyDrop::new(Compiler::new(sdk, input, knobs, options.verify)?).coverage(&runs)
    })?;
    write_whole(output, TEXT, |out| Ok(serde_json::to_writer(out, &counts)?))
}
