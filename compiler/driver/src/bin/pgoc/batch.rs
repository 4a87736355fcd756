//! `pgoc batch`

use std::ffi::OsString;
use std::fs;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use pgoc::{Compiler, Input, record_of};
use pgoc_contract::outputs::Recognizer;
use pgoc_contract::record::{BatchJob, BuildRecord};
use pgoc_contract::{Knobs, Stage};
use pgoc_opt::CodeIdentity;
use pgoc_sdk::Sdk;

use crate::count::count_each;
use crate::options::CompileOptions;
use crate::output::{BINARY, CALLS, EXECUTABLE, INLINE_XML, RECORD, TEXT, write_whole};

/// What a job may write in its folder.
const FILES: [(&str, Recognizer); 6] = [
    (BatchJob::BINARY, BINARY),
    (BatchJob::RECORD, RECORD),
    (BatchJob::INLINE_XML, INLINE_XML),
    (BatchJob::COUNTS, RECORD),
    (BatchJob::CALLS, CALLS),
    (BatchJob::DONE, |time| time.iter().all(u8::is_ascii_digit)),
];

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
    for (job, knobs) in jobs.iter().zip(&knobs) {
        let files = FILES.map(|(name, kind)| (job.folder.join(name), kind));
        let inputs: Vec<_> = knobs.files().chain([plan.as_path()]).collect();
        options.ensure_safe(files.iter().map(|(path, kind)| (path.as_path(), *kind)), &inputs)?;
    }
    let mut scans = IndexMap::<_, Vec<_>>::new();
    jobs.iter().zip(&knobs).for_each(|job| scans.entry(job.1.through(Stage::Scan)).or_default().push(job));
    options.with_input(|sdk, input, _| scans.values().try_for_each(|jobs| run_jobs(options, sdk, input, jobs)))
}

/// The jobs must agree on the knobs of the scan.
fn run_jobs(options: &CompileOptions, sdk: &Sdk, input: &Input, jobs: &[(&BatchJob, &Knobs)]) -> Result<()> {
    let start = Instant::now();
    let compiler = Compiler::new(sdk, input, jobs[0].1, options.verify)?.trained_with(options.training(input, &[])?);
    // Freeing it piece by piece takes longer than exiting.
    let (compiler, scan_time) = (ManuallyDrop::new(compiler.for_many_builds()), start.elapsed());
    let mut batch = Batch { compiler: &compiler, built: Vec::new() };
    jobs.iter().try_for_each(|&(job, knobs)| {
        let alone = match &job.runs {
            Some(runs) => batch.count(knobs, runs, &job.folder)?,
            None => batch.build(knobs, &job.folder)?,
        };
        write_whole(&job.folder.join(BatchJob::DONE), TEXT, |out| write!(out, "{}", (scan_time + alone).as_millis()))
    })
}

/// Each job gives the time that it would have taken after the scan, had it reused nothing.
struct Batch<'a> {
    compiler: &'a Compiler,
    built: Vec<Built<'a>>,
}

/// A job whose binary and inline XML serve any later job with the same code.
struct Built<'a> {
    code: CodeIdentity,
    code_sizes: Vec<u32>,
    folder: &'a Path,
    time: Duration,
}

impl<'a> Batch<'a> {
    fn count(&self, knobs: &Knobs, runs: &[Vec<String>], folder: &Path) -> Result<Duration> {
        let start = Instant::now();
        let build = self.compiler.build_counting(knobs)?;
        let runs = Vec::from_iter(runs.iter().map(|run| run.iter().map(OsString::from).collect()));
        count_each(&build, &runs, &folder.join(BatchJob::COUNTS), Some(&folder.join(BatchJob::CALLS)))?;
        Ok(start.elapsed() + self.compiler.take_saved_time())
    }

    fn build(&mut self, knobs: &Knobs, folder: &'a Path) -> Result<Duration> {
        let start = Instant::now();
        self.built.retain(|built| built.folder != folder);
        let program = self.compiler.optimize(knobs)?;
        let code = program.code_identity();
        if let Some(twin) = self.built.iter().find(|built| built.code == code) {
            write_record(&record_of(&program, &twin.code_sizes), folder)?;
            let link = |name| fs::hard_link(twin.folder.join(name), folder.join(name));
            if [BatchJob::BINARY, BatchJob::INLINE_XML].into_iter().try_for_each(link).is_ok() {
                self.compiler.take_saved_time();
                return Ok(twin.time);
            }
        }

        let build = self.compiler.generate(program)?;
        write_whole(&folder.join(BatchJob::BINARY), EXECUTABLE, |out| out.write_all(&build.executable.bytes))?;
        write_record(&build.record(), folder)?;
        write_whole(&folder.join(BatchJob::INLINE_XML), TEXT, |out| build.write_inline_xml(out))?;
        let time = start.elapsed() + self.compiler.take_saved_time();
        self.built.push(Built { code, code_sizes: build.executable.code_sizes, folder, time });
        Ok(time)
    }
}

fn write_record(record: &BuildRecord, folder: &Path) -> Result<()> {
    write_whole(&folder.join(BatchJob::RECORD), TEXT, |out| Ok(serde_json::to_writer(out, record)?))
}
