//! The record of one build, which `pgoc build --record FILE` writes as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::decision::DecisionRecord;
use crate::names::InlinePath;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildRecord {
    /// Managed machine code, without padding, data or the runtime.
    pub code_bytes: u64,
    pub guards: u64,
    pub inlines: u64,
    pub methods: Vec<MethodRecord>,
    pub sites: Vec<SiteRecord>,
    pub traps: Vec<TrapRecord>,
    /// Listed only with `--decisions`, since they would be most of the record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<DecisionRecord>,
}

/// A method that has machine code in the binary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MethodRecord {
    pub method: String,
    pub assembly: String,
    pub il_bytes: u32,
    pub code_bytes: u32,
    pub guards: u32,
    pub inlines: u32,
    /// Whether a JIT compiled it again in a later tier, which shows that it is hot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_recompiled: bool,
}

/// An indirect call, in the compiled method that ended up holding it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteRecord {
    /// The compiled method.
    pub method: String,
    pub inline_path: InlinePath,
    /// The method whose IL holds the call: `method` itself, or the last inline on the path.
    pub source_method: String,
    pub il_offset: u32,
    /// Where the call is written, if the assembly of `source_method` has a PDB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub kind: SiteKind,
    /// The method that the IL names: a delegate's `Invoke`, or a virtual or interface method.
    pub callee: String,
    /// How many targets the analysis found.
    pub candidates: u32,
    pub outcome: SiteOutcome,
    /// What the profile asked for, likeliest first.
    pub guesses: Vec<GuessRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SiteKind {
    Delegate,
    Virtual,
    Interface,
}

/// What became of an indirect call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SiteOutcome {
    /// Its target was proved, so it needs no guard.
    Direct,
    Guarded,
    /// Every possible class has a direct call, so there is no fallback.
    Exact,
    /// The profile has nothing to say about this site.
    NoProfile,
    NoCandidates,
    TooManyCandidates,
    /// No guess reaches `min_likelihood`, or together they do not reach `min_confidence`.
    Unlikely,
    RarelyRun,
    /// It lies within `max_guard_depth` inlines of guessed calls.
    TooDeep,
    /// `gdv_unknown_class` is off, and the receiver has no static class.
    UnknownClass,
    /// RyuJIT was asked for guesses here, and cannot take any of them, or did not.
    NotApplied,
    /// `skip_decisions` names each of its guards.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuessRecord {
    pub target: String,
    /// The receiver's class, unless the call is through a delegate.
    #[serde(default)]
    pub class: Option<String>,
    /// In percent.
    pub likelihood: f64,
    /// Whether the guess was applied.
    pub guarded: bool,
    /// Why it has no guard, although it earned one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<SkipReason>,
}

/// Why a guess that earned a guard has none. All but the last are reasons of `pgoc rewrite`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SkipReason {
    /// It guesses a receiver's class, which .NET takes from a profile.
    ClassGuess,
    /// The call is in System.Private.CoreLib, which a program on CoreCLR cannot replace.
    CoreLibrary,
    /// The class library that will be used lacks the method that holds the call, or has another instruction there.
    CallDiffers,
    /// The call has a `tail.` or `constrained.` prefix.
    PrefixedCall,
    /// The class library that will be used lacks the target, or one of the types that its guard names.
    TargetMissing,
    /// The target is an instance method of a struct. Its delegates hold a stub that IL cannot name.
    StructTarget,
    /// A direct call might not do what the delegate does.
    NotCallable,
    /// The guard would have to name a function pointer type.
    FunctionPointer,
    /// Compiling the guard could run another assembly's module initializer early.
    ModuleInitializer,
    /// The knob `skip_decisions` names it.
    SkipDecisions,
}

/// Library code that is reachable but unsupported. If it runs, the program names it and exits with 2.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrapRecord {
    pub method: String,
    pub reason: String,
}

/// What `pgoc count` saw at one indirect call site, in one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteCount {
    /// These three are as in the site's [`SiteRecord`].
    pub method: String,
    pub inline_path: InlinePath,
    pub il_offset: u32,
    pub executions: u64,
    /// The executions that made an indirect call.
    pub misses: u64,
    /// For each guard, how many executions had its target.
    pub guard_hits: Vec<u64>,
}

/// What `pgoc count --calls` saw of the direct calls and the methods, in one run. It lists only those that ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DirectCounts {
    /// How often each compiled method was entered, by its name.
    pub methods: BTreeMap<String, u64>,
    pub calls: Vec<DirectCall>,
}

/// A direct call that was not inlined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DirectCall {
    /// These six are as in a [`SiteRecord`].
    pub method: String,
    pub inline_path: InlinePath,
    pub source_method: String,
    pub il_offset: u32,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub callee: String,
    pub executions: u64,
}

/// What happened in a run under `mode=interp` or `mode=tiered`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TieringRecord {
    pub methods_interpreted: u64,
    /// Those that were queued, whether or not their code was ever used.
    pub methods_promoted: u64,
    /// Counting each version of a method, and each entry to a loop.
    pub versions_compiled: u64,
    /// Frames that moved to compiled code in the middle of a loop.
    pub loops_entered: u64,
    pub sites_patched: u64,
    pub bytes_compiled: u64,
    pub guards: u64,
    pub inlines: u64,
    pub compile_us: u64,
    /// From the program's first instruction to its exit, without the scan before it.
    #[serde(default)]
    pub run_us: u64,
    /// The machine code of the interpreter itself, which has only the instructions that the program used.
    #[serde(default)]
    pub interpreter_bytes: u64,
    /// Each version that was compiled.
    #[serde(default)]
    pub versions: Vec<MethodRecord>,
}

/// One entry of the plan that `pgoc batch` follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchJob {
    /// As `KNOB=VALUE`.
    pub settings: Vec<String>,
    /// Where its files go.
    pub folder: PathBuf,
    /// Without these, it builds. With them, it counts a run with each list of arguments.
    #[serde(default)]
    pub runs: Option<Vec<Vec<String>>>,
}

impl BatchJob {
    pub const BINARY: &str = "binary";
    pub const RECORD: &str = "record.json";
    pub const INLINE_XML: &str = "inlines.xml";
    pub const COUNTS: &str = "counts.json";
    pub const CALLS: &str = "calls.json";
    /// Written last: the milliseconds that the job would have taken on its own.
    pub const DONE: &str = "compile_ms";
}

/// What `pgoc check-likelihoods` found in the table of `profile=external`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableCheck {
    /// A hash of the file, or of what the command printed.
    pub hash: String,
    pub rows: usize,
    /// The lines of the rows that match nothing in the program, in order.
    pub unmatched_lines: Vec<u64>,
}
