//! What can go wrong with one program, build or run, without ending the sweep.

use serde::{Deserialize, Serialize};

use crate::interrupt;

/// How a child tells of a full disk, which is no fault of what it was building or running.
const FULL_DISK: [&str; 2] = ["No space left on device", "Disk quota exceeded"];

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    #[default]
    Ok,
    /// The C# does not compile, or its benchmarks are not well formed.
    InvalidSource,
    /// CoreCLR gave no result to check against, or not the same one twice.
    ReferenceFailed,
    BuildFailed,
    BuildTimeout,
    Crashed,
    Timeout,
    OutOfMemory,
    WrongOutput,
    /// Nothing is known to be wrong with this cell, but there is no baseline to time it against.
    BaselineFailed,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{status}: {detail}")]
pub struct Failure {
    pub status: Status,
    pub detail: String,
}

impl Failure {
    pub fn new(status: Status, detail: impl Into<String>) -> Self {
        const MAX_BYTES: usize = 2000;
        let mut detail = detail.into();
        detail.truncate(detail.floor_char_boundary(MAX_BYTES));
        Self { status, detail }
    }

    /// Separates a subject's failure, which is a result, from an error that must end the sweep, such as a full disk.
    pub(crate) fn contain<T>(result: anyhow::Result<T>) -> anyhow::Result<Result<T, Self>> {
        // Ctrl-C also reaches Roslyn, whose death is then no fault of the program's.
        interrupt::check()?;
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(error) => match error.downcast::<Self>()? {
                failure if FULL_DISK.iter().any(|words| failure.detail.contains(words)) => {
                    anyhow::bail!("the disk is full: {}", failure.detail)
                }
                failure => Ok(Err(failure)),
            },
        }
    }

    /// If `error` is a failure, changes its status to say at what stage it came.
    pub(crate) fn restate(mut error: anyhow::Error, status: impl FnOnce(Status) -> Status) -> anyhow::Error {
        if let Some(failure) = error.downcast_mut::<Self>() {
            failure.status = status(failure.status);
        }
        error
    }
}
