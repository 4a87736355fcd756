//! The layout of a results folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use pgoc_contract::record::{BuildRecord, SiteCount};
use tempfile::TempDir;

const JOURNAL: &str = "journal";
const BINARIES: &str = "binaries";
const BUILDS: &str = "builds";
const RECORD: &str = "json";
const COUNTS: &str = "counts";
const INLINE_XML: &str = "xml";

#[derive(Clone, Debug)]
pub struct ResultsFolder {
    root: PathBuf,
}

impl ResultsFolder {
    /// Takes a folder that is new or empty. Nothing that exists is ever written over.
    pub fn create(path: &Path) -> Result<Self> {
        let cannot_create = || format!("cannot create {}", path.display());
        fs::create_dir_all(path).with_context(cannot_create)?;
        let is_empty = fs::read_dir(path).with_context(cannot_create)?.next().is_none();
        ensure!(is_empty, "{} is not empty; remove it, or choose another folder with --out", path.display());
        // Of two sweeps that start together, only one gets past this.
        for part in [JOURNAL, BINARIES, BUILDS] {
            fs::create_dir(path.join(part)).with_context(cannot_create)?;
        }
        Ok(Self { root: std::path::absolute(path)? })
    }

    /// Takes a folder that a sweep has written.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(path.join(JOURNAL).is_dir(), "{} is no results folder; `pgolab sweep` makes one", path.display());
        Ok(Self { root: std::path::absolute(path)? })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn journal_file(&self, table: &str) -> PathBuf {
        self.root.join(JOURNAL).join(table).with_extension("csv")
    }

    pub(crate) fn binary(&self, id: &str) -> PathBuf {
        self.root.join(BINARIES).join(id)
    }

    /// A temporary folder, from which files can be moved into place whole.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        TempDir::with_prefix_in(".scratch-", &self.root).context("cannot make a scratch folder")
    }

    pub(crate) fn store_binary(&self, id: &str, scratch_file: &Path) -> Result<()> {
        fs::rename(scratch_file, self.binary(id)).context("cannot store a binary")
    }

    /// Stores a binary that is a folder of files. Those that are empty are left out.
    pub(crate) fn store_binary_files(&self, id: &str, files: &[(&str, &[u8])]) -> Result<()> {
        let scratch = self.scratch()?;
        let mut files = files.iter().filter(|(_, content)| !content.is_empty());
        files
            .try_for_each(|(name, content)| fs::write(scratch.path().join(name), content))
            .context("cannot store a binary")?;
        match self.store_binary(id, scratch.path()) {
            Err(_) if self.binary(id).is_dir() => Ok(()),
            stored => stored,
        }
    }

    /// Gives their id.
    pub(crate) fn store_counts(&self, counts: &[SiteCount]) -> Result<String> {
        let json = serde_json::to_vec(counts)?;
        let id = crate::short_hash([&json]);
        self.store_compressed(&id, COUNTS, &json).map(|()| id)
    }

    pub fn read_counts(&self, id: &str) -> Result<Vec<SiteCount>> {
        Ok(serde_json::from_slice(&self.read_compressed(id, COUNTS)?)?)
    }

    pub(crate) fn store_build(&self, id: &str, record: &[u8], inline_xml: &str) -> Result<()> {
        self.store_compressed(id, RECORD, record)?;
        self.store_compressed(id, INLINE_XML, inline_xml.as_bytes())
    }

    pub fn read_record(&self, build: &str) -> Result<BuildRecord> {
        Ok(serde_json::from_slice(&self.read_compressed(build, RECORD)?)?)
    }

    pub fn read_inline_xml(&self, build: &str) -> Result<String> {
        Ok(String::from_utf8(self.read_compressed(build, INLINE_XML)?)?)
    }

    fn build_file(&self, build: &str, kind: &str) -> PathBuf {
        self.root.join(BUILDS).join(format!("{build}.{kind}.zst"))
    }

    fn store_compressed(&self, build: &str, kind: &str, content: &[u8]) -> Result<()> {
        let path = self.build_file(build, kind);
        let written = match fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            file => file.and_then(|file| zstd::stream::copy_encode(content, file, zstd::DEFAULT_COMPRESSION_LEVEL)),
        };
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    fn read_compressed(&self, build: &str, kind: &str) -> Result<Vec<u8>> {
        let path = self.build_file(build, kind);
        fs::File::open(&path).and_then(zstd::decode_all).with_context(|| format!("cannot read {}", path.display()))
    }
}
