//! Enters outcomes in the journal, and tells the user of failures as they happen. It knows what an earlier run of the
//! sweep entered, and repeats none of that.

use std::collections::HashSet;
use std::sync::Mutex;

use anyhow::Result;
use pgolab_model::{
    Attempt, BenchmarkRow, BuildRow, CheckRow, Failure, Journal, Observations, Progress, ResultsFolder, Status,
};

pub(crate) struct Recorder<'a> {
    pub journal: Journal,
    /// What the journal held when this run began.
    pub earlier: Observations,
    pub progress: &'a dyn Progress,
    warned: Mutex<HashSet<(String, Status)>>,
}

impl<'a> Recorder<'a> {
    pub fn open(folder: &ResultsFolder, progress: &'a dyn Progress) -> Result<Self> {
        let journal = Journal::open(folder)?;
        Ok(Self { journal, earlier: Observations::read(folder)?, progress, warned: Mutex::default() })
    }

    pub fn benchmark(&self, program: &str, benchmark: &str, failure: Option<&Failure>) -> Result<()> {
        let (status, detail) = self.note(benchmark, failure);
        if self.earlier.benchmarks.get(benchmark).is_some_and(|row| row.status == status) {
            return Ok(());
        }
        let row = BenchmarkRow { benchmark: benchmark.into(), program: program.into(), status, detail };
        self.journal.benchmarks.append(&[row])
    }

    pub fn build(&self, program: &str, cell: &str, outcome: &Attempt<BuildRow>) -> Result<()> {
        let (status, detail) = self.note(program, outcome.as_ref().err());
        let built = outcome.clone().unwrap_or_default();
        if self.earlier.build(program, cell).is_some_and(|row| row.status == status && row.binary == built.binary) {
            return Ok(());
        }
        self.journal.builds.append(&[BuildRow { program: program.into(), cell: cell.into(), status, detail, ..built }])
    }

    pub fn check(&self, benchmark: &str, binary: &str, failure: Option<&Failure>) -> Result<()> {
        let (status, detail) = self.note(benchmark, failure);
        if self.earlier.check(benchmark, binary).is_some_and(|row| row.status == status) {
            return Ok(());
        }
        self.journal.checks.append(&[CheckRow { benchmark: benchmark.into(), binary: binary.into(), status, detail }])
    }

    /// Warns only of a subject's first failure of each kind, since it tends to recur in every cell.
    pub fn warn_once(&self, subject: &str, failure: &Failure) {
        // What a stored baseline lacks is new, and no fault.
        if failure.status != Status::Missing
            && self.warned.lock().expect("inserting does not panic").insert((subject.into(), failure.status))
        {
            self.progress.warn(&format!("{subject}: {failure}"));
        }
    }

    fn note(&self, subject: &str, failure: Option<&Failure>) -> (Status, String) {
        let Some(failure) = failure else { return (Status::Ok, String::new()) };
        self.warn_once(subject, failure);
        (failure.status, failure.detail.clone())
    }
}
