//! Enters outcomes in the journal, and tells the user of failures as they happen.

use std::collections::HashSet;
use std::sync::Mutex;

use anyhow::Result;

use crate::journal::{BenchmarkRow, BuildRow, CheckRow, Journal};
use crate::{Failure, Progress, Status};

pub(crate) struct Recorder<'a> {
    pub journal: Journal,
    pub progress: &'a dyn Progress,
    warned: Mutex<HashSet<(String, Status)>>,
}

impl<'a> Recorder<'a> {
    pub fn new(journal: Journal, progress: &'a dyn Progress) -> Self {
        Self { journal, progress, warned: Mutex::default() }
    }

    pub fn benchmark(&self, program: &str, benchmark: &str, failure: Option<&Failure>) -> Result<()> {
        let (status, detail) = self.note(benchmark, failure);
        let row = BenchmarkRow { benchmark: benchmark.into(), program: program.into(), status, detail };
        self.journal.benchmarks.append(&[row])
    }

    pub fn build(&self, program: &str, cell: &str, outcome: &Result<BuildRow, Failure>) -> Result<()> {
        let (status, detail) = self.note(program, outcome.as_ref().err());
        let built = outcome.clone().unwrap_or_default();
        self.journal.builds.append(&[BuildRow { program: program.into(), cell: cell.into(), status, detail, ..built }])
    }

    pub fn check(&self, benchmark: &str, binary: &str, failure: Option<&Failure>) -> Result<()> {
        let (status, detail) = self.note(benchmark, failure);
        self.journal.checks.append(&[CheckRow { benchmark: benchmark.into(), binary: binary.into(), status, detail }])
    }

    /// Warns only of a subject's first failure of each kind, since it tends to recur in every cell.
    pub fn warn_once(&self, subject: &str, failure: &Failure) {
        if self.warned.lock().expect("inserting does not panic").insert((subject.into(), failure.status)) {
            self.progress.warn(&format!("{subject}: {failure}"));
        }
    }

    fn note(&self, subject: &str, failure: Option<&Failure>) -> (Status, String) {
        let Some(failure) = failure else { return (Status::Ok, String::new()) };
        self.warn_once(subject, failure);
        (failure.status, failure.detail.clone())
    }
}
