//! Submits the job array, and watches it until every shard has finished.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_host::Cache;
use pgolab_model::{
    BuildRow, Claim, Extent, Manifest, Progress, ResultsFolder, Row, SampleRow, Shard, Shards, interrupt,
};

use super::queue::{NotSubmitted, Queue, Tasks, ranges};
use crate::{Plan, sweep};

const SHARDS: &str = "shards";
const LOGS: &str = "slurm";

/// The queue is asked less often as the sweep goes on, to spare the controller.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A controller that restarts is silent for a while, and its jobs go on.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

/// After so many failures of `sbatch` in a row, nothing more is submitted.
const MOST_FAILED_SUBMISSIONS: usize = 5;

pub struct Slurm<'a> {
    /// How often a shard whose task ended too soon is submitted again.
    pub retries: u32,
    pub sbatch_options: &'a [OsString],
    /// A command that calls [`run_task`]. It is given the compiler, the experiment's folder, the results folder and
    /// the shard's number.
    pub task_command: Vec<OsString>,
}

/// A sweep's tasks, from the first submission until none is left.
struct JobArray<'a> {
    slurm: &'a Slurm<'a>,
    queue: &'a Queue,
    progress: &'a dyn Progress,
    script_arguments: Vec<OsString>,
    shards: Vec<Task>,
    /// Since the last submission that worked.
    failed_submissions: Vec<NotSubmitted>,
}

struct Task {
    shard: Shard,
    folder: ResultsFolder,
    submissions: u32,
    is_finished: bool,
    builds: RowCounter,
    samples: RowCounter,
}

impl Slurm<'_> {
    /// What can be told before the corpus is compiled.
    pub fn ensure_installed() -> Result<()> {
        for program in ["sbatch", "squeue", "scancel"] {
            ensure!(which::which(program).is_ok(), "--executor slurm needs Slurm's {program}, which is not on PATH");
        }
        Ok(())
    }

    /// Takes a plan that is [`Plan::in_shards`]. Unless pgolab is killed, no task outlives the call.
    pub fn run(&self, plan: &Plan, claim: &Claim, progress: &dyn Progress) -> Result<()> {
        let Extent::Merged { shards: count } = plan.manifest.extent else { bail!("the sweep is not split") };
        if claim.folder.is_finished() {
            return Ok(());
        }
        // The tasks read the experiment here, and its files may have moved since an earlier run.
        plan.manifest.write(&claim.folder)?;
        let environment = [Sdk::find()?.root().into(), Cache::find()?.root().into()];
        let task = [&plan.toolchains.pgoc, &plan.experiment.folder, claim.folder.root()].map(OsString::from);
        let paths = (1..=count).map(|number| shard_path(&claim.folder, number)).collect_vec();
        let shards = (1..).zip(&paths).map(|(number, path)| Task::new(Shard { number, count }, path));

        let queue = &Queue::new(&claim.folder.file(LOGS), self.sbatch_options)?;
        let tasks = queue.tasks()?;
        let mut array = JobArray {
            slurm: self,
            queue,
            progress,
            script_arguments: [&environment, &self.task_command[..], &task].concat(),
            shards: shards.try_collect()?,
            failed_submissions: Vec::new(),
        };
        array.run(tasks).inspect_err(|_| {
            if let Err(error) = queue.cancel() {
                progress.warn(&format!("its tasks may still be running: {error:#}"));
            }
        })?;
        Shards::open(&paths)?.merge(claim, progress)
    }
}

/// Runs one shard of the sweep that [`Slurm::run`] submitted. The experiment is the one that it recorded, so the file
/// can be edited while tasks wait.
pub fn run_task(
    pgoc: &Path,
    experiment_folder: &Path,
    results: &Path,
    number: u32,
    progress: &dyn Progress,
) -> Result<()> {
    let results = ResultsFolder::at(results)?;
    let submitted = Manifest::read(&results)?;
    let shard = match submitted.extent {
        Extent::Merged { shards: count } if (1..=count).contains(&number) => Shard { number, count },
        _ => bail!("the sweep has no shard {number}"),
    };
    let experiment = submitted.experiment.with_absolute_paths(experiment_folder);
    let plan = Plan::prepare(experiment, Some(pgoc), progress)?.only(shard);
    if let Some(difference) = submitted.difference(&plan.manifest) {
        bail!("this task and the submitted sweep are of {difference}");
    }
    let path = shard_path(&results, number);
    let claim = plan.claim(&path)?.with_context(|| path.display().to_string())?;
    sweep::run(&plan, &claim.folder, progress)
}

fn shard_path(results: &ResultsFolder, number: u32) -> PathBuf {
    results.file(SHARDS).join(number.to_string())
}

impl JobArray<'_> {
    fn run(&mut self, mut tasks: Tasks) -> Result<()> {
        self.progress.begin("Running shards", self.shards.len());
        let start = Instant::now();
        loop {
            // The queue was read first, so a task that is gone from it has written all that it ever will.
            for task in self.shards.iter_mut().filter(|it| !it.is_finished && it.folder.is_finished()) {
                task.is_finished = true;
                self.progress.step();
            }
            if !self.submit_what_is_missing(&tasks)? && tasks.is_empty() {
                break;
            }
            if self.shards.iter().any(|task| !task.is_finished) && !tasks.is_empty() {
                let activity = self.activity(&tasks);
                self.progress.describe(&activity);
            }
            pause((start.elapsed() / 30).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))?;
            tasks = self.read_queue()?;
        }

        let lost = self.shards.iter().filter(|it| !it.is_finished).map(|it| it.shard.number).collect_vec();
        let Some(&first) = lost.first() else { return Ok(()) };
        if let Some(failure) = self.failed_submissions.get(MOST_FAILED_SUBMISSIONS - 1) {
            bail!("these shards could not be submitted: {}. {failure}", ranges(&lost));
        }
        bail!(
            "these shards did not finish, with --retries {}: {}. {}",
            self.slurm.retries,
            ranges(&lost),
            self.last_words(first)
        )
    }

    /// Whether there was anything to submit.
    fn submit_what_is_missing(&mut self, tasks: &Tasks) -> Result<bool> {
        let is_due = |it: &Task| {
            !it.is_finished && !tasks.contains_key(&it.shard.number) && it.submissions <= self.slurm.retries
        };
        let due = self.shards.iter().positions(is_due).collect_vec();
        if due.is_empty() || self.failed_submissions.len() >= MOST_FAILED_SUBMISSIONS {
            return Ok(false);
        }
        for Task { shard, .. } in due.iter().map(|&index| &self.shards[index]).filter(|it| it.submissions > 0) {
            self.progress.warn(&format!("{shard} was lost, and is submitted again. {}", self.last_words(shard.number)));
        }
        let numbers = due.iter().map(|&index| self.shards[index].shard.number).collect_vec();
        let is_first = tasks.is_empty() && self.shards.iter().all(|task| task.submissions == 0);
        match self.queue.submit(&numbers, &self.script_arguments)? {
            Ok(job) => {
                self.progress.tell(&format!("Submitted shards {} as job {job}.", ranges(&numbers)));
                due.into_iter().for_each(|index| self.shards[index].submissions += 1);
                self.failed_submissions.clear();
            }
            // The options are at fault, and no task is waiting on us.
            Err(refusal @ NotSubmitted::Refused(_)) if is_first => return Err(refusal.into()),
            // The queue is read before the next try, so a job that got in after all is not submitted twice.
            Err(failure) => {
                self.progress.warn(failure.to_string().trim_end());
                self.failed_submissions.push(failure);
            }
        }
        Ok(true)
    }

    fn read_queue(&self) -> Result<Tasks> {
        let start = Instant::now();
        loop {
            match self.queue.tasks() {
                Err(error) if start.elapsed() < LONGEST_SILENCE => self.progress.warn(&format!("{error:#}")),
                outcome => return outcome,
            }
            pause(LONGEST_PAUSE)?;
        }
    }

    fn activity(&mut self, tasks: &Tasks) -> String {
        let states =
            tasks.values().counts().into_iter().sorted().map(|(state, count)| format!("{count} {state}")).join(", ");
        let builds: usize = self.shards.iter_mut().map(|task| task.builds.count()).sum();
        let samples: usize = self.shards.iter_mut().map(|task| task.samples.count()).sum();
        format!("{states}; {builds} built, {} pairs timed", samples / SampleRow::GROUP)
    }

    fn last_words(&self, task: u32) -> String {
        let path = self.queue.log(task);
        match fs::read(&path) {
            Ok(log) => {
                format!("{} ends:\n{}", path.display(), String::from_utf8_lossy(&log).lines().tail(3).join("\n"))
            }
            Err(_) => {
                format!("There is no {}: the task never started, or its node cannot see that folder.", path.display())
            }
        }
    }
}

impl Task {
    fn new(shard: Shard, path: &Path) -> Result<Self> {
        let folder = ResultsFolder::at(path)?;
        let [builds, samples] = [BuildRow::TABLE, SampleRow::TABLE].map(|table| RowCounter {
            path: folder.journal_file(table),
            bytes_read: 0,
            lines: 0,
        });
        Ok(Self { shard, folder, submissions: 0, is_finished: false, builds, samples })
    }
}

/// Follows a file of a journal that another machine writes, closely enough to show progress.
struct RowCounter {
    path: PathBuf,
    bytes_read: u64,
    lines: usize,
}

impl RowCounter {
    fn count(&mut self) -> usize {
        let mut news = Vec::new();
        let read =
            |mut file: File| file.seek(SeekFrom::Start(self.bytes_read)).and_then(|_| file.read_to_end(&mut news));
        File::open(&self.path).and_then(read).ok();
        self.bytes_read += news.len() as u64;
        self.lines += news.iter().filter(|&&byte| byte == b'\n').count();
        self.lines.saturating_sub(1)
    }
}

fn pause(length: Duration) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < length {
        interrupt::check()?;
        thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
