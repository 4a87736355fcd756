//! Has pgoc build or count one program with several settings.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::record::BatchJob;
use pgoc_contract::settings::line;
use pgolab_corpus::Workload;
use pgolab_host::Limits;
use pgolab_model::{Attempt, Failure, Progress, Settings, files};
use tempfile::TempDir;

use crate::pgoc::{Pgoc, read_output};

/// Linux refuses an argument of 128 KB, which a long `skip_decisions` would be. Such settings go in a file.
const LONGEST_ARGUMENT: usize = 100_000;

/// A build, or with `runs` a build with counters that is run once with each list of arguments.
pub(super) struct Job<'a> {
    pub settings: &'a Settings,
    pub runs: Option<Vec<Vec<String>>>,
}

/// A finished job's files, under the names that [`BatchJob`] gives.
pub(super) struct Outputs {
    pub folder: PathBuf,
    pub compile_ms: u64,
}

pub(super) struct Jobs<'a> {
    pub pgoc: &'a Pgoc,
    pub workload: &'a Workload<'a>,
    /// The limits of one job.
    pub limits: Limits,
    /// Holds the outputs.
    pub scratch: TempDir,
}

impl Jobs<'_> {
    /// Runs them in one `pgoc batch`, which scans once and recompiles only what differs. Whatever that fails to make is
    /// then made by itself, so that the failure is laid to its own job.
    pub fn run(&self, jobs: &[Job<'_>], progress: &dyn Progress) -> Result<Vec<Attempt<Outputs>>> {
        let folders = (0..jobs.len()).map(|position| self.scratch.path().join(position.to_string())).collect_vec();
        // Only a batch counts direct calls without being asked, which an earlier revision of pgoc would refuse.
        if (jobs.len() > 1 || jobs.iter().any(|job| job.runs.is_some()))
            && let Err(failure) = Failure::contain(self.run_batch(jobs, &folders))?
            && failure.as_unsupported().is_none()
        {
            let program = &self.workload.program.name;
            progress.warn(&format!("{program}: `pgoc batch` failed, so its cells are built one by one: {failure}"));
        }
        let outputs = |(job, folder): (&Job<'_>, PathBuf)| {
            let from_batch = read_output(&folder.join(BatchJob::DONE));
            let compile_ms = Failure::contain(from_batch.or_else(|_| self.run_alone(job, &folder)))?;
            Ok(compile_ms.map(|compile_ms| Outputs { folder, compile_ms }))
        };
        jobs.iter().zip(folders).map(outputs).collect()
    }

    fn run_batch(&self, jobs: &[Job<'_>], folders: &[PathBuf]) -> Result<()> {
        let planned = jobs.iter().zip(folders).map(|(job, folder)| BatchJob {
            settings: job.settings.for_pgoc(),
            folder: folder.clone(),
            runs: job.runs.clone(),
        });
        let mut command = self.command("batch", &Settings::default(), jobs)?;
        command.arg("--plan").arg(self.input("plan.json", &planned.collect_vec())?);
        // It finishes most jobs in a fraction of their time. One that hangs must not cost the time of them all.
        self.pgoc.run(&mut command, self.limits.times((jobs.len() / 8).max(2))).map(drop)
    }

    /// Gives the milliseconds that it took.
    fn run_alone(&self, job: &Job<'_>, folder: &Path) -> Result<u64> {
        // The batch may have left some of its files.
        _ = std::fs::remove_dir_all(folder);
        files::create_folder(folder)?;
        let verb = if job.runs.is_some() { "count" } else { "build" };
        let mut command = self.command(verb, job.settings, std::slice::from_ref(job))?;
        if let Some(runs) = &job.runs {
            command.arg("--runs").arg(self.input("runs.json", runs)?).arg("-o").arg(folder.join(BatchJob::COUNTS));
            command.arg("--calls").arg(folder.join(BatchJob::CALLS));
        } else {
            command.arg("-o").arg(folder.join(BatchJob::BINARY)).arg("--record").arg(folder.join(BatchJob::RECORD));
            command.arg("--inline-xml").arg(folder.join(BatchJob::INLINE_XML));
        }
        Ok(self.pgoc.run(&mut command, self.limits)?.as_millis() as u64)
    }

    /// If any of the jobs has a measured profile, pgoc trains on each run of the workload.
    pub fn command(&self, verb: &str, settings: &Settings, jobs: &[Job<'_>]) -> Result<Command> {
        let assignments = settings.for_pgoc();
        let mut command = if assignments.iter().all(|it| it.len() < LONGEST_ARGUMENT) {
            self.pgoc.command(verb, self.workload.program, settings)
        } else {
            let lines = assignments.iter().filter_map(|it| it.split_once('=')).map(|(knob, value)| line(knob, value));
            let file = self.scratch.path().join("settings.toml");
            files::write_whole(&file, lines.collect::<String>().as_bytes())?;
            let mut command = self.pgoc.command(verb, self.workload.program, &Settings::default());
            command.arg("--settings").arg(file);
            command
        };
        if jobs.iter().any(|job| job.settings.is_measured()) {
            command.arg("--train-runs").arg(self.input("training.json", &self.workload.runs)?);
        }
        Ok(command)
    }

    pub fn input(&self, name: &str, content: &impl serde::Serialize) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        files::write_json(&path, content).map(|()| path)
    }
}
