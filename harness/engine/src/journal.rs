//! The journal: append-only CSV files that hold everything a sweep observed. Every table is derived from them.

use std::fs::File;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use pgoc_contract::record::BuildRecord;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{ResultsFolder, Status};

/// A kind of row, which has a file to itself.
pub trait Row: Serialize + DeserializeOwned {
    const TABLE: &str;

    fn read_all(folder: &ResultsFolder) -> Result<Vec<Self>> {
        let path = folder.journal_file(Self::TABLE);
        let rows = csv::Reader::from_path(&path).and_then(|reader| reader.into_deserialize().collect());
        rows.with_context(|| format!("cannot read {}", path.display()))
    }

    /// For a table that earlier versions did not write.
    fn read_if_present(folder: &ResultsFolder) -> Result<Vec<Self>> {
        if folder.journal_file(Self::TABLE).exists() { Self::read_all(folder) } else { Ok(Vec::new()) }
    }
}

/// A benchmark, and whether CoreCLR gave a result for it. A program that does not compile stands as one benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BenchmarkRow {
    pub benchmark: String,
    pub program: String,
    pub status: Status,
    pub detail: String,
}

/// A program in a cell. If the build failed, only `status` and `detail` say anything about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildRow {
    pub program: String,
    pub cell: String,
    pub status: Status,
    pub detail: String,
    pub build: String,
    pub binary: String,
    pub code_bytes: u64,
    pub guards: u64,
    pub inlines: u64,
    pub traps: u64,
    pub compile_ms: u64,
    #[serde(default)]
    pub guesses_requested: u64,
    #[serde(default)]
    pub guesses_applied: u64,
}

impl BuildRow {
    pub(crate) fn new(build: String, binary: String, record: &BuildRecord) -> Self {
        let guesses = || record.sites.iter().flat_map(|site| &site.guesses);
        Self {
            build,
            binary,
            code_bytes: record.code_bytes,
            guards: record.guards,
            inlines: record.inlines,
            traps: record.traps.len() as u64,
            guesses_requested: guesses().count() as u64,
            guesses_applied: guesses().filter(|guess| guess.guarded).count() as u64,
            ..Self::default()
        }
    }
}

/// What happened at a treatment's indirect calls. `counts` names a file, which [`ResultsFolder::read_counts`] reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountRow {
    pub benchmark: String,
    pub binary: String,
    pub counts: String,
}

/// How a treatment behaved. One that passes its check and then fails while being timed gets a second row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRow {
    pub benchmark: String,
    pub binary: String,
    pub status: Status,
    pub detail: String,
}

/// One timed process, which is one side of a pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampleRow {
    pub benchmark: String,
    /// The binary on the pair's head side. Where that is the baseline's too, the pair is a control.
    pub head_binary: String,
    pub pair: u32,
    pub side: Side,
    /// The binary that ran.
    pub binary: String,
    pub ran_first: bool,
    pub operations: u64,
    pub elapsed_ns: u64,
    /// Over all the operations. A plain program does not report it.
    pub allocated_bytes: Option<u64>,
    /// Perturbs the stack and the heap, alike on both sides of a pair.
    pub layout: u32,
    /// Since timing began.
    pub started_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Base,
    Head,
}

impl Row for BenchmarkRow {
    const TABLE: &str = "benchmarks";
}

impl Row for BuildRow {
    const TABLE: &str = "builds";
}

impl Row for CheckRow {
    const TABLE: &str = "checks";
}

impl Row for CountRow {
    const TABLE: &str = "counts";
}

impl Row for SampleRow {
    const TABLE: &str = "samples";
}

pub(crate) struct Journal {
    pub benchmarks: Appender<BenchmarkRow>,
    pub builds: Appender<BuildRow>,
    pub checks: Appender<CheckRow>,
    pub counts: Appender<CountRow>,
    pub samples: Appender<SampleRow>,
}

impl Journal {
    pub fn create(folder: &ResultsFolder) -> Result<Self> {
        Ok(Self {
            benchmarks: Appender::create(folder)?,
            builds: Appender::create(folder)?,
            checks: Appender::create(folder)?,
            counts: Appender::create(folder)?,
            samples: Appender::create(folder)?,
        })
    }
}

pub(crate) struct Appender<R> {
    path: PathBuf,
    writer: Mutex<csv::Writer<File>>,
    rows: PhantomData<R>,
}

impl<R: Row> Appender<R> {
    fn create(folder: &ResultsFolder) -> Result<Self> {
        let path = folder.journal_file(R::TABLE);
        let file = File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path, writer: Mutex::new(csv::Writer::from_writer(file)), rows: PhantomData })
    }

    /// Hands the rows to the kernel together, so that a killed sweep leaves no half of a pair.
    pub fn append(&self, rows: &[R]) -> Result<()> {
        let mut writer = self.writer.lock().expect("writing a row does not panic");
        let written = rows.iter().try_for_each(|row| writer.serialize(row)).and_then(|()| Ok(writer.flush()?));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}
