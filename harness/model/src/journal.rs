//! The journal: append-only CSV files that hold everything a sweep observed. Every table is derived from them.

use std::fs::File;
use std::hash::Hash;
use std::io::{Read, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::ResultsFolder;
use crate::files::draft_in;
use crate::rows::{BenchmarkRow, BuildRow, CheckRow, CountRow, EffortRow, LongRunRow, SampleRow};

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

impl LongRunRow {
    /// Reads the long runs. Results from the first release have no such table.
    pub fn read_as_samples(folder: &ResultsFolder) -> Result<Vec<SampleRow>> {
        let rows = if folder.journal_file(Self::TABLE).exists() { Self::read_all(folder)? } else { Vec::new() };
        Ok(rows.into_iter().map(|row| row.0).collect())
    }
}

/// Keeps one row about each subject. A resumed sweep may say more, so the last takes the place of the first.
pub fn latest<R, Key: Hash + Eq>(rows: Vec<R>, subject: impl Fn(&R) -> Key) -> IndexMap<Key, R> {
    rows.into_iter().map(|row| (subject(&row), row)).collect()
}

pub struct Journal {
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

/// A file of the journal that grows as a sweep goes on.
pub struct Appender<R> {
    path: PathBuf,
    file: Mutex<File>,
    rows: PhantomData<R>,
}

impl<R: Row> Appender<R> {
    fn open(folder: &ResultsFolder) -> Result<Self> {
        let path = folder.journal_file(R::TABLE);
        let open = || -> Result<File> {
            let mut file = File::options().create(true).read(true).append(true).open(&path)?;
            let mut text = Vec::new();
            file.read_to_end(&mut text)?;
            file.set_len(whole_length(&text, R::GROUP) as u64)?;
            Ok(file)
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
        let draft = draft_in(folder.root()).with_context(|| format!("cannot write {}", path.display()))?;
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

    use serde::Deserialize;

    use super::*;

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Half {
        pair: usize,
        detail: String,
    }

    impl Row for Half {
        const TABLE: &str = "halves";
        const GROUP: usize = 2;
    }

    #[test]
    fn a_file_cut_anywhere_keeps_its_whole_pairs_and_takes_more() {
        let home = tempfile::tempdir().unwrap();
        let folder = ResultsFolder::at(home.path()).unwrap();
        folder.make_ready().unwrap();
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
