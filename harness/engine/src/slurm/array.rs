//! Submits the job array, and watches it until every task has finished.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_host::Cache;
use pgolab_model::{BuildRow, Claim, Extent, Progress, ResultsFolder, Row, SampleRow, Shard, Shards, files, interrupt};

use super::queue::{NotSubmitted, Queue, Tasks, ranges};
use super::task::{CONFIRMING, FINALISTS, shard_path};
use crate::Plan;
use crate::confirmation::Finalists;

const LOGS: &str = "slurm";
const CONFIRMATION: &str = "the confirmation";

/// The queue is asked less often as the sweep goes on, to spare the controller.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A controller that restarts is silent for a while, and its jobs go on.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

/// After so many failures of `sbatch` in a row, nothing more is submitted.
const MOST_FAILED_SUBMISSIONS: usize = 5;

pub struct Slurm<'a> {
    /// How often a task that ended too soon is submitted again.
    pub retries: u32,
    pub sbatch_options: &'a [OsString],
    /// A command that calls [`super::run_task`]. It is given the compiler, the experiment's folder, the results folder and
    /// the task's number.
    pub task_command: Vec<OsString>,
}

/// A sweep's tasks, from the first submission until none is left.
struct JobArray<'a> {
    slurm: &'a Slurm<'a>,
    queue: &'a Queue,
    progress: &'a dyn Progress,
    script_arguments: Vec<OsString>,
    tasks: Vec<Task>,
    /// Since the last submission that worked.
    failed_submissions: Vec<NotSubmitted>,
}

struct Task {
    number: u32,
    name: String,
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

    /// Takes a plan that is [`Plan::in_shards`].
    pub fn run(&self, plan: &Plan, claim: &Claim, progress: &dyn Progress) -> Result<()> {
        let Extent::Merged { shards: count } = plan.manifest.extent else { bail!("the sweep is not split") };
        if claim.folder.is_finished() {
            return Ok(());
        }
        // The tasks read the experiment here, and its files may have moved since an earlier run.
        plan.manifest.write(&claim.folder)?;
        let paths = (1..=count).map(|number| shard_path(&claim.folder, number)).collect_vec();
        let shards = (1..).zip(&paths).map(|(number, path)| Task::new(number, Shard { number, count }, path));
        progress.begin("Running shards", paths.len());
        self.run_tasks(plan, claim, shards.try_collect()?, progress)?;
        Shards::open(&paths)?.merge(claim, progress)
    }

    /// Confirms the winner of a sweep that [`Self::run`] has finished, as a job of one task.
    pub fn confirm(&self, plan: &Plan, claim: &Claim, finalists: &Finalists, progress: &dyn Progress) -> Result<()> {
        let task = Task::new(CONFIRMING, CONFIRMATION, claim.folder.confirmation().root())?;
        if task.folder.is_finished() {
            return Ok(());
        }
        files::write_json(&claim.folder.file(FINALISTS), finalists)?;
        progress.begin("Confirming", 1);
        self.run_tasks(plan, claim, vec![task], progress)
    }

    /// Unless pgolab is killed, no task outlives the call.
    fn run_tasks(&self, plan: &Plan, claim: &Claim, tasks: Vec<Task>, progress: &dyn Progress) -> Result<()> {
        let environment = [Sdk::find()?.root().into(), Cache::find()?.root().into()];
        let paths = [&plan.toolchains.pgoc, &plan.experiment.folder, claim.folder.root()].map(OsString::from);
        let queue = &Queue::new(&claim.folder.file(LOGS), self.sbatch_options)?;
        let queued = queue.tasks()?;
        let mut array = JobArray {
            slurm: self,
            queue,
            progress,
            script_arguments: [&environment, &self.task_command[..], &paths].concat(),
            tasks,
            failed_submissions: Vec::new(),
        };
        array.run(queued).inspect_err(|_| {
            if let Err(error) = queue.cancel() {
                progress.warn(&format!("its tasks may still be running: {error:#}"));
            }
        })
    }
}

impl JobArray<'_> {
    fn run(&mut self, mut queued: Tasks) -> Result<()> {
        let start = Instant::now();
        loop {
            // The queue was read first, so a task that is gone from it has written all that it ever will.
            for task in self.tasks.iter_mut().filter(|it| !it.is_finished && it.folder.is_finished()) {
                task.is_finished = true;
                self.progress.step();
            }
            if !self.submit_what_is_missing(&queued)? && queued.is_empty() {
                break;
            }
            if self.tasks.iter().any(|task| !task.is_finished) && !queued.is_empty() {
                let activity = self.activity(&queued);
                self.progress.describe(&activity);
            }
            pause((start.elapsed() / 30).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))?;
            queued = self.read_queue()?;
        }

        let lost = self.tasks.iter().filter(|it| !it.is_finished).map(|it| it.number).collect_vec();
        let Some(&first) = lost.first() else { return Ok(()) };
        if let Some(failure) = self.failed_submissions.get(MOST_FAILED_SUBMISSIONS - 1) {
            bail!("{} could not be submitted. {failure}", in_words(&lost));
        }
        bail!("{} did not finish, with --retries {}. {}", in_words(&lost), self.slurm.retries, self.last_words(first))
    }

    /// Whether there was anything to submit.
    fn submit_what_is_missing(&mut self, queued: &Tasks) -> Result<bool> {
        let is_due =
            |it: &Task| !it.is_finished && !queued.contains_key(&it.number) && it.submissions <= self.slurm.retries;
        let due = self.tasks.iter().positions(is_due).collect_vec();
        if due.is_empty() || self.failed_submissions.len() >= MOST_FAILED_SUBMISSIONS {
            return Ok(false);
        }
        for Task { name, number, .. } in due.iter().map(|&index| &self.tasks[index]).filter(|it| it.submissions > 0) {
            self.progress.warn(&format!("{name} was lost, and is submitted again. {}", self.last_words(*number)));
        }
        let numbers = due.iter().map(|&index| self.tasks[index].number).collect_vec();
        let is_first = queued.is_empty() && self.tasks.iter().all(|task| task.submissions == 0);
        match self.queue.submit(&numbers, &self.script_arguments)? {
            Ok(job) => {
                self.progress.tell(&format!("Submitted {} as job {job}.", in_words(&numbers)));
                due.into_iter().for_each(|index| self.tasks[index].submissions += 1);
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

    fn activity(&mut self, queued: &Tasks) -> String {
        let states =
            queued.values().counts().into_iter().sorted().map(|(state, count)| format!("{count} {state}")).join(", ");
        let builds: usize = self.tasks.iter_mut().map(|task| task.builds.count()).sum();
        let samples: usize = self.tasks.iter_mut().map(|task| task.samples.count()).sum();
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
    fn new(number: u32, name: impl ToString, path: &Path) -> Result<Self> {
        let folder = ResultsFolder::at(path)?;
        let [builds, samples] = [BuildRow::TABLE, SampleRow::TABLE].map(|table| RowCounter {
            path: folder.journal_file(table),
            bytes_read: 0,
            lines: 0,
        });
        Ok(Self { number, name: name.to_string(), folder, submissions: 0, is_finished: false, builds, samples })
    }
}

/// What the tasks with these numbers run.
fn in_words(numbers: &[u32]) -> String {
    match numbers {
        [CONFIRMING] => CONFIRMATION.into(),
        [number] => format!("shard {number}"),
        _ => format!("shards {}", ranges(numbers)),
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
