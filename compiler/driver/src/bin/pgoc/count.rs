//! `pgoc count`

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgoc::{Compiler, Counts};

use crate::options::CompileOptions;
use crate::output::{Output, TEXT, ensure_distinct};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The JSON file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    ensure_distinct(&arguments.options.input, [&*arguments.output])?;
    let build = arguments.options.compile(&arguments.program_arguments, Compiler::build_counting)?;
    let counts = Counts::of_run(&build, &arguments.program_arguments)?;
    ensure!(counts.status.code().is_some(), "the program ended with {}", counts.status);
    let mut output = Output::create(&arguments.output, TEXT)?;
    output.write(|out| Ok(serde_json::to_writer(out, &counts.sites())?))?;
    output.commit()
}
