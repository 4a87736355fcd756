//! `pgoc run`

use std::cell::Cell;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pgoc::Compiler;
use pgoc_contract::Mode;
use pgoc_contract::record::TieringRecord;

use crate::options::CompileOptions;
use crate::output::{EXECUTABLE, RECORD, TEXT, write_whole};
use crate::pattern::MethodPattern;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// Print sizes, counts and times on stderr
    #[arg(long)]
    stats: bool,
    /// With mode=interp or tiered, print each entry and return of the methods that match, as in `disasm --method`
    #[arg(long, value_name = "PATTERN")]
    trace: Option<String>,
    /// With mode=tiered, print what is queued, compiled and patched
    #[arg(long)]
    log: bool,
    /// With mode=interp or tiered, write what --stats prints as JSON
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.options.knobs()?.mode != Mode::Aot {
        return interpret(arguments);
    }
    ensure!(
        arguments.trace.is_none() && !arguments.log && arguments.record.is_none(),
        "--trace, --log and --record need mode=interp or mode=tiered"
    );
    build_and_run(arguments)
}

/// Gives the program's exit code, or 128 plus the signal that ended it, as a shell does.
fn build_and_run(arguments: &Arguments) -> Result<ExitCode> {
    let start = Instant::now();
    let build = arguments.options.compile(&arguments.program_arguments, Compiler::build)?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let binary = scratch.path().join(arguments.options.input.file_stem().unwrap_or("program".as_ref()));
    write_whole(&binary, EXECUTABLE, |out| out.write_all(&build.executable.bytes))?;
    let compile_time = start.elapsed();

    let mut child =
        build.command(&binary).args(&arguments.program_arguments).spawn().context("cannot start the program")?;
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

/// The program takes over this process.
fn interpret(arguments: &Arguments) -> Result<ExitCode> {
    let options = &arguments.options;
    options.ensure_safe(arguments.record.as_deref().map(|path| (path, RECORD)), &[])?;
    // The program may change its working folder.
    let record_path = arguments.record.as_deref().map(std::path::absolute).transpose()?;
    let (base_directory, compiler) = options.with_input(|sdk, input, knobs| {
        Compiler::new(sdk, input, knobs, options.verify).map(|compiler| (compiler.base_directory(), compiler))
    })?;
    let variable = base_directory.as_ref().and_then(|it| it.variable());
    let base_directory = Cell::new(base_directory);
    let pattern = MethodPattern { text: arguments.trace.clone() };
    let report = |record: &TieringRecord| {
        // The process is about to end without dropping anything.
        drop(base_directory.take());
        if arguments.stats {
            print_statistics(record);
        }
        let write = |path| write_whole(path, TEXT, |out| Ok(serde_json::to_writer(out, record)?));
        if let Some(Err(error)) = record_path.as_deref().map(write) {
            eprintln!("pgoc: {error:#}");
        }
    };
    let command_line = &[&[options.input.clone().into()], &arguments.program_arguments[..]].concat();
    let is_traced = &|method: pgoc_types::Method| pattern.text.is_some() && pattern.matches(method.full_name());
    let tiering = pgoc_tiering::Options {
        command_line,
        variables: variable.as_slice(),
        is_traced,
        log: arguments.log,
        verify: options.verify,
        report: &report,
    };
    match compiler.execute(&options.knobs()?, tiering)? {}
}

fn print_statistics(record: &TieringRecord) {
    eprintln!("Tiered statistics");
    let rows = [
        ("Methods interpreted", record.methods_interpreted),
        ("Methods promoted", record.methods_promoted),
        ("Versions compiled", record.versions_compiled),
        ("Loops entered in compiled code", record.loops_entered),
        ("Sites patched", record.sites_patched),
        ("Bytes compiled", record.bytes_compiled),
        ("Inlines", record.inlines),
        ("Guards", record.guards),
    ];
    rows.iter().for_each(|(name, count)| eprintln!("{name:36}: {count}"));
    eprintln!("{:36}: {:.1} ms", "Time spent compiling", record.compile_us as f64 / 1000.0);
    eprintln!("{:36}: {:.1} ms", "Run time", record.run_us as f64 / 1000.0);
}
