//! Runs `pgoc`, as a subprocess so that its crash costs one build.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pgoc_contract::Mode;
use pgoc_contract::record::{BatchJob, BuildRecord, SiteCount};
use pgoc_sdk::Sdk;

use crate::benchmark::Workload;
use crate::cache::Key;
use crate::experiment::Cell;
use crate::journal::BuildRow;
use crate::program::Program;
use crate::ryujit::TextProfile;
use crate::{Cache, Failure, ResultsFolder, Status, inline_xml, process, short_hash};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

const BINARY: &str = BatchJob::BINARY;
const COUNTS: &str = BatchJob::COUNTS;
const INLINE_XML: &str = BatchJob::INLINE_XML;
const RECORD: &str = BatchJob::RECORD;
const PROFILE: &str = "profile.txt";
const ROW: &str = "row.json";

#[derive(Clone, Debug)]
pub struct Compiler {
    pub(crate) path: PathBuf,
    pub(crate) sdk_root: PathBuf,
    /// Of the SDK and its runtime, whose class library is in every binary.
    sdk_versions: String,
    cache: Cache,
    pub(crate) version: String,
    pub(crate) hash: String,
}

impl Compiler {
    /// The one at `chosen`; without a choice, the one beside this executable, or else on PATH.
    pub fn find(chosen: Option<&Path>, sdk: &Sdk) -> Result<Self> {
        let path = match chosen {
            Some(path) => std::path::absolute(path)?,
            None => Some(env::current_exe()?.with_file_name("pgoc"))
                .filter(|beside| beside.is_file())
                .or_else(|| which::which("pgoc").ok())
                .context(
                    "there is no pgoc beside pgolab or on PATH; install the two together, or name one with --pgoc",
                )?,
        };
        let hash = hash_of(&path)?;
        let answer = process::run(Command::new(&path).arg("--version"), VERSION_TIMEOUT)
            .and_then(|finished| Ok(finished.successful()?))
            .with_context(|| format!("`{} --version` failed", path.display()))?;
        let version = String::from_utf8_lossy(&answer.stdout).trim().trim_start_matches("pgoc ").into();
        let sdk_versions = format!("{} {}", sdk.sdk_version(), sdk.runtime_version());
        Ok(Self { path, sdk_root: sdk.root().into(), sdk_versions, cache: Cache::find()?, version, hash })
    }

    /// Whoever sweeps is often also working on the compiler, and cells from two compilers cannot be compared.
    pub(crate) fn ensure_unchanged(&self) -> Result<()> {
        ensure!(hash_of(&self.path)? == self.hash, "{} changed during the builds; sweep again", self.path.display());
        Ok(())
    }

    /// Builds an assembly and stores what is new of the outcome. The row lacks its program and cell.
    pub(crate) fn build(
        &self,
        workload: &Workload<'_>,
        cell: &Cell,
        timeout: Duration,
        folder: &ResultsFolder,
    ) -> Result<BuildRow> {
        let scratch = folder.scratch()?;
        let file = |name| scratch.path().join(name);

        let make = || {
            let mut command = self.command("build", workload.program, cell, &workload.arguments);
            command
                .arg("-o")
                .arg(file(BINARY))
                .arg("--record")
                .arg(file(RECORD))
                .arg("--inline-xml")
                .arg(file(INLINE_XML));
            let elapsed = compile(&mut command, timeout)?;
            self.ensure_unchanged()?;
            write_row(scratch.path(), elapsed.as_millis() as u64)
        };
        // A measured profile comes from a run, and no key can hold all that a run might read.
        if cell.is_measured() {
            make()?
        } else {
            self.cache.fill(&self.key(workload.program, cell)?, scratch.path(), make)?
        }

        let row: BuildRow = serde_json::from_slice(&fs::read(file(ROW))?)?;
        folder.store_build(&row.build, &fs::read(file(RECORD))?, &fs::read_to_string(file(INLINE_XML))?)?;
        folder.store_binary(&row.binary, &file(BINARY))?;
        Ok(row)
    }

    /// Fills the cache for these cells with one process, which scans once and recompiles only what differs. Whatever it
    /// fails to make is built on its own later, where the failure gets its status.
    pub(crate) fn build_ahead(&self, workload: &Workload<'_>, cells: &[&Cell], timeout: Duration) -> Result<()> {
        let keyed = cells
            .iter()
            .filter(|cell| !cell.is_measured() && cell.mode() == Mode::Aot)
            .map(|&cell| anyhow::Ok((cell, self.key(workload.program, cell)?)));
        let mut missing = keyed.collect::<Result<Vec<_>>>()?;
        missing.retain(|(_, key)| !self.cache.has(key));
        let jobs = missing.iter().map(|&(cell, _)| (cell, None)).collect();
        self.batch(workload, jobs, timeout, |position, folder, compile_ms| {
            Failure::contain(self.cache.fill(&missing[position].1, folder, || write_row(folder, compile_ms))).map(drop)
        })
    }

    /// Likewise, what [`Self::count`] gives for each cell and its runs.
    pub(crate) fn count_ahead(
        &self,
        workload: &Workload<'_>,
        jobs: &[(&Cell, Vec<Vec<String>>)],
        timeout: Duration,
    ) -> Result<Vec<Option<Vec<Vec<SiteCount>>>>> {
        let mut counts = vec![None; jobs.len()];
        self.batch(
            workload,
            jobs.iter().map(|(cell, runs)| (*cell, Some(runs.clone()))).collect(),
            timeout,
            |position, folder, _| {
                counts[position] =
                    fs::read(folder.join(COUNTS)).ok().and_then(|json| serde_json::from_slice(&json).ok());
                Ok(())
            },
        )?;
        Ok(counts)
    }

    /// Gives `take` the position, folder and compile time of each job that was finished. `timeout` is for one.
    fn batch(
        &self,
        workload: &Workload<'_>,
        jobs: Vec<(&Cell, Option<Vec<Vec<String>>>)>,
        timeout: Duration,
        mut take: impl FnMut(usize, &Path, u64) -> Result<()>,
    ) -> Result<()> {
        if jobs.len() < 2 {
            return Ok(());
        }
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let job = |(position, (cell, runs)): (usize, (&Cell, _))| BatchJob {
            settings: settings(cell).collect(),
            folder: scratch.path().join(position.to_string()),
            runs,
        };
        let (jobs, plan) =
            (jobs.into_iter().enumerate().map(job).collect::<Vec<_>>(), scratch.path().join("plan.json"));
        fs::write(&plan, serde_json::to_vec(&jobs)?).context("cannot write to a scratch folder")?;
        let mut command = self.plain_command("batch", workload.program, &workload.arguments);
        // It finishes most jobs in a fraction of their time. One that hangs must not cost the time of them all.
        _ = Failure::contain(compile(command.arg("--plan").arg(plan), timeout * 2))?;
        self.ensure_unchanged()?;
        for (position, job) in jobs.iter().enumerate() {
            if let Some(compile_ms) =
                fs::read_to_string(job.folder.join(BatchJob::DONE)).ok().and_then(|text| text.parse().ok())
            {
                take(position, &job.folder, compile_ms)?;
            }
        }
        Ok(())
    }

    fn key(&self, program: &Program, cell: &Cell) -> Result<Key> {
        let sdk = Key::new("pgoc").with(self.sdk_root.as_os_str().as_encoded_bytes()).with(&self.sdk_versions);
        Ok(sdk.with(&self.hash).with(&program.inputs).with(cell.hash()?))
    }

    /// Builds with counters, and runs that once with each list of arguments.
    pub(crate) fn count(
        &self,
        workload: &Workload<'_>,
        cell: &Cell,
        runs: &[Vec<String>],
        timeout: Duration,
    ) -> Result<Vec<Vec<SiteCount>>> {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let [runs_file, counts] = ["runs.json", COUNTS].map(|name| scratch.path().join(name));
        fs::write(&runs_file, serde_json::to_vec(runs)?).context("cannot write to a scratch folder")?;
        let mut command = self.command("count", workload.program, cell, &workload.arguments);
        compile(command.arg("--runs").arg(runs_file).arg("-o").arg(&counts), timeout)?;
        Ok(usable(COUNTS, serde_json::from_slice(&usable(COUNTS, fs::read(counts))?))?)
    }

    pub(crate) fn profile(&self, program: &Program, cell: &Cell, timeout: Duration) -> Result<TextProfile> {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let [profile, record] = [PROFILE, RECORD].map(|name| scratch.path().join(name));
        let mut command = self.command("profile", program, cell, &[]);
        let elapsed =
            compile(command.args(["--format", "text", "-o"]).arg(&profile).arg("--record").arg(&record), timeout)?;
        let sites = usable(RECORD, serde_json::from_slice(&usable(RECORD, fs::read(record))?))?;
        Ok(TextProfile { text: usable(PROFILE, fs::read(profile))?, sites, elapsed })
    }

    /// The same compiler, reading the class library of another .NET installation.
    pub(crate) fn with_sdk_at(&self, root: &Path) -> Self {
        Self { sdk_root: root.into(), ..self.clone() }
    }

    fn command(&self, verb: &str, program: &Program, cell: &Cell, training: &[String]) -> Command {
        let mut command = self.plain_command(verb, program, if cell.is_measured() { training } else { &[] });
        command.args(settings(cell).flat_map(|setting| ["--set".into(), setting]));
        command
    }

    /// pgoc may run the program, to train or to count, so it starts where the program does.
    fn plain_command(&self, verb: &str, program: &Program, training: &[String]) -> Command {
        let mut command = Command::new(&self.path);
        command.env("DOTNET_ROOT", &self.sdk_root).current_dir(&program.folder).arg(verb).arg(&program.assembly);
        // The sweep already runs a build on every core.
        command.args(["--jobs", "1"]).args(training.iter().flat_map(|argument| ["--train", argument]));
        command
    }
}

fn settings(cell: &Cell) -> impl Iterator<Item = String> {
    cell.compiler_knobs().map(|(knob, value)| format!("{knob}={value}"))
}

fn write_row(outputs: &Path, compile_ms: u64) -> Result<()> {
    let row = BuildRow { compile_ms, ..describe(outputs)? };
    fs::write(outputs.join(ROW), serde_json::to_vec(&row)?).context("cannot write to a scratch folder")
}

/// Gives how long it took.
fn compile(command: &mut Command, timeout: Duration) -> Result<Duration> {
    let stage = |was| if was == Status::Timeout { Status::BuildTimeout } else { Status::BuildFailed };
    let finished = process::run(command, timeout).and_then(|finished| Ok(finished.successful()?));
    Ok(finished.map_err(|error| Failure::restate(error, stage))?.elapsed)
}

fn hash_of(path: &Path) -> Result<String> {
    Ok(short_hash([fs::read(path).with_context(|| format!("cannot read {}", path.display()))?]))
}

/// Fails unless they are all usable.
fn describe(outputs: &Path) -> Result<BuildRow> {
    let machine_code = usable(BINARY, fs::read(outputs.join(BINARY)))?;
    let json = usable(RECORD, fs::read(outputs.join(RECORD)))?;
    let record: BuildRecord = usable(RECORD, serde_json::from_slice(&json))?;
    let xml = usable(INLINE_XML, fs::read_to_string(outputs.join(INLINE_XML)))?;
    let trees = usable(INLINE_XML, inline_xml::trees(&xml))?;

    let binary = short_hash([machine_code]);
    // The XML counts through its trees, because it also holds compile times.
    let build = short_hash([binary.as_bytes(), &json].into_iter().chain(trees.iter().map(|tree| tree.id.as_bytes())));
    Ok(BuildRow::new(build, binary, &record))
}

fn usable<T>(output: &str, content: Result<T, impl std::fmt::Display>) -> Result<T, Failure> {
    content.map_err(|cause| Failure::new(Status::BuildFailed, format!("pgoc left no usable {output}: {cause}")))
}
