//! `pgoc batch`

use std::ffi::OsString;
use std::fs;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use pgoc::Compiler;
use pgoc_contract::Knobs;
use pgoc_contract::record::BatchJob;

use crate::count::count;
use crate::options::CompileOptions;
use crate::output::{EXECUTABLE, TEXT, write_whole};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// A JSON list of {"settings": ["KNOB=VALUE", ...], "folder": DIR}
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
}

pub fn execute(Arguments { options, plan }: &Arguments) -> Result<()> {
    let read = || anyhow::Ok(serde_json::from_str(fs::read_to_string(plan)?.trim_start_matches('\u{feff}'))?);
    let jobs: Vec<BatchJob> = read().with_context(|| format!("cannot read {}", plan.display()))?;
    let shared = options.assignments()?;
    let knobs = jobs.iter().map(|job| Knobs::from_assignments(shared.iter().chain(&job.settings)));
    let knobs = knobs.collect::<Result<Vec<_>, _>>()?;
    options.with_input(|sdk, input, _| {
        let start = Instant::now();
        let compiler = Compiler::new(sdk, input, options.verify)?.trained_with(options.training_arguments.clone());
        // Freeing it piece by piece takes longer than exiting.
        let (compiler, scan_time) = (ManuallyDrop::new(compiler.for_many_builds()), start.elapsed());
        jobs.iter().zip(&knobs).try_for_each(|(job, knobs)| {
            let start = Instant::now();
            carry_out(&compiler, job, knobs)?;
            let alone = scan_time + start.elapsed() + compiler.take_saved_time();
            write_whole(&job.folder.join(BatchJob::DONE), TEXT, |out| write!(out, "{}", alone.as_millis()))
        })
    })
}

fn carry_out(compiler: &Compiler, job: &BatchJob, knobs: &Knobs) -> Result<()> {
    let file = |name| job.folder.join(name);
    if let Some(runs) = &job.runs {
        let build = compiler.build_counting(knobs)?;
        let counts = runs.iter().map(|run| count(&build, &run.iter().map(OsString::from).collect::<Vec<_>>()));
        let counts = counts.collect::<Result<Vec<_>>>()?;
        return write_whole(&file(BatchJob::COUNTS), TEXT, |out| Ok(serde_json::to_writer(out, &counts)?));
    }
    let build = compiler.build(knobs)?;
    write_whole(&file(BatchJob::BINARY), EXECUTABLE, |out| out.write_all(&build.executable.bytes))?;
    write_whole(&file(BatchJob::RECORD), TEXT, |out| Ok(serde_json::to_writer(out, &build.record())?))?;
    write_whole(&file(BatchJob::INLINE_XML), TEXT, |out| build.write_inline_xml(out))
}
