//! Runs `pgoc`, as a subprocess so that its crash costs one build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pgoc_contract::record::{SiteKind, SiteOutcome, SiteRecord, TableCheck};
use pgoc_contract::refusal::Refusal;
use pgoc_sdk::Sdk;
use pgolab_corpus::{ONE_PROCESSOR, Program, Workload};
use pgolab_host::{Limits, process};
use pgolab_model::{Attempt, Failure, Settings, Status, files, short_hash};
use serde::de::DeserializeOwned;

use crate::git;
use crate::launcher::BASE_DIRECTORY;

#[derive(Clone, Debug)]
pub(crate) struct Pgoc {
    pub path: PathBuf,
    /// The .NET installation whose class library it reads.
    pub sdk_root: PathBuf,
    pub version: String,
    pub commit: Option<String>,
    pub hash: String,
}

impl Pgoc {
    /// The one at `chosen`; without a choice, the one beside this executable, or else on PATH.
    pub fn find(chosen: Option<&Path>, sdk: &Sdk) -> Result<Self> {
        const MISSING: &str =
            "there is no pgoc beside pgolab or on PATH; install the two together, or name one with --pgoc";
        let path = match chosen {
            Some(path) => std::path::absolute(path)?,
            None => Some(env::current_exe()?.with_file_name("pgoc"))
                .filter(|beside| beside.is_file())
                .or_else(|| which::which("pgoc").ok())
                .context(MISSING)?,
        };
        let hash = short_hash([files::read(&path)?]);
        let answer = process::run(Command::new(&path).arg("--version"), Limits::seconds(30))
            .and_then(|finished| Ok(finished.successful()?))
            .with_context(|| format!("`{} --version` failed", path.display()))?;
        let version = String::from_utf8_lossy(&answer.stdout).trim().trim_start_matches("pgoc ").into();
        Ok(Self { commit: git::commit_of_build(&path), path, sdk_root: sdk.root().into(), version, hash })
    }

    /// The command for one of its verbs. pgoc may run the program, to train or to count, so it starts where that does.
    pub fn command(&self, verb: &str, program: &Program, settings: &Settings) -> Command {
        let mut command = Command::new(&self.path);
        command.env("DOTNET_ROOT", &self.sdk_root).current_dir(&program.folder).arg(verb).arg(&program.assembly);
        command.env(BASE_DIRECTORY, program.assembly.with_file_name("")).envs([ONE_PROCESSOR]);
        // The sweep already runs a build on every core.
        command.args(["--jobs", "1"]).args(set_options(settings));
        command
    }

    /// Runs one of its commands as part of a build, and gives how long that took.
    pub fn run(&self, command: &mut Command, limits: Limits) -> Result<Duration> {
        let succeed = |command: &mut Command| Ok(process::run(command, limits)?.successful()?.elapsed);
        let elapsed = with_refusal(command, succeed);
        // Whoever sweeps is often also working on the compiler, and cells from two compilers cannot be compared.
        let is_unchanged = short_hash([files::read(&self.path)?]) == self.hash;
        ensure!(is_unchanged, "{} changed during the builds; sweep again", self.path.display());
        elapsed
    }
}

/// What `pgoc profile` or `pgoc rewrite` made of a program's guesses.
#[derive(Default)]
pub(crate) struct Guesses {
    pub sites: Vec<SiteRecord>,
    pub compile_ms: u64,
}

impl Guesses {
    pub fn mark_delegates_as_not_applied(&mut self) {
        for site in self.sites.iter_mut().filter(|site| site.kind == SiteKind::Delegate) {
            site.outcome = SiteOutcome::NotApplied;
            site.guesses.iter_mut().for_each(|guess| guess.guarded = false);
        }
    }

    /// Adds what `pgoc rewrite` made of each delegate call. Where it wrote no guard, a profile's guess still stands.
    pub fn with_guards(mut self, written: Self) -> Self {
        let is_guarded = |site: &SiteRecord| site.outcome == SiteOutcome::Guarded;
        for site in written.sites.into_iter().filter(|site| site.kind == SiteKind::Delegate) {
            match self.sites.iter_mut().find(|own| own.method == site.method && own.il_offset == site.il_offset) {
                Some(own) if is_guarded(own) && !is_guarded(&site) => {}
                Some(own) => *own = site,
                None => self.sites.push(site),
            }
        }
        Self { compile_ms: self.compile_ms + written.compile_ms, ..self }
    }
}

impl Pgoc {
    /// Writes a profile in a format that `pgoc profile` knows.
    pub fn profile(
        &self,
        program: &Program,
        settings: &Settings,
        format: &str,
        to: &Path,
        limits: Limits,
    ) -> Result<Guesses> {
        self.guess(self.command("profile", program, settings).args(["--format", format, "-o"]).arg(to), limits)
    }

    /// Fills a folder with the program, with guards in its IL. `options` name the target.
    pub fn rewrite(
        &self,
        workload: &Workload<'_>,
        settings: &Settings,
        options: &[&OsStr],
        to: &Path,
        limits: Limits,
    ) -> Result<Guesses> {
        let (mut command, scratch) = (self.command("rewrite", workload.program, settings), files::scratch()?);
        if settings.is_measured() {
            files::write_json(&scratch.path().join("training.json"), &workload.runs)?;
            command.arg("--train-runs").arg(scratch.path().join("training.json"));
        }
        self.guess(command.args(options).arg("-o").arg(to), limits)
    }

    /// `options` name the target, unless that is pgoc's own code.
    pub fn check_likelihoods(
        &self,
        program: &Program,
        settings: &Settings,
        options: &[&str],
        limits: Limits,
    ) -> Result<TableCheck> {
        let mut command = self.command("check-likelihoods", program, settings);
        let printed = process::run(command.args(options), limits)?.successful()?.stdout;
        Ok(usable(Path::new("output"), serde_json::from_slice(&printed))?)
    }

    fn guess(&self, command: &mut Command, limits: Limits) -> Result<Guesses> {
        let scratch = files::scratch()?;
        let record = scratch.path().join("record.json");
        let compile_ms = self.run(command.arg("--record").arg(&record), limits)?.as_millis() as u64;
        Ok(Guesses { sites: read_output(&record)?, compile_ms })
    }
}

pub(crate) fn set_options(settings: &Settings) -> impl Iterator<Item = String> {
    settings.for_pgoc().into_iter().flat_map(|setting| ["--set".into(), setting])
}

/// Has `run` run pgoc. A failure becomes that of a build, with pgoc's refusal if it left one.
pub(crate) fn with_refusal<T>(command: &mut Command, run: impl FnOnce(&mut Command) -> Result<T>) -> Result<T> {
    let scratch = files::scratch()?;
    let file = scratch.path().join("refusal.json");
    let failure = match Failure::contain(run(command.env(Refusal::FILE_VARIABLE, &file)))? {
        Ok(outcome) => return Ok(outcome),
        Err(failure) => failure.in_build(),
    };
    Err(read_output(&file).map_or(failure.clone(), |refusal| failure.because_of(refusal)).into())
}

/// Reads a JSON file that pgoc wrote.
pub(crate) fn read_output<T: DeserializeOwned>(path: &Path) -> Attempt<T> {
    usable(path, serde_json::from_slice(&usable(path, fs::read(path))?))
}

/// Fails the build if one of pgoc's outputs cannot be read.
pub(crate) fn usable<T>(output: &Path, content: Result<T, impl std::fmt::Display>) -> Attempt<T> {
    let name = output.file_name().unwrap_or_default().display();
    content.map_err(|cause| Failure::new(Status::BuildFailed, format!("pgoc left no usable {name}: {cause}")))
}
