//! `pgoc build`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use pgoc::{Build, Compiler};
use pgoc_contract::outputs::Recognizer;

use crate::options::CompileOptions;
use crate::output::{BINARY, EXECUTABLE, INLINE_XML, IR, Output, RECORD, TEXT};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The executable to write
    #[arg(short, long, value_name = "BINARY")]
    output: PathBuf,
    /// Write every inline attempt, in RyuJIT's XML format
    #[arg(long, value_name = "FILE")]
    inline_xml: Option<PathBuf>,
    /// Write the sizes of methods, the indirect call sites and the traps, as JSON
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write the optimized IR of every method, as text
    #[arg(long, value_name = "FILE")]
    ir: Option<PathBuf>,
}

type Contents = fn(&Build, &mut dyn Write) -> io::Result<()>;

pub fn execute(arguments: &Arguments) -> Result<()> {
    let wanted: [(Option<&Path>, Recognizer, u32, Contents); 4] = [
        (Some(&arguments.output), BINARY, EXECUTABLE, |build, out| out.write_all(&build.executable.bytes)),
        (arguments.inline_xml.as_deref(), INLINE_XML, TEXT, |build, out| build.write_inline_xml(out)),
        (arguments.record.as_deref(), RECORD, TEXT, |build, out| Ok(serde_json::to_writer(out, &build.record())?)),
        (arguments.ir.as_deref(), IR, TEXT, write_ir),
    ];
    let wanted: Vec<_> =
        wanted.into_iter().filter_map(|(path, kind, mode, contents)| Some((path?, kind, mode, contents))).collect();
    arguments.options.ensure_safe(wanted.iter().map(|&(path, kind, ..)| (path, kind)), &[])?;

    let build = arguments.options.compile(&[], Compiler::build)?;
    let mut outputs = Vec::new();
    for (path, _, mode, contents) in wanted {
        let mut output = Output::create(path, mode)?;
        output.write(|out| contents(&build, out))?;
        outputs.push(output);
    }
    // Freeing it piece by piece takes longer than exiting.
    std::mem::forget(build.program);
    outputs.into_iter().try_for_each(Output::commit)
}

fn write_ir(build: &Build, out: &mut dyn Write) -> io::Result<()> {
    build.program.methods.iter().try_for_each(|optimized| writeln!(out, "; {}\n{}", optimized.method, optimized.body))
}
