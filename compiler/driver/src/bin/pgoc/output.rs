//! Output files, which appear whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pgoc_contract::outputs::{Recognizer, contains};
use tempfile::NamedTempFile;

pub const EXECUTABLE: u32 = 0o777;
pub const TEXT: u32 = 0o666;

// How each kind of output is known, so that another may replace it.
pub const BINARY: Recognizer = pgoc_layout::is_relinkable;
pub const INLINE_XML: Recognizer = |xml| xml.starts_with(b"<?xml version=\"1.0\"?>\n<InlineForest>");
pub const IR: Recognizer = |text| text.starts_with(b"; ") && contains(text, "\nblock0(");
pub const PROFILE: Recognizer = |profile| {
    profile.starts_with(b"*** START PGO Data")
        || (profile.starts_with(b"MZ") && contains(profile, "AssemblyDictionary"))
};
pub const CALLS: Recognizer = |json| json.strip_prefix(b"[").unwrap_or(json).starts_with(br#"{"methods":{"#);
/// Of a build or of a run with tiers; or a list of sites, which may be empty.
pub const RECORD: Recognizer = |json| {
    json.starts_with(br#"{"code_bytes":"#)
        || json.starts_with(br#"{"methods_interpreted":"#)
        || (json.starts_with(b"[") && contains(json, r#","inline_path":"#))
        || json.iter().all(|byte| b"[],".contains(byte))
};

/// A file that is written beside its destination, and vanishes unless it is committed.
pub struct Output {
    destination: PathBuf,
    draft: NamedTempFile,
}

impl Output {
    pub fn create(destination: &Path, mode: u32) -> Result<Self> {
        let context = || format!("cannot write {}", destination.display());
        ensure!(!destination.is_dir(), "{}: it is a folder", context());
        // A device or a pipe is written in place, so its draft can be anywhere.
        let folder = match destination.parent() {
            Some(folder) if !is_special(destination) => Path::new(".").join(folder),
            _ => std::env::temp_dir(),
        };
        fs::create_dir_all(&folder).with_context(context)?;
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
        Ok(Self { destination: destination.into(), draft: draft.with_context(context)? })
    }

    pub fn write(&mut self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut writer = BufWriter::with_capacity(1 << 20, self.draft.as_file_mut());
        let written = contents(&mut writer).and_then(|()| writer.flush());
        written.with_context(|| format!("cannot write {}", self.destination.display()))
    }

    pub fn commit(self) -> Result<()> {
        let Self { destination, draft } = self;
        let committed = if is_special(&destination) {
            fs::read(draft.path()).and_then(|bytes| fs::write(&destination, bytes))
        } else {
            draft.persist(&destination).map(drop).map_err(io::Error::from)
        };
        committed.with_context(|| format!("cannot write {}", destination.display()))
    }
}

/// Whether renaming over it would destroy something other than old contents.
fn is_special(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file())
}

pub fn write_whole(path: &Path, mode: u32, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut output = Output::create(path, mode)?;
    output.write(contents)?;
    output.commit()
}
