//! `pgoc run`

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context, Result};
use pgoc::Compiler;

use crate::options::CompileOptions;
use crate::output::{EXECUTABLE, Output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// Print sizes, counts and times on stderr
    #[arg(long)]
    stats: bool,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

/// Gives the program's exit code, or 128 plus the signal that ended it, as a shell does.
pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let start = Instant::now();
    let build = arguments.options.compile(&arguments.program_arguments, Compiler::build)?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let binary = scratch.path().join(arguments.options.input.file_stem().unwrap_or("program".as_ref()));
    let mut output = Output::create(&binary, EXECUTABLE)?;
    output.write(|out| out.write_all(&build.executable.bytes))?;
    output.commit()?;
    let compile_time = start.elapsed();

    let mut child =
        Command::new(&binary).args(&arguments.program_arguments).spawn().context("cannot start the program")?;
    // Once the program has started it needs no file, so an interrupt leaves nothing behind.
    drop(scratch);
    let status = child.wait()?;
    if arguments.stats {
        let (run_time, record) = (start.elapsed() - compile_time, build.record());
        eprintln!("Methods       {}", record.methods.len());
        eprintln!("Code bytes    {}", record.code_bytes);
        eprintln!("Inlines       {}", record.inlines);
        eprintln!("Guards        {}", record.guards);
        eprintln!("Traps         {}", record.traps.len());
        eprintln!("Compile time  {} ms", compile_time.as_millis());
        eprintln!("Run time      {} ms", run_time.as_millis());
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
