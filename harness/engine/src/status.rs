//! What can go wrong with one program, build or run, without ending the sweep.

use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::interrupt;

/// How a child tells of a full disk, which is no fault of what it was building or running.
const FULL_DISK: [&str; 2] = ["No space left on device", "Disk quota exceeded"];

/// How pgoc's runtime tells of a trap, and how pgoc tells that it refuses a program.
const TRAP: &str = "pgoc: the program reached unsupported code: ";
const REFUSAL: &str = "pgoc: cannot compile ";
const FOR_A_FEATURE: &str = "which pgoc does not support";

const USE_RYUJIT: &str = "The ryujit back end runs any .NET program: use --backend ryujit.";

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
    /// The benchmark's own failure: it gives no result on CoreCLR, or fails there when it is called many times.
    ReferenceFailed,
    /// No failure: CoreCLR's result changes from run to run, so binaries are timed without a check of theirs.
    Unchecked,
    /// It needs what the native back end lacks.
    Unsupported,
    BuildFailed,
    BuildTimeout,
    Crashed,
    Timeout,
    OutOfMemory,
    WrongOutput,
    /// Nothing is known to be wrong with this cell, but there is no baseline to time it against.
    BaselineFailed,
}

impl Status {
    /// Whether a benchmark with this status is timed and ranked.
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Ok | Self::Unchecked)
    }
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

    /// For a child that failed, and said this much about it.
    pub(crate) fn of_crash(ending: ExitStatus, stderr: &str) -> Self {
        if let Some((_, reason)) = stderr.split_once(TRAP) {
            return Self::unsupported(reason);
        }
        let crash = Self::new(Status::Crashed, format!("ended with {ending}\n{stderr}").trim_end());
        if stderr.contains(FOR_A_FEATURE) { crash.advising(USE_RYUJIT) } else { crash }
    }

    /// If it is pgoc's refusal of a program, the same as a benchmark's failure. The name of the driver is left out.
    pub(crate) fn as_refusal(&self) -> Option<Self> {
        Some(Self::unsupported(self.detail.split_once(REFUSAL)?.1.split_once(".dll: ")?.1))
    }

    pub(crate) fn unsupported(reason: &str) -> Self {
        Self::new(Status::Unsupported, reason.trim_end_matches(USE_RYUJIT).trim_end()).advising(USE_RYUJIT)
    }

    pub(crate) fn advising(self, advice: &str) -> Self {
        Self { detail: format!("{}\n{advice}", self.detail), ..self }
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
