//! `pgoc build`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use pgoc::{Build, Compiler};
use pgoc_contract::outputs::Recognizer;
use pgoc_contract::record::BuildRecord;
use pgoc_opt::Trace;

use crate::options::CompileOptions;
use crate::output::{BINARY, EXECUTABLE, INLINE_XML, IR, Output, RECORD, TEXT};
use crate::pattern::MethodPattern;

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
    /// List every inline, guard, clone and hoist in the record, with its id
    #[arg(long, requires = "record")]
    decisions: bool,
    /// Print the IR of the methods that match PATTERN after each pass, or write the final IR of every method to FILE. A
    /// PATTERN has a `:` or a `*` and no `/`, as in `Program:Main` or `*Main`
    #[arg(long, value_name = "PATTERN|FILE")]
    ir: Option<PathBuf>,
    /// With `--ir FILE`, write the IR of the methods that match after each pass
    #[arg(long, value_name = "PATTERN", requires = "ir")]
    method: Option<String>,
}

impl Arguments {
    /// The file that the IR goes to, and the methods that are traced.
    fn ir_request(&self) -> Result<(Option<&Path>, Option<MethodPattern>)> {
        let pattern = |text: &str| Some(MethodPattern { text: Some(text.into()) });
        let ir = self.ir.as_deref();
        let ir_pattern = ir.and_then(Path::to_str).filter(|word| MethodPattern::is_meant_by(word));
        Ok(match (ir_pattern, self.method.as_deref()) {
            (Some(text), Some(_)) => {
                bail!("`--ir {text}` and `--method` both give a pattern; for a file, write ./{text}")
            }
            (Some(text), None) => (None, pattern(text)),
            (None, method) => (ir, method.and_then(pattern)),
        })
    }
}

type Contents = fn(&Build, &[Trace], &mut dyn Write) -> io::Result<()>;

pub fn execute(arguments: &Arguments) -> Result<()> {
    let (ir_file, traced) = arguments.ir_request()?;
    let write_record: Contents = match arguments.decisions {
        true => |build, _, out| {
            let record = BuildRecord { decisions: build.program.decision_records(), ..build.record() };
            Ok(serde_json::to_writer(out, &record)?)
        },
        false => |build, _, out| Ok(serde_json::to_writer(out, &build.record())?),
    };
    let wanted: [(Option<&Path>, Recognizer, u32, Contents); 4] = [
        (Some(&arguments.output), BINARY, EXECUTABLE, |build, _, out| out.write_all(&build.executable.bytes)),
        (arguments.inline_xml.as_deref(), INLINE_XML, TEXT, |build, _, out| build.write_inline_xml(out)),
        (arguments.record.as_deref(), RECORD, TEXT, write_record),
        (ir_file, IR, TEXT, write_ir),
    ];
    let wanted: Vec<_> =
        wanted.into_iter().filter_map(|(path, kind, mode, contents)| Some((path?, kind, mode, contents))).collect();
    arguments.options.ensure_safe(wanted.iter().map(|&(path, kind, ..)| (path, kind)), &[])?;

    let (build, traces) = match &traced {
        Some(pattern) => build_tracing(&arguments.options, pattern)?,
        None => (arguments.options.compile(&[], Compiler::build)?, Vec::new()),
    };
    let mut outputs = Vec::new();
    for (path, _, mode, contents) in wanted {
        let mut output = Output::create(path, mode)?;
        output.write(|out| contents(&build, &traces, out))?;
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(Output::commit)?;

    match (ir_file, traced) {
        (Some(file), None) => note_if_method_name(file, &build),
        (None, Some(_)) => {
            let mut out = BufWriter::new(io::stdout().lock());
            write_ir(&build, &traces, &mut out)?;
            out.flush()?;
        }
        _ => {}
    }
    // Freeing it piece by piece takes longer than exiting.
    std::mem::forget(build.program);
    Ok(())
}

fn build_tracing(options: &CompileOptions, pattern: &MethodPattern) -> Result<(Build, Vec<Trace>)> {
    let (build, traces) =
        options.compile(&[], |compiler, knobs| compiler.build_tracing(knobs, |it| pattern.matches(it.full_name())))?;
    ensure!(!traces.is_empty(), "no reachable method matches `{}`", pattern.text.as_deref().unwrap_or_default());
    Ok((build, traces))
}

/// Writes the traces, or the final IR of every method if there are none.
fn write_ir(build: &Build, traces: &[Trace], out: &mut dyn Write) -> io::Result<()> {
    if traces.is_empty() {
        build.program.methods.iter().try_for_each(|it| writeln!(out, "; {}\n{}", it.method, it.body))
    } else {
        traces.iter().try_for_each(|trace| write!(out, "{trace}"))
    }
}

/// Says what became of `--ir Main`, which names a file but may have been meant as a pattern.
fn note_if_method_name(file: &Path, build: &Build) {
    let name = file.display().to_string();
    let pattern = MethodPattern { text: Some(name.clone()) };
    let callees = build.program.methods.iter().flat_map(|it| &it.log.attempts).map(|attempt| attempt.callee);
    let mut methods = build.program.methods.iter().map(|it| it.method).chain(callees);
    if methods.any(|method| method.assembly().is_application() && pattern.matches(method.full_name())) {
        eprintln!(
            "pgoc: the file {name} now holds the final IR of every method; to print the methods of that name after each pass, use --ir '*{name}'"
        );
    }
}
