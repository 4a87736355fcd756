//! One decision about inlining a call, with what the policy observed.

use std::fmt;

use pgoc_contract::names::InlinePath;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct InlineAttempt {
    pub inline_path: InlinePath,
    pub il_offset: u32,
    /// Where the call is written, if its assembly has a PDB.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// 1 for a call in the compiled method's own IL.
    pub depth: u32,
    pub callee: String,
    pub callee_hash: u32,
    /// Tells apart the attempts at one callee at one site. See [`pgoc_contract::names::copy_number`].
    pub copy: u32,
    pub inlined: bool,
    pub reason: String,
    pub il_bytes: u32,
    pub devirtualized: bool,
    pub guarded: bool,
    pub unboxed: bool,
    pub policy: Option<String>,
    /// The policy's attributes. It omits those that are zero or false.
    pub observations: Vec<(String, Observation)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    Flag(bool),
    Count(i64),
    Real(f64),
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Real(real) => real.fmt(f),
        }
    }
}

impl InlineAttempt {
    /// The inline path of the calls in its callee.
    pub fn path_within(&self) -> InlinePath {
        self.inline_path.enter(self.il_offset, self.callee_hash, self.copy)
    }
}
