//! All that a journal holds, arranged for looking things up.

use anyhow::Result;
use indexmap::IndexMap;

use crate::journal::{Row, latest};
use crate::rows::{BenchmarkRow, BuildRow, CheckRow, CountRow, EffortRow, LongRunRow, SampleRow};
use crate::{Failure, ResultsFolder, Status};

type Key = [String; 2];

fn key(first: &str, second: &str) -> Key {
    [first.into(), second.into()]
}

#[derive(Default)]
pub struct Observations {
    pub benchmarks: IndexMap<String, BenchmarkRow>,
    /// By program and cell.
    pub builds: IndexMap<Key, BuildRow>,
    /// By benchmark and binary.
    pub checks: IndexMap<Key, CheckRow>,
    /// By benchmark and binary.
    pub counts: IndexMap<Key, CountRow>,
    pub efforts: IndexMap<String, EffortRow>,
    pub samples: Vec<SampleRow>,
    pub long_runs: Vec<SampleRow>,
}

impl Observations {
    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let mut all = Self::default();
        all.add(folder).map(|()| all)
    }

    /// Adds a folder's journal. Its rows take the place of earlier ones about the same subject, and its pairs add up.
    pub fn add(&mut self, folder: &ResultsFolder) -> Result<()> {
        self.benchmarks.extend(latest(BenchmarkRow::read_all(folder)?, |row| row.benchmark.clone()));
        self.builds.extend(latest(BuildRow::read_all(folder)?, |row| key(&row.program, &row.cell)));
        self.checks.extend(latest(CheckRow::read_all(folder)?, |row| key(&row.benchmark, &row.binary)));
        self.counts.extend(latest(CountRow::read_all(folder)?, |row| key(&row.benchmark, &row.binary)));
        self.efforts.extend(latest(EffortRow::read_all(folder)?, |row| row.benchmark.clone()));
        self.samples.extend(SampleRow::read_all(folder)?);
        self.long_runs.extend(LongRunRow::read_as_samples(folder)?);
        Ok(())
    }

    pub fn build(&self, program: &str, cell: &str) -> Option<&BuildRow> {
        self.builds.get(&key(program, cell))
    }

    pub fn check(&self, benchmark: &str, binary: &str) -> Option<&CheckRow> {
        self.checks.get(&key(benchmark, binary))
    }

    /// How a binary failed on a benchmark, if it did.
    pub fn failure(&self, benchmark: &str, binary: &str) -> Option<Failure> {
        let row = self.check(benchmark, binary).filter(|row| row.status != Status::Ok)?;
        Some(Failure::new(row.status, &row.detail))
    }

    /// The id of a treatment's counts in the store.
    pub fn counts(&self, benchmark: &str, binary: &str) -> Option<&str> {
        self.counts.get(&key(benchmark, binary)).map(|row| row.counts.as_str())
    }
}
