//! The journal: append-only CSV files that hold everything a sweep observed. Every table is derived from them.

use std::fs::File;
use std::hash::Hash;
use std::io::{Read, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use pgoc_contract::record::BuildRecord;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::folder::draft_in;
use crate::{ResultsFolder, Status};

/// A kind of row, which has a file to itself.
pub trait Row: Serialize + DeserializeOwned {
    const TABLE: &str;

    /// How many rows are written together, and mean nothing apart.
    const GROUP: usize = 1;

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

/// How much each of a benchmark's treatments is run. Both sides of a pair make the same number of calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EffortRow {
    pub benchmark: String,
    pub calls: u64,
    pub pairs: u32,
    /// The fewest calls in a long run. It is 0 unless the baseline was seen to have rare costs.
    #[serde(default)]
    pub long_calls: u64,
    /// How many times as long as a later call the baseline's first one takes, if that is far more.
    #[serde(default)]
    pub first_call_ratio: Option<f64>,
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
    /// Moves the stack and the heap, alike on both sides of a pair, and seeds the order of each side's methods.
    pub layout: u32,
    /// Since timing began.
    pub started_ms: u64,
    #[serde(default)]
    pub first_result_ns: Option<u64>,
    /// By the end of a process with `mode=interp` or `mode=tiered`.
    #[serde(default)]
    pub methods_promoted: Option<u64>,
    #[serde(default)]
    pub bytes_compiled: Option<u64>,
    /// Where it ran, as did the other side of its pair.
    #[serde(default)]
    pub host: String,
    /// For one operation, in the quickest of the batches that open a long run.
    #[serde(default)]
    pub quickest_ns: Option<f64>,
}

/// One side of a long pair. Its `elapsed_ns` is the sum of its turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LongRunRow(pub SampleRow);

impl LongRunRow {
    /// Results of a sweep that made no long runs have none.
    pub fn read_as_samples(folder: &ResultsFolder) -> Result<Vec<SampleRow>> {
        Ok(Self::read_if_present(folder)?.into_iter().map(|row| row.0).collect())
    }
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

impl Row for EffortRow {
    const TABLE: &str = "efforts";
}

impl Row for SampleRow {
    const TABLE: &str = "samples";
    const GROUP: usize = 2;
}

impl Row for LongRunRow {
    const TABLE: &str = "long_runs";
    const GROUP: usize = 2;
}

/// A resumed sweep may say more about a subject. The last row about each takes the place of the first.
pub fn latest<R, Key: Hash + Eq>(rows: Vec<R>, subject: impl Fn(&R) -> Key) -> IndexMap<Key, R> {
    rows.into_iter().map(|row| (subject(&row), row)).collect()
}

pub(crate) struct Journal {
    pub benchmarks: Appender<BenchmarkRow>,
    pub builds: Appender<BuildRow>,
    pub checks: Appender<CheckRow>,
    pub counts: Appender<CountRow>,
    pub efforts: Appender<EffortRow>,
    pub samples: Appender<SampleRow>,
    pub long_runs: Appender<LongRunRow>,
}

impl Journal {
    /// Starts it, or takes it up where an earlier run left it.
    pub fn open(folder: &ResultsFolder) -> Result<Self> {
        Ok(Self {
            benchmarks: Appender::open(folder)?,
            builds: Appender::open(folder)?,
            checks: Appender::open(folder)?,
            counts: Appender::open(folder)?,
            efforts: Appender::open(folder)?,
            samples: Appender::open(folder)?,
            long_runs: Appender::open(folder)?,
        })
    }
}

pub(crate) struct Appender<R> {
    path: PathBuf,
    file: Mutex<File>,
    rows: PhantomData<R>,
}

impl<R: Row> Appender<R> {
    fn open(folder: &ResultsFolder) -> Result<Self> {
        let path = folder.journal_file(R::TABLE);
        let open = || -> Result<File> {
            let mut options = File::options();
            let (mut file, mut text) = (options.create(true).read(true).append(true).open(&path)?, Vec::new());
            file.read_to_end(&mut text)?;
            text.truncate(whole_length(&text, R::GROUP));
            file.set_len(text.len() as u64)?;
            if has_todays_columns::<R>(&text)? {
                return Ok(file);
            }
            Table::replace(folder, &R::read_all(folder)?)?;
            Ok(options.open(&path)?)
        };
        let file = Mutex::new(open().with_context(|| format!("cannot open {}", path.display()))?);
        Ok(Self { path, file, rows: PhantomData })
    }

    /// Hands the rows to the kernel together. If the disk takes only part of them, that part is taken back.
    pub fn append(&self, rows: &[R]) -> Result<()> {
        let mut file = self.file.lock().expect("writing a row does not panic");
        let length = file.metadata()?.len();
        let mut text = csv::WriterBuilder::new().has_headers(length == 0).from_writer(Vec::new());
        rows.iter().try_for_each(|row| text.serialize(row))?;
        let written = file.write_all(&text.into_inner()?).inspect_err(|_| _ = file.set_len(length));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// A file of the journal that is written anew, and appears whole or not at all.
pub(crate) struct Table<R> {
    path: PathBuf,
    draft: csv::Writer<NamedTempFile>,
    rows: PhantomData<R>,
}

impl<R: Row> Table<R> {
    pub fn replace(folder: &ResultsFolder, rows: &[R]) -> Result<()> {
        let mut table = Self::new(folder)?;
        table.extend(rows)?;
        table.commit()
    }

    pub fn new(folder: &ResultsFolder) -> Result<Self> {
        let path = folder.journal_file(R::TABLE);
        let draft = draft_in(&folder.file("")).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, draft: csv::Writer::from_writer(draft), rows: PhantomData })
    }

    pub fn extend(&mut self, rows: &[R]) -> Result<()> {
        let written = rows.iter().try_for_each(|row| self.draft.serialize(row));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn commit(self) -> Result<()> {
        let file = self.draft.into_inner().map_err(csv::IntoInnerError::into_error);
        let committed = file.and_then(|file| Ok(file.persist(&self.path).map(drop)?));
        committed.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// An earlier version of pgolab may have begun the file with fewer.
fn has_todays_columns<R: Row>(text: &[u8]) -> Result<bool> {
    let Some(first) = csv::Reader::from_reader(text).into_deserialize::<R>().next() else { return Ok(text.is_empty()) };
    let mut today = csv::Writer::from_writer(Vec::new());
    today.serialize(first?)?;
    Ok(today.into_inner()?.split_inclusive(|&byte| byte == b'\n').next().is_some_and(|header| text.starts_with(header)))
}

/// How much of a file is its header and whole groups of rows.
fn whole_length(text: &[u8], group: usize) -> usize {
    row_ends(text).step_by(group).last().unwrap_or(0)
}

/// The offset after the header, and after each row. A line break within quotes ends no row.
pub(crate) fn row_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut is_quoted = false;
    let ends_row = move |&(&byte, _): &(&u8, usize)| {
        is_quoted ^= byte == b'"';
        byte == b'\n' && !is_quoted
    };
    text.iter().zip(1..).filter(ends_row).map(|(_, end)| end)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Half {
        pair: usize,
        #[serde(default)]
        detail: String,
    }

    impl Row for Half {
        const TABLE: &str = "halves";
        const GROUP: usize = 2;
    }

    #[test]
    fn a_file_that_lacks_a_column_gains_it() {
        let home = tempfile::tempdir().unwrap();
        let folder = ResultsFolder::create(home.path()).unwrap();
        fs::write(folder.journal_file(Half::TABLE), "pair\n0\n0\n").unwrap();
        Appender::open(&folder).unwrap().append(&vec![Half { pair: 1, detail: "new".into() }; 2]).unwrap();
        let text = fs::read_to_string(folder.journal_file(Half::TABLE)).unwrap();
        assert_eq!(text, "pair,detail\n0,\n0,\n1,new\n1,new\n");
    }

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_pairs_and_takes_more() {
        let home = tempfile::tempdir().unwrap();
        let folder = ResultsFolder::create(home.path()).unwrap();
        let path = folder.journal_file(Half::TABLE);
        let pair = |pair| vec![Half { pair, detail: "a \"b\",\nc".into() }; 2];
        let append = |number| {
            Appender::open(&folder).unwrap().append(&pair(number)).unwrap();
            fs::read(&path).unwrap()
        };
        let versions = [0, 1, 2].map(append);

        for cut in 0..=versions[2].len() {
            fs::write(&path, &versions[2][..cut]).unwrap();
            append(9);
            let kept = versions.iter().filter(|version| version.len() <= cut).count();
            assert_eq!(Half::read_all(&folder).unwrap(), (0..kept).chain([9]).flat_map(pair).collect::<Vec<_>>());
        }
    }
}
