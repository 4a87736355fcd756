//! Which files a command may write over: only those that are empty, or are an earlier output of the same kind.
//!
//! A command cannot list all that it reads, such as a project's sources or a benchmark's data. So it does not ask whether
//! a file is precious, but whether it is one that this very option writes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// A longer file is judged by this much of it.
const MOST_BYTES_READ: u64 = 256 << 20;

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;

/// The file in which `pgoc rewrite` lists the rest of its folder, so that a later run can tell that it replaces nothing else.
pub const REWRITE_FILE_LIST: &str = "pgoc-rewrite.json";

/// Tells from a file's content whether it is one kind of output.
pub type Recognizer = fn(&[u8]) -> bool;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0} is the input")]
    Input(PathBuf),
    #[error("{0} is named for two outputs")]
    Repeated(PathBuf),
    #[error("cannot write {0}: it is a folder")]
    Folder(PathBuf),
    #[error("{0} exists, and is no earlier output of this kind; remove it, or choose another name")]
    Foreign(PathBuf),
    #[error("cannot write {0}")]
    Unreadable(PathBuf, #[source] io::Error),
}

/// Refuses outputs that would destroy an input, each other, or any file that is not theirs to replace.
pub fn ensure_safe<'a>(
    outputs: impl IntoIterator<Item = (&'a Path, Recognizer)>,
    inputs: &[impl AsRef<Path>],
) -> Result<(), Refusal> {
    let inputs: Vec<_> = inputs.iter().map(|input| Identity::of(input.as_ref())).collect();
    let mut taken = Vec::new();
    for (path, is_earlier_output) in outputs {
        let identity = Identity::of(path);
        if inputs.contains(&identity) {
            return Err(Refusal::Input(path.into()));
        }
        if taken.contains(&identity) {
            return Err(Refusal::Repeated(path.into()));
        }
        taken.push(identity);
        ensure_replaceable(path, is_earlier_output)?;
    }
    Ok(())
}

/// Where a write to `path` goes, as an absolute path with no links. Nothing needs to exist.
pub fn destination(path: &Path) -> PathBuf {
    resolve(path, MOST_LINKS)
}

/// For a recognizer whose output has no fixed start.
pub fn contains(content: &[u8], wanted: &str) -> bool {
    content.windows(wanted.len()).any(|window| window == wanted.as_bytes())
}

fn ensure_replaceable(path: &Path, is_earlier_output: Recognizer) -> Result<(), Refusal> {
    let target = resolve(path, MOST_LINKS);
    if target.is_dir() {
        return Err(Refusal::Folder(path.into()));
    }
    // A device or a pipe has no content to lose.
    if !target.is_file() {
        return Ok(());
    }
    let mut content = Vec::new();
    let read = File::open(&target).and_then(|file| file.take(MOST_BYTES_READ).read_to_end(&mut content));
    read.map_err(|cause| Refusal::Unreadable(path.into(), cause))?;
    let is_free = content.trim_ascii().is_empty() || is_earlier_output(&content);
    if is_free { Ok(()) } else { Err(Refusal::Foreign(path.into())) }
}

/// Equal for all the names of one file.
#[derive(PartialEq)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Absent(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Self {
        let target = resolve(path, MOST_LINKS);
        match target.metadata() {
            Ok(metadata) => Self::Existing { device: metadata.dev(), inode: metadata.ino() },
            Err(_) => Self::Absent(target),
        }
    }
}

/// Where a write to `path` goes, once its folders have been made. Unlike `canonicalize`, it needs nothing to exist.
fn resolve(path: &Path, links_left: u32) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        let next = resolved.join(part);
        resolved = match fs::read_link(&next) {
            Ok(target) if links_left > 0 => resolve(&resolved.join(target), links_left - 1),
            _ => next,
        };
    }
    resolved
}
