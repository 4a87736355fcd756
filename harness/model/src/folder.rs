//! The layout of a results folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::{BuildStore, files};

const JOURNAL: &str = "journal";

#[derive(Clone, Debug)]
pub struct ResultsFolder {
    pub store: BuildStore,
}

impl ResultsFolder {
    /// Names a folder, whatever it holds. [`Self::open`] takes one to read, and a [`crate::claim::Claim`] one to write.
    pub fn at(path: &Path) -> Result<Self> {
        Ok(Self { store: BuildStore::at(&std::path::absolute(path)?) })
    }

    pub fn root(&self) -> &Path {
        self.store.root()
    }

    /// Makes its parts, and clears away what a killed sweep left half done.
    pub(crate) fn make_ready(&self) -> Result<()> {
        files::remove_scratch(self.root());
        files::create_folder(&self.file(JOURNAL))?;
        self.store.make_ready()
    }

    /// Whether the sweep came to its end.
    pub fn is_finished(&self) -> bool {
        self.finished_mark().exists()
    }

    pub(crate) fn finished_mark(&self) -> PathBuf {
        self.file(JOURNAL).join("finished")
    }

    pub(crate) fn journal_tables(&self) -> Vec<String> {
        files::names_before(".csv", &self.file(JOURNAL))
    }

    /// The results of timing a sweep's winner afresh against its rivals.
    pub fn confirmation(&self) -> Self {
        Self { store: BuildStore::at(&self.file("confirmation")) }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn journal_file(&self, table: &str) -> PathBuf {
        self.file(JOURNAL).join(table).with_extension("csv")
    }
}

/// Files that take the place of a folder's own only once all of them are written.
pub struct Drafts {
    scratch: TempDir,
    destination: PathBuf,
}

impl Drafts {
    pub fn in_folder(path: &Path) -> Result<Self> {
        Ok(Self { scratch: files::scratch_in(path)?, destination: path.into() })
    }

    /// Where to write the file of this name.
    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn commit(self) -> Result<()> {
        files::entries(self.scratch.path())?.iter().try_for_each(|draft| {
            let path = self.destination.join(draft.file_name().expect("an entry has a name"));
            fs::rename(draft, &path).with_context(|| format!("cannot write {}", path.display()))
        })
    }
}
