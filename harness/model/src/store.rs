//! The store of builds: each distinct binary, and the records of what its compiler decided.
//!
//! Everything is named by a hash of its content, so equal names mean equal content and no file ever changes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use pgoc_contract::record::BuildRecord;
use tempfile::TempDir;

use crate::counts::{CountedBuild, Counts};
use crate::files::{self, write_whole};
use crate::inlines::Inlines;
use crate::rows::BuildRow;
use crate::short_hash;

const BINARIES: &str = "binaries";
const BUILDS: &str = "builds";

/// The kinds of file in `builds`, as their extensions.
const RECORD: &str = "json";
const COUNTS: &str = "counts";
const DIRECT_COUNTS: &str = "calls";
const INLINE_XML: &str = "xml";
const INLINE_LISTS: &str = "inlines";
const LISTINGS: &str = "asm";

/// The machine code of a build as text, by the names of its methods.
pub type Listings = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct BuildStore {
    root: PathBuf,
    _scratch: Option<Arc<TempDir>>,
}

impl BuildStore {
    pub fn at(root: &Path) -> Self {
        Self { root: root.into(), _scratch: None }
    }

    /// A store for builds that are not kept.
    pub fn temporary() -> Result<Self> {
        let scratch = Arc::new(files::scratch()?);
        let store = Self { root: scratch.path().into(), _scratch: Some(scratch) };
        store.make_ready().map(|()| store)
    }

    pub(crate) fn make_ready(&self) -> Result<()> {
        [BINARIES, BUILDS].iter().for_each(|part| files::remove_scratch(&self.root.join(part)));
        [BINARIES, BUILDS].iter().try_for_each(|part| files::create_folder(&self.root.join(part)))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn binary(&self, id: &str) -> PathBuf {
        self.root.join(BINARIES).join(id)
    }

    /// Stores a binary, which `make` writes at the path that it is given, as a file or as a folder.
    pub fn add_binary(&self, id: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        files::add_if_new(&self.binary(id), make)
    }

    /// Stores a binary that is a folder of files. Those that are empty are left out.
    pub fn add_binary_files(&self, id: &str, files: &[(&str, &[u8])]) -> Result<()> {
        self.add_binary(id, |folder| {
            files::create_folder(folder)?;
            let mut files = files.iter().filter(|(_, content)| !content.is_empty());
            files.try_for_each(|(name, content)| write_whole(&folder.join(name), content))
        })
    }

    /// Stores what a compiler decided for a binary. The row lacks its program, its cell and its compile time.
    pub fn add_build(&self, binary: &str, record: &BuildRecord, inlines: &Inlines) -> Result<BuildRow> {
        let tree_ids: Vec<_> = inlines.trees()?.into_iter().map(|tree| tree.id).collect();
        let row = BuildRow::new(binary, record, &tree_ids)?;
        self.add_records(&row.build, record, inlines).map(|()| row)
    }

    /// As [`Self::add_build`], for a build whose id is known.
    pub fn add_records(&self, build: &str, record: &BuildRecord, inlines: &Inlines) -> Result<()> {
        match inlines {
            Inlines::Xml(document) => self.write(build, INLINE_XML, document.as_bytes())?,
            Inlines::Lists(lists) => self.write(build, INLINE_LISTS, &serde_json::to_vec(lists)?)?,
        }
        // The record comes last, and so vouches for the rest.
        self.write(build, RECORD, &serde_json::to_vec(record)?)
    }

    pub fn has(&self, row: &BuildRow) -> bool {
        let has = |kind| self.file(&row.build, kind).exists();
        has(RECORD) && (has(INLINE_XML) || has(INLINE_LISTS)) && self.binary(&row.binary).exists()
    }

    pub fn read_record(&self, build: &str) -> Result<BuildRecord> {
        Ok(serde_json::from_slice(&self.read(build, RECORD)?)?)
    }

    pub fn read_inlines(&self, build: &str) -> Result<Inlines> {
        if self.file(build, INLINE_LISTS).exists() {
            return Ok(Inlines::Lists(serde_json::from_slice(&self.read(build, INLINE_LISTS)?)?));
        }
        Ok(Inlines::Xml(String::from_utf8(self.read(build, INLINE_XML)?)?))
    }

    /// Stores listings that cannot be made again later, under the id of their build or of its binary.
    pub fn add_listings(&self, id: &str, listings: &Listings) -> Result<()> {
        self.write(id, LISTINGS, &serde_json::to_vec(listings)?)
    }

    pub fn read_listings(&self, row: &BuildRow) -> Result<Option<Listings>> {
        let id = [&row.build, &row.binary].into_iter().find(|id| self.file(id, LISTINGS).exists());
        id.map(|id| Ok(serde_json::from_slice(&self.read(id, LISTINGS)?)?)).transpose()
    }

    /// Stores the counts of one benchmark in one binary, and gives their id.
    pub fn add_counts(&self, counts: &Counts) -> Result<String> {
        let sites = serde_json::to_vec(&counts.sites)?;
        let direct = counts.direct.as_ref().map(serde_json::to_vec).transpose()?;
        let id = short_hash([&sites].into_iter().chain(&direct));
        direct.map(|direct| self.write(&id, DIRECT_COUNTS, &direct)).transpose()?;
        self.write(&id, COUNTS, &sites).map(|()| id)
    }

    pub fn read_counts(&self, id: &str) -> Result<Counts> {
        let direct = self.file(id, DIRECT_COUNTS).exists().then(|| self.read(id, DIRECT_COUNTS)).transpose()?;
        Ok(Counts {
            sites: serde_json::from_slice(&self.read(id, COUNTS)?)?,
            direct: direct.map(|json| serde_json::from_slice(&json)).transpose()?,
        })
    }

    pub fn read_counted(&self, build: &str, counts: Counts) -> Result<CountedBuild> {
        Ok(CountedBuild { record: self.read_record(build)?, inlines: self.read_inlines(build)?, counts })
    }

    pub(crate) fn count_ids(&self) -> Vec<String> {
        files::names_before(&format!(".{COUNTS}.zst"), &self.root.join(BUILDS))
    }

    /// Copies one build from another store, with its binary.
    pub fn add_copy(&self, other: &Self, build: &str, binary: &str) -> Result<()> {
        for (from, to) in other.paths(build, binary).iter().zip(self.paths(build, binary)).filter(|it| it.0.exists()) {
            files::add_if_new(&to, |draft| files::copy_tree(from, draft, files::copy))?;
        }
        Ok(())
    }

    /// Every path that a build may have.
    pub fn paths(&self, build: &str, binary: &str) -> Vec<PathBuf> {
        let records = [INLINE_XML, INLINE_LISTS, LISTINGS, RECORD].map(|kind| self.file(build, kind));
        [self.binary(binary), self.file(binary, LISTINGS)].into_iter().chain(records).collect()
    }

    /// Adds what only `other` has. Within one file system the two share the files.
    pub fn add_all_of(&self, other: &Self) -> Result<()> {
        let link = |from: &Path, to: &Path| fs::hard_link(from, to).or_else(|_| files::copy(from, to));
        // An archive may have left out a folder that was empty.
        for part in [BINARIES, BUILDS].into_iter().filter(|part| other.root.join(part).exists()) {
            for from in files::entries(&other.root.join(part))? {
                let to = self.root.join(part).join(from.file_name().expect("an entry has a name"));
                files::add_if_new(&to, |draft| files::copy_tree(&from, draft, link))?;
            }
        }
        Ok(())
    }

    fn file(&self, id: &str, kind: &str) -> PathBuf {
        self.root.join(BUILDS).join(format!("{id}.{kind}.zst"))
    }

    fn write(&self, id: &str, kind: &str, content: &[u8]) -> Result<()> {
        let path = self.file(id, kind);
        if path.exists() { Ok(()) } else { write_whole(&path, &zstd::encode_all(content, 0)?) }
    }

    fn read(&self, id: &str, kind: &str) -> Result<Vec<u8>> {
        let path = self.file(id, kind);
        fs::File::open(&path).and_then(zstd::decode_all).with_context(|| format!("cannot read {}", path.display()))
    }
}
