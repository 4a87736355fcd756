//! Runs `pgoc`, as a subprocess so that its crash costs one build.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pgoc_contract::Mode;
use pgoc_contract::record::{BatchJob, SiteCount};
use pgoc_sdk::Sdk;

use crate::benchmark::Workload;
use crate::cache::Key;
use crate::coreclr::ONE_PROCESSOR;
use crate::experiment::Cell;
use crate::journal::BuildRow;
use crate::launcher::BASE_DIRECTORY;
use crate::program::Program;
use crate::ryujit::TextProfile;
use crate::shelf::{self, BuildReader, Shelf, usable};
use crate::{Cache, Failure, ResultsFolder, Status, process, short_hash};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

const BINARY: &str = BatchJob::BINARY;
const COUNTS: &str = BatchJob::COUNTS;
const INLINE_XML: &str = BatchJob::INLINE_XML;
const RECORD: &str = BatchJob::RECORD;
const PROFILE: &str = "profile.txt";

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
        // A measured profile comes from a run, and no key can hold all that a run might read.
        let key = (!cell.is_measured()).then(|| self.key(workload.program, cell)).transpose()?;
        let shelf = Shelf(&self.cache);
        if let Some(key) = &key
            && let Some(row) = shelf.take(key, folder)?
        {
            return Ok(row);
        }

        let scratch = folder.scratch()?;
        let mut command = self.command("build", workload.program, cell);
        add_training(&mut command, workload, [cell], scratch.path())?;
        for (option, name) in [("-o", BINARY), ("--record", RECORD), ("--inline-xml", INLINE_XML)] {
            command.arg(option).arg(scratch.path().join(name));
        }
        let elapsed = compile(&mut command, timeout)?;
        self.ensure_unchanged()?;
        let row = BuildReader::default().row(scratch.path(), elapsed.as_millis() as u64)?;
        key.map_or(Ok(()), |key| shelf.put(&key, &row, scratch.path()))?;
        shelf::store(&row, scratch.path(), folder).map(|()| row)
    }

    /// Fills the cache for these cells with one process, which scans once and recompiles only what differs. Whatever it
    /// fails to make is built on its own later, where the failure gets its status.
    pub(crate) fn build_ahead(&self, workload: &Workload<'_>, cells: &[&Cell], timeout: Duration) -> Result<()> {
        let keyed = cells
            .iter()
            .filter(|cell| !cell.is_measured() && cell.mode() == Mode::Aot)
            .map(|&cell| anyhow::Ok((cell, self.key(workload.program, cell)?)));
        let mut missing = keyed.collect::<Result<Vec<_>>>()?;
        let (shelf, mut reader) = (Shelf(&self.cache), BuildReader::default());
        missing.retain(|(_, key)| !shelf.has(key));
        let jobs = missing.iter().map(|&(cell, _)| (cell, None)).collect();
        self.batch(workload, jobs, timeout, |position, outputs, compile_ms| {
            reader.row(outputs, compile_ms).map_or(Ok(()), |row| shelf.put(&missing[position].1, &row, outputs))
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
        let mut command = self.plain_command("batch", workload.program);
        add_training(&mut command, workload, jobs.iter().map(|&(cell, _)| cell), scratch.path())?;
        let job = |(position, (cell, runs)): (usize, (&Cell, _))| BatchJob {
            settings: settings(cell).collect(),
            folder: scratch.path().join(position.to_string()),
            runs,
        };
        let (jobs, plan) =
            (jobs.into_iter().enumerate().map(job).collect::<Vec<_>>(), scratch.path().join("plan.json"));
        fs::write(&plan, serde_json::to_vec(&jobs)?).context("cannot write to a scratch folder")?;
        // It finishes most jobs in a fraction of their time. One that hangs must not cost the time of them all.
        let timeout = timeout * (jobs.len() as u32 / 8).max(2);
        _ = Failure::contain(compile(command.arg("--plan").arg(plan), timeout))?;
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
        let mut command = self.command("count", workload.program, cell);
        add_training(&mut command, workload, [cell], scratch.path())?;
        compile(command.arg("--runs").arg(runs_file).arg("-o").arg(&counts), timeout)?;
        Ok(usable(COUNTS, serde_json::from_slice(&usable(COUNTS, fs::read(counts))?))?)
    }

    pub(crate) fn profile(&self, program: &Program, cell: &Cell, timeout: Duration) -> Result<TextProfile> {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let [profile, record] = [PROFILE, RECORD].map(|name| scratch.path().join(name));
        let mut command = self.command("profile", program, cell);
        let elapsed =
            compile(command.args(["--format", "text", "-o"]).arg(&profile).arg("--record").arg(&record), timeout)?;
        let sites = usable(RECORD, serde_json::from_slice(&usable(RECORD, fs::read(record))?))?;
        Ok(TextProfile { text: usable(PROFILE, fs::read(profile))?, sites, elapsed })
    }

    /// The same compiler, reading the class library of another .NET installation.
    pub(crate) fn with_sdk_at(&self, root: &Path) -> Self {
        Self { sdk_root: root.into(), ..self.clone() }
    }

    fn command(&self, verb: &str, program: &Program, cell: &Cell) -> Command {
        let mut command = self.plain_command(verb, program);
        command.args(settings(cell).flat_map(|setting| ["--set".into(), setting]));
        command
    }

    /// pgoc may run the program, to train or to count, so it starts where the program does.
    fn plain_command(&self, verb: &str, program: &Program) -> Command {
        let mut command = Command::new(&self.path);
        command.env("DOTNET_ROOT", &self.sdk_root).current_dir(&program.folder).arg(verb).arg(&program.assembly);
        command.env(BASE_DIRECTORY, program.assembly.with_file_name("")).envs([ONE_PROCESSOR]);
        // The sweep already runs a build on every core.
        command.args(["--jobs", "1"]);
        command
    }
}

/// If any of the cells has a measured profile, has pgoc train on each run of the workload.
fn add_training<'a>(
    command: &mut Command,
    workload: &Workload<'_>,
    cells: impl IntoIterator<Item = &'a Cell>,
    scratch: &Path,
) -> Result<()> {
    if cells.into_iter().any(Cell::is_measured) {
        let file = scratch.join("training.json");
        fs::write(&file, serde_json::to_vec(&workload.runs)?).context("cannot write to a scratch folder")?;
        command.arg("--train-runs").arg(file);
    }
    Ok(())
}

fn settings(cell: &Cell) -> impl Iterator<Item = String> {
    cell.compiler_knobs().map(|(knob, value)| format!("{knob}={value}"))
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
