//! How pgoc tells another program that it does not support some code, as opposed to having failed.

use serde::{Deserialize, Serialize};

/// Why pgoc will not compile or run a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub reason: String,
}

impl Refusal {
    /// If this environment variable names a file, pgoc writes its refusal there as JSON. It is no option, so that
    /// every version of pgoc takes the same command line.
    pub const FILE_VARIABLE: &str = "PGOC_REFUSAL_FILE";

    /// What a compiled program writes to stderr before the reason for a trap. Stored binaries hold it, so it is fixed.
    pub const TRAP_MARKER: &str = "pgoc: the program reached unsupported code: ";

    /// The trap that ended a compiled program, if its stderr has one.
    pub fn of_trap(stderr: &str) -> Option<Self> {
        stderr.split_once(Self::TRAP_MARKER).map(|(_, reason)| Self { reason: reason.trim_end().into() })
    }
}
