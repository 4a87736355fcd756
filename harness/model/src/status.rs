//! What can go wrong with one program, build or run, without ending the sweep.

use std::process::ExitStatus;

use pgoc_contract::refusal::Refusal;
use serde::{Deserialize, Serialize};

use crate::interrupt;

/// How a child tells of a full disk, which is no fault of what it was building or running.
const FULL_DISK: [&str; 2] = ["No space left on device", "Disk quota exceeded"];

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
    /// A stored baseline does not have it.
    Missing,
    /// Nothing is known to be wrong with this cell, but there is no baseline to time it against.
    BaselineFailed,
}

impl Status {
    /// Whether a benchmark with this status is timed and ranked.
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Ok | Self::Unchecked)
    }
}

/// What came of one program, build or run. Its failure is a result, and the sweep goes on.
pub type Attempt<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{status}: {detail}")]
pub struct Failure {
    pub status: Status,
    pub detail: String,
    /// Present if a build failed only because pgoc does not support the program.
    refusal: Option<Refusal>,
}

impl Failure {
    pub fn new(status: Status, detail: impl Into<String>) -> Self {
        const MAX_BYTES: usize = 2000;
        let mut detail = detail.into();
        detail.truncate(detail.floor_char_boundary(MAX_BYTES));
        Self { status, detail, refusal: None }
    }

    /// The failure of a child that ended so, and wrote this to stderr.
    pub fn of_crash(ending: ExitStatus, stderr: &str) -> Self {
        match Refusal::of_trap(stderr) {
            Some(trap) => Self::unsupported(&trap.reason),
            None => Self::new(Status::Crashed, format!("ended with {ending}\n{stderr}").trim_end()),
        }
    }

    pub fn invalid_source(detail: String) -> Self {
        Self::new(Status::InvalidSource, detail)
    }

    pub fn because_of(self, refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..self.advising(USE_RYUJIT) }
    }

    /// The failure of a benchmark that has it, if it is a want of support in pgoc.
    pub fn as_unsupported(&self) -> Option<Self> {
        let refused = self.refusal.as_ref().map(|refusal| Self::unsupported(&refusal.reason));
        refused.or_else(|| (self.status == Status::Unsupported).then(|| self.clone()))
    }

    pub fn unsupported(reason: &str) -> Self {
        Self::new(Status::Unsupported, reason).advising(USE_RYUJIT)
    }

    pub fn advising(self, advice: &str) -> Self {
        Self { detail: format!("{}\n{advice}", self.detail), ..self }
    }

    /// Separates a subject's failure, which is a result, from an error that must end the sweep, such as a full disk.
    pub fn contain<T>(result: anyhow::Result<T>) -> anyhow::Result<Attempt<T>> {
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

    /// The same failure, as that of a build.
    pub fn in_build(self) -> Self {
        Self { status: if self.status == Status::Timeout { Status::BuildTimeout } else { Status::BuildFailed }, ..self }
    }
}
