//! Enters outcomes in the journal, and tells the user of failures as they happen. It knows what an earlier run of the
//! sweep entered, and repeats none of that.

use std::collections::HashSet;
use std::sync::Mutex;

use anyhow::Result;
use indexmap::IndexMap;

use crate::journal::{BenchmarkRow, BuildRow, CheckRow, CountRow, EffortRow, Journal, Row, SampleRow, latest};
use crate::{Failure, Progress, ResultsFolder, Status};

pub(crate) struct Recorder<'a> {
    pub journal: Journal,
    pub earlier: Earlier,
    pub progress: &'a dyn Progress,
    warned: Mutex<HashSet<(String, Status)>>,
}

/// What the journal held when this run began.
pub(crate) struct Earlier {
    benchmarks: IndexMap<String, BenchmarkRow>,
    builds: IndexMap<[String; 2], BuildRow>,
    checks: IndexMap<[String; 2], CheckRow>,
    counts: HashSet<[String; 2]>,
    pub efforts: IndexMap<String, EffortRow>,
    pairs: HashSet<([String; 2], u32)>,
    /// When its last sample began.
    pub timed_ms: u64,
}

fn key(first: &str, second: &str) -> [String; 2] {
    [first.into(), second.into()]
}

impl Earlier {
    fn read(folder: &ResultsFolder) -> Result<Self> {
        let samples = SampleRow::read_all(folder)?;
        Ok(Self {
            benchmarks: latest(BenchmarkRow::read_all(folder)?, |row| row.benchmark.clone()),
            builds: latest(BuildRow::read_all(folder)?, |row| key(&row.program, &row.cell)),
            checks: latest(CheckRow::read_all(folder)?, |row| key(&row.benchmark, &row.binary)),
            counts: CountRow::read_all(folder)?.iter().map(|row| key(&row.benchmark, &row.binary)).collect(),
            efforts: latest(EffortRow::read_all(folder)?, |row| row.benchmark.clone()),
            pairs: samples.iter().map(|row| (key(&row.benchmark, &row.head_binary), row.pair)).collect(),
            timed_ms: samples.last().map_or(0, |row| row.started_ms),
        })
    }

    /// A build that failed is tried again, since whatever stopped the sweep may have been its cause.
    pub fn build(&self, program: &str, cell: &str) -> Option<&BuildRow> {
        self.builds.get(&key(program, cell)).filter(|row| row.status == Status::Ok)
    }

    /// A binary that failed once has failed for good. A second try would only hide a fault that comes and goes.
    pub fn failure(&self, benchmark: &str, binary: &str) -> Option<Failure> {
        let row = self.checks.get(&key(benchmark, binary)).filter(|row| row.status != Status::Ok)?;
        Some(Failure::new(row.status, &row.detail))
    }

    pub fn has_counts(&self, benchmark: &str, binary: &str) -> bool {
        self.counts.contains(&key(benchmark, binary))
    }

    pub fn has_pair(&self, benchmark: &str, head_binary: &str, pair: u32) -> bool {
        self.pairs.contains(&(key(benchmark, head_binary), pair))
    }
}

impl<'a> Recorder<'a> {
    pub fn open(folder: &ResultsFolder, progress: &'a dyn Progress) -> Result<Self> {
        let journal = Journal::open(folder)?;
        Ok(Self { journal, earlier: Earlier::read(folder)?, progress, warned: Mutex::default() })
    }

    pub fn benchmark(&self, program: &str, benchmark: &str, failure: Option<&Failure>) -> Result<()> {
        let (status, detail) = self.note(benchmark, failure);
        if self.earlier.benchmarks.get(benchmark).is_some_and(|row| row.status == status) {
            return Ok(());
        }
        let row = BenchmarkRow { benchmark: benchmark.into(), program: program.into(), status, detail };
        self.journal.benchmarks.append(&[row])
    }

    pub fn build(&self, program: &str, cell: &str, outcome: &Result<BuildRow, Failure>) -> Result<()> {
        let (status, detail) = self.note(program, outcome.as_ref().err());
        let built = outcome.clone().unwrap_or_default();
        if self
            .earlier
            .builds
            .get(&key(program, cell))
            .is_some_and(|row| row.status == status && row.binary == built.binary)
        {
            return Ok(());
        }
        self.journal.builds.append(&[BuildRow { program: program.into(), cell: cell.into(), status, detail, ..built }])
    }

    pub fn check(&self, benchmark: &str, binary: &str, failure: Option<&Failure>) -> Result<()> {
        let (status, detail) = self.note(benchmark, failure);
        if self.earlier.checks.get(&key(benchmark, binary)).is_some_and(|row| row.status == status) {
            return Ok(());
        }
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
