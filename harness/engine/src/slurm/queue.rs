//! Slurm's commands, for the jobs of one sweep.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgolab_host::{Limits, process};
use pgolab_model::files::write_whole;
use pgolab_model::{Failure, Status, short_hash};

const SCRIPT_FILE: &str = "task.sh";

/// Every path reaches it as an argument, so no shell ever parses one.
const SCRIPT: &str = r#"#!/bin/sh
export DOTNET_ROOT="$1" PGOLAB_CACHE="$2"
shift 2
exec "$@" "$SLURM_ARRAY_TASK_ID"
"#;

const SUBMIT_LIMITS: Limits = Limits::seconds(300);
const WAIT_FOR_CANCELLING: Duration = Duration::from_secs(10);

/// The jobs are known by a name that comes from their folder. So they can be found even if `sbatch` was cut off before
/// it gave their id, or if an earlier pgolab submitted them and was killed.
pub(super) struct Queue {
    folder: PathBuf,
    name: String,
    log_pattern: String,
    /// The user's options for `sbatch`.
    options: Vec<OsString>,
    /// Where those send the jobs, if not to the local cluster.
    clusters: Option<String>,
}

/// Why `sbatch` gave no job.
#[derive(Debug, thiserror::Error)]
pub(super) enum NotSubmitted {
    /// The job may have been queued all the same.
    #[error("sbatch timed out:\n{0}")]
    TimedOut(String),
    #[error("sbatch refused the job:\n{0}")]
    Refused(String),
}

/// The state of each task that has not ended, by its number, such as `running` or `pending (Resources)`.
pub(super) type Tasks = BTreeMap<u32, String>;

impl Queue {
    /// `folder` is for the script and the logs. `options` cannot override the ones that we rely on.
    pub fn new(folder: &Path, options: &[OsString]) -> Result<Self> {
        let folder = std::fs::create_dir_all(folder)
            .and_then(|()| folder.canonicalize())
            .with_context(|| format!("cannot create {}", folder.display()))?;
        // Slurm reads the whole path as a pattern, and a backslash anywhere in it turns that off.
        let text = folder.to_str().filter(|text| !text.contains('\\'));
        let text =
            text.with_context(|| format!("Slurm needs a UTF-8 path with no backslash, unlike {}", folder.display()))?;
        let log_pattern = format!("{}/%a.log", text.replace('%', "%%"));
        write_whole(&folder.join(SCRIPT_FILE), SCRIPT.as_bytes())?;
        let clusters = named_clusters(options).or_else(|| env::var("SBATCH_CLUSTERS").ok()).filter(|it| !it.is_empty());
        Ok(Self {
            name: format!("pgolab-{}", short_hash([text])),
            log_pattern,
            folder,
            options: options.into(),
            clusters,
        })
    }

    pub fn log(&self, task: u32) -> PathBuf {
        self.folder.join(format!("{task}.log"))
    }

    /// Gives the job's id. `arguments` are the script's.
    pub fn submit(&self, tasks: &[u32], arguments: &[OsString]) -> Result<Result<String, NotSubmitted>> {
        let mut sbatch = Command::new("sbatch");
        sbatch.args(&self.options).args(["--parsable", "--exclusive", "--nodes=1", "--ntasks=1", "--open-mode=append"]);
        sbatch.args(["--output", &self.log_pattern, "--error", &self.log_pattern]);
        sbatch.args(["--job-name", &self.name, "--array", &ranges(tasks)]);
        sbatch.arg("--chdir").arg(&self.folder).arg(self.folder.join(SCRIPT_FILE)).args(arguments);
        Ok(match Failure::contain(process::run(&mut sbatch, SUBMIT_LIMITS))? {
            Ok(finished) if finished.status.success() => Ok(String::from_utf8_lossy(&finished.stdout).trim().into()),
            Ok(finished) if finished.stderr.contains("timed out") => Err(NotSubmitted::TimedOut(finished.stderr)),
            Ok(finished) => Err(NotSubmitted::Refused(finished.stderr)),
            Err(failure) if failure.status == Status::Timeout => Err(NotSubmitted::TimedOut(failure.detail)),
            Err(failure) => Err(NotSubmitted::Refused(failure.detail)),
        })
    }

    pub fn tasks(&self) -> Result<Tasks> {
        Ok(parse_tasks(&self.ask("squeue", &["--all", "--array", "--noheader", "--format=%K %T %r"])?))
    }

    /// Waits a little for the tasks to end, so that their shards are free to be resumed.
    pub fn cancel(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            self.ask("scancel", &[])?;
            thread::sleep(Duration::from_millis(500));
            if self.tasks()?.is_empty() || start.elapsed() > WAIT_FOR_CANCELLING {
                return Ok(());
            }
        }
    }

    /// It works after an interrupt, and a second Ctrl-C does not reach it.
    fn ask(&self, program: &str, options: &[&str]) -> Result<String> {
        let mut command = Command::new(program);
        command.args(options).args(["--name", &self.name, "--user", &rustix::process::getuid().as_raw().to_string()]);
        command.args(self.clusters.iter().map(|clusters| format!("--clusters={clusters}")));
        // Such variables as SQUEUE_STATES would hide some of the tasks.
        let prefix = format!("{}_", program.to_uppercase());
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(&prefix)) {
            command.env_remove(name);
        }
        let output = command.stdin(Stdio::null()).process_group(0).output();
        let output = output.with_context(|| format!("cannot run {program}"))?;
        ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim_end());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

/// The value of the last `--clusters` or `-M`.
fn named_clusters(options: &[OsString]) -> Option<String> {
    let mut words = options.iter().map(|word| word.to_string_lossy().into_owned());
    let mut clusters = None;
    while let Some(word) = words.next() {
        if ["--clusters", "--cluster", "-M"].contains(&word.as_str()) {
            clusters = words.next();
        } else if let Some(value) = ["--clusters=", "--cluster=", "-M"].iter().find_map(|it| word.strip_prefix(it)) {
            clusters = Some(value.into());
        }
    }
    clusters
}

/// The headings that name clusters are no tasks.
fn parse_tasks(listing: &str) -> Tasks {
    let task = |line: &str| {
        let (number, state, reason) = line.trim().splitn(3, ' ').collect_tuple()?;
        let state = state.to_lowercase();
        Some((number.parse().ok()?, if reason == "None" { state } else { format!("{state} ({reason})") }))
    };
    listing.lines().filter_map(task).collect()
}

/// Ascending numbers, as `--array` takes them.
pub(super) fn ranges(numbers: &[u32]) -> String {
    let range = |run: &[u32]| [run[0], run[run.len() - 1]].iter().dedup().join("-");
    numbers.chunk_by(|&before, &after| before + 1 == after).map(range).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_numbers_become_ranges() {
        assert_eq!(ranges(&[1, 2, 3, 5, 7, 8]), "1-3,5,7-8");
    }

    #[test]
    fn clusters_are_found_however_they_are_named() {
        let clusters = |options: &str| named_clusters(&options.split(' ').map(OsString::from).collect_vec());
        for options in ["--clusters=a,b", "--time 5 --clusters a,b", "-M a,b", "--cluster=c -Ma,b --mem=1G"] {
            assert_eq!(clusters(options).as_deref(), Some("a,b"), "{options}");
        }
        assert_eq!(clusters("--cluster-constraint=fast"), None);
    }

    #[test]
    fn a_waiting_task_keeps_its_reason() {
        let tasks = parse_tasks("3 PENDING Nodes required for job are DOWN\n1 RUNNING None\n");
        assert_eq!(tasks.into_values().collect_vec(), ["running", "pending (Nodes required for job are DOWN)"]);
    }
}
