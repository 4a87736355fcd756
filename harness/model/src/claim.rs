//! Decides whether a sweep may write to a folder: only if it is empty, or holds an earlier run of the very same sweep.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use crate::manifest::Manifest;
use crate::shard::Extent;
use crate::{ResultsFolder, files};

/// A results folder that is one sweep's alone, for as long as this lives.
pub struct Claim {
    pub folder: ResultsFolder,
    /// Whether an earlier run began it.
    pub is_resumed: bool,
    _lock: File,
}

/// Why a folder cannot be had. It has been left as it was.
#[derive(Debug, thiserror::Error)]
pub enum Occupied {
    #[error("is not empty")]
    NotEmpty,
    #[error("holds another sweep's results: the experiment, its programs, the compiler or the SDK differ")]
    OtherSweep,
    #[error("holds this sweep, {0}")]
    OtherExtent(Extent),
    #[error("holds the results of another run of this sweep")]
    OtherRun,
    #[error("holds another search's results: the experiment, its programs, the compiler or the SDK differ")]
    OtherSearch,
    #[error("is in use by a sweep that is still running")]
    InUse,
}

impl Claim {
    /// Whether a folder holds something other than results, which can be told before the corpus is compiled.
    pub fn is_plainly_occupied(path: &Path) -> Result<bool> {
        let folder = ResultsFolder::at(path)?;
        Ok(path.exists() && !Manifest::exists(&folder) && !files::entries(path)?.is_empty())
    }

    pub fn take(path: &Path, manifest: &Manifest) -> Result<Result<Self, Occupied>> {
        let Some(lock) = files::lock_folder(path)? else { return Ok(Err(Occupied::InUse)) };
        let folder = ResultsFolder::at(path)?;
        let is_resumed = Manifest::exists(&folder);
        if is_resumed {
            match Manifest::read(&folder).ok().filter(|earlier| earlier.identity == manifest.identity) {
                None => return Ok(Err(Occupied::OtherSweep)),
                Some(Manifest { extent, .. }) if extent != manifest.extent => {
                    return Ok(Err(Occupied::OtherExtent(extent)));
                }
                Some(_) => {}
            }
        } else if Self::is_plainly_occupied(path)? {
            return Ok(Err(Occupied::NotEmpty));
        } else {
            // It comes first, so that a sweep killed at any moment leaves a folder that is empty or known for its own.
            manifest.write(&folder)?;
        }
        folder.make_ready()?;
        Ok(Ok(Self { folder, is_resumed, _lock: lock }))
    }
}
