//! Takes what `pgoc build` wrote into a results folder, by way of the cache.
//!
//! Most cells of a grid repeat the build of another, and its inline XML is large. So a cell's entry in the cache is only
//! its row, which names a second entry that holds the build's files. Those are compressed once, as the folder keeps them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use pgoc_contract::record::{BatchJob, BuildRecord};

use crate::cache::Key;
use crate::journal::BuildRow;
use crate::{Cache, Failure, ResultsFolder, Status, inline_xml, short_hash};

/// Reads builds from folders that are laid out as `pgoc batch` leaves them, and that must outlast it.
#[derive(Default)]
pub(crate) struct BuildReader {
    /// The ids of the trees in each file of inline XML, by its inode. Jobs with the same code share that file.
    trees: HashMap<u64, Vec<String>>,
}

impl BuildReader {
    /// Fails unless all its files are usable. The row lacks its program and cell.
    pub fn row(&mut self, outputs: &Path, compile_ms: u64) -> Result<BuildRow, Failure> {
        let binary = short_hash([usable(BatchJob::BINARY, fs::read(outputs.join(BatchJob::BINARY)))?]);
        let json = usable(BatchJob::RECORD, fs::read(outputs.join(BatchJob::RECORD)))?;
        let record: BuildRecord = usable(BatchJob::RECORD, serde_json::from_slice(&json))?;
        let trees = usable(BatchJob::INLINE_XML, self.trees(&outputs.join(BatchJob::INLINE_XML)))?;
        // The XML counts through its trees, because it also holds compile times.
        let build = short_hash([binary.as_bytes(), &json].into_iter().chain(trees.iter().map(String::as_bytes)));
        Ok(BuildRow { compile_ms, ..BuildRow::new(build, binary, &record) })
    }

    fn trees(&mut self, xml: &Path) -> Result<&[String]> {
        Ok(match self.trees.entry(xml.metadata()?.ino()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(inline_xml::trees(&fs::read_to_string(xml)?)?.into_iter().map(|tree| tree.id).collect())
            }
        })
    }
}

pub(crate) fn usable<T>(output: &str, content: Result<T, impl std::fmt::Display>) -> Result<T, Failure> {
    content.map_err(|cause| Failure::new(Status::BuildFailed, format!("pgoc left no usable {output}: {cause}")))
}

/// Copies a build from where pgoc wrote it.
pub(crate) fn store(row: &BuildRow, outputs: &Path, folder: &ResultsFolder) -> Result<()> {
    let (record, xml) = (outputs.join(BatchJob::RECORD), outputs.join(BatchJob::INLINE_XML));
    folder.store_build(&row.build, &fs::read(record)?, &fs::read_to_string(xml)?)?;
    let scratch = folder.scratch()?;
    let draft = scratch.path().join(BatchJob::BINARY);
    fs::copy(outputs.join(BatchJob::BINARY), &draft).context("cannot store a binary")?;
    folder.store_binary(&row.binary, &draft)
}

/// The builds in the cache, each by the key of its program and cell.
pub(crate) struct Shelf<'a>(pub &'a Cache);

impl Shelf<'_> {
    /// Whether it has the build, damaged or not.
    pub fn has(&self, key: &Key) -> bool {
        self.row(key).is_some_and(|row| self.0.has(&key_of_files(&row)))
    }

    pub fn put(&self, key: &Key, row: &BuildRow, outputs: &Path) -> Result<()> {
        if !self.0.has(&key_of_files(row)) {
            self.put_files(row, outputs)?;
        }
        self.0.put(key, &serde_json::to_vec(row)?);
        Ok(())
    }

    /// The entry is a results folder of one build.
    fn put_files(&self, row: &BuildRow, outputs: &Path) -> Result<()> {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        store(row, outputs, &ResultsFolder::create(scratch.path())?)?;
        self.0.put_folder(&key_of_files(row), scratch.path());
        Ok(())
    }

    /// Gives the build's row, once the folder has its files.
    pub fn take(&self, key: &Key, folder: &ResultsFolder) -> Result<Option<BuildRow>> {
        let Some(row) = self.row(key) else { return Ok(None) };
        if !folder.has_build(&row.build, &row.binary) {
            let scratch = folder.scratch()?;
            if !self.0.get_folder(&key_of_files(&row), scratch.path())? {
                return Ok(None);
            }
            folder.take_stored_from(&ResultsFolder::at(scratch.path())?)?;
        }
        Ok(Some(row))
    }

    fn row(&self, key: &Key) -> Option<BuildRow> {
        serde_json::from_slice(&self.0.get(key)?).ok()
    }
}

fn key_of_files(row: &BuildRow) -> Key {
    Key::new("build").with(&row.build)
}
