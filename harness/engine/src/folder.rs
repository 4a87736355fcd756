//! The layout of a results folder.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pgoc_contract::record::{BuildRecord, SiteCount};
use tempfile::{NamedTempFile, TempDir};

use crate::completeness;
use crate::manifest::{Extent, Manifest};

/// Starts the name of whatever is not yet whole.
pub(crate) const SCRATCH: &str = ".scratch-";

const FINISHED: &str = "finished";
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
    /// For builds that are not kept, in a temporary folder. A sweep gets its folder by a [`Claim`](crate::Claim).
    pub fn create(path: &Path) -> Result<Self> {
        let folder = Self::at(path)?;
        folder.make_ready().map(|()| folder)
    }

    /// Takes a folder that a sweep has written.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Self::at(path)?;
        ensure!(Manifest::exists(&folder), "{} is no results folder; `pgolab sweep` makes one", path.display());
        let Manifest { identity, extent, .. } = Manifest::read(&folder)?;
        if let Extent::Shard { shard, .. } = extent {
            ensure!(shard.count == 1, "{} is only {shard}; `pgolab merge` joins it to the others", path.display());
        }
        let is_whole = folder.is_finished() || identity.is_none();
        ensure!(is_whole, "the sweep in {} has not finished; the same command resumes it", path.display());
        folder.ensure_undamaged().map(|()| folder)
    }

    pub(crate) fn at(path: &Path) -> Result<Self> {
        Ok(Self { root: std::path::absolute(path)? })
    }

    /// Makes its parts, and clears away what a killed sweep left half done.
    pub(crate) fn make_ready(&self) -> Result<()> {
        for part in [JOURNAL, BINARIES, BUILDS].map(|part| self.root.join(part)) {
            fs::create_dir_all(&part).with_context(|| format!("cannot create {}", part.display()))?;
        }
        for path in
            [entries(&self.root)?, entries(&self.root.join(BUILDS))?].concat().iter().filter(|it| is_scratch(it))
        {
            fs::remove_dir_all(path).or_else(|_| fs::remove_file(path)).ok();
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> Result<bool> {
        Ok(entries(&self.root)?.iter().all(|path| is_scratch(path)))
    }

    /// Whether the sweep came to its end.
    pub fn is_finished(&self) -> bool {
        self.root.join(JOURNAL).join(FINISHED).exists()
    }

    pub(crate) fn mark_finished(&self) -> Result<()> {
        write_whole(&self.root.join(JOURNAL).join(FINISHED), completeness::mark(self)?.as_bytes())
    }

    /// Refuses a finished sweep whose journal has lost rows. An unfinished one makes up for them when it is resumed.
    pub fn ensure_undamaged(&self) -> Result<()> {
        if !self.is_finished() {
            return Ok(());
        }
        let outcome = completeness::check(self, &self.root.join(JOURNAL).join(FINISHED));
        outcome.with_context(|| format!("the results in {} are damaged, and are left as they are", self.root.display()))
    }

    pub(crate) fn journal_tables(&self) -> Result<Vec<String>> {
        Ok(names_before(".csv", &entries(&self.root.join(JOURNAL))?))
    }

    /// Their ids.
    pub(crate) fn stored_counts(&self) -> Vec<String> {
        names_before(&format!(".{COUNTS}.zst"), &entries(&self.root.join(BUILDS)).unwrap_or_default())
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
        TempDir::with_prefix_in(SCRATCH, &self.root).with_context(|| format!("cannot write in {}", self.root.display()))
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

    /// Adds the binaries, builds and counts that only `other` has. Equal names mean equal content.
    pub(crate) fn take_stored_from(&self, other: &Self) -> Result<()> {
        let scratch = self.scratch()?;
        let draft = scratch.path().join("draft");
        // An archive may have left out a folder that was empty.
        for part in [BINARIES, BUILDS].into_iter().filter(|part| other.root.join(part).exists()) {
            for from in entries(&other.root.join(part))?.iter().filter(|path| !is_scratch(path)) {
                let to = self.root.join(part).join(from.file_name().expect("an entry has a name"));
                if !to.exists() {
                    let copied = link_or_copy(from, &draft).and_then(|()| fs::rename(&draft, to));
                    copied.with_context(|| format!("cannot copy {}", from.display()))?;
                }
            }
        }
        Ok(())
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

    pub(crate) fn has_build(&self, build: &str, binary: &str) -> bool {
        [self.build_file(build, RECORD), self.build_file(build, INLINE_XML), self.binary(binary)]
            .iter()
            .all(|it| it.exists())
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
        if path.exists() {
            Ok(())
        } else {
            write_whole(&path, &zstd::encode_all(content, zstd::DEFAULT_COMPRESSION_LEVEL)?)
        }
    }

    fn read_compressed(&self, build: &str, kind: &str) -> Result<Vec<u8>> {
        let path = self.build_file(build, kind);
        fs::File::open(&path).and_then(zstd::decode_all).with_context(|| format!("cannot read {}", path.display()))
    }
}

/// Files that take the place of a folder's own only once all of them are written.
pub struct Drafts {
    /// Where to write them.
    pub folder: ResultsFolder,
    destination: ResultsFolder,
    _scratch: TempDir,
}

impl Drafts {
    pub fn in_folder(path: &Path) -> Result<Self> {
        let destination = ResultsFolder::at(path)?;
        let scratch = destination.scratch()?;
        Ok(Self { folder: ResultsFolder::at(scratch.path())?, destination, _scratch: scratch })
    }

    pub fn commit(self) -> Result<()> {
        entries(&self.folder.root)?.iter().try_for_each(|draft| {
            let path = self.destination.root.join(draft.file_name().expect("an entry has a name"));
            fs::rename(draft, &path).with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

/// The file is never seen with only part of its content.
pub(crate) fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = draft_in(path.parent().expect("a file is in a folder"))?;
        file.as_file_mut().write_all(content)?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A file that vanishes unless it is given its real name.
pub(crate) fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(SCRATCH).permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Stored files never change, so within one file system two folders can share them.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir(to)?;
        fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|it| link_or_copy(&it.path(), &to.join(it.file_name()))))
    } else {
        fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(entries.flatten().map(|entry| entry.path()).collect())
}

/// The names that end in `suffix`, without it.
fn names_before(suffix: &str, paths: &[PathBuf]) -> Vec<String> {
    paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(suffix)?.into())).collect()
}

fn is_scratch(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH))
}
