//! What a program can learn from a path, in a form that can be stored and compared later.

use std::fs::{self, File};
use std::path::Path;

use itertools::Itertools;
use pgolab_host::file_trace::Use;
use pgolab_model::short_hash;
use serde::{Deserialize, Serialize};

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    /// There is nothing there, or nothing that stays the same when read, such as a pipe.
    Absent,
    /// A folder that was not listed.
    Folder,
    /// A hash of the names in a folder.
    Listing(String),
    /// A file's hash, or its length if it was not opened.
    File(String),
}

impl Content {
    pub fn of(path: &Path, how: Use) -> Self {
        match (fs::metadata(path), how) {
            (Ok(file), Use::Examined) if file.is_file() => Self::File(file.len().to_string()),
            (Ok(file), Use::Opened) if file.is_file() => {
                let hash = File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
                hash.map_or(Self::Absent, |hash| Self::File(hash.to_string()))
            }
            (Ok(folder), Use::Examined) if folder.is_dir() => Self::Folder,
            (Ok(folder), Use::Opened) if folder.is_dir() => {
                let names = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.file_name());
                Self::Listing(short_hash(names.map(|name| name.into_encoded_bytes()).sorted()))
            }
            _ => Self::Absent,
        }
    }
}
