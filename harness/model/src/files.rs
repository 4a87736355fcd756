//! Reading files, and writing them so that none is ever seen half done.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};

/// Starts the name of whatever is not yet whole.
const SCRATCH: &str = ".scratch-";

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a file that a person wrote. A byte-order mark selects its encoding, which is otherwise UTF-8.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.into_owned())
}

/// Writes a file that is never seen with only part of its content.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = draft_in(path.parent().expect("a file is in a folder"))?;
        file.as_file_mut().write_all(content)?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Has `make` write a file or a folder at a scratch path, and gives that its real name, unless there is one already.
pub fn add_if_new(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let parent = path.parent().expect("a file is in a folder");
    let scratch = create_folder(parent).and_then(|()| scratch_in(parent))?;
    let draft = scratch.path().join("draft");
    make(&draft)?;
    match fs::rename(&draft, path) {
        // Another thread made the same folder meanwhile.
        Err(_) if path.is_dir() => Ok(()),
        renamed => renamed.with_context(|| format!("cannot write {}", path.display())),
    }
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    write_whole(path, (serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

/// A file that vanishes unless it is given its real name.
pub(crate) fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(SCRATCH).permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// A temporary folder, from which files can be moved into `folder` whole.
pub fn scratch_in(folder: &Path) -> Result<TempDir> {
    TempDir::with_prefix_in(SCRATCH, folder).with_context(|| format!("cannot write in {}", folder.display()))
}

/// A temporary folder in the system's place for them.
pub fn scratch() -> Result<TempDir> {
    TempDir::with_prefix("pgolab-").context("cannot make a scratch folder")
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Creates a folder if need be, and locks it. Gives nothing if another process has the lock.
pub(crate) fn lock_folder(path: &Path) -> Result<Option<File>> {
    create_folder(path)?;
    let lock = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    // Some network file systems cannot lock a folder, which is no reason to refuse it.
    Ok((!matches!(lock.try_lock(), Err(TryLockError::WouldBlock))).then_some(lock))
}

/// What a folder holds, without what is half done.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(entries.flatten().filter(|entry| !is_scratch(entry)).map(|entry| entry.path()).collect())
}

/// The names in a folder that end in `suffix`, without it.
pub(crate) fn names_before(suffix: &str, folder: &Path) -> Vec<String> {
    let paths = entries(folder).unwrap_or_default();
    paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(suffix)?.into())).collect()
}

/// Removes what a killed process left half done.
pub(crate) fn remove_scratch(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_scratch) {
        fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path())).ok();
    }
}

fn is_scratch(entry: &fs::DirEntry) -> bool {
    entry.file_name().to_string_lossy().starts_with(SCRATCH)
}

pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to).map(drop)
}

/// Applies `copy` to a file, or to each file below a folder.
pub fn copy_tree(from: &Path, to: &Path, copy: fn(&Path, &Path) -> io::Result<()>) -> Result<()> {
    if !from.is_dir() {
        return copy(from, to).with_context(|| format!("cannot copy {}", from.display()));
    }
    create_folder(to)?;
    let copy_entry = |path: &PathBuf| copy_tree(path, &to.join(path.file_name().expect("an entry has a name")), copy);
    entries(from)?.iter().try_for_each(copy_entry)
}
