//! What a policy says about a call, and why.

use crate::Observations;

/// The observation that decided an attempt. It displays as in RyuJIT's inline XML.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Reason {
    // Inlined.
    #[strum(to_string = "aggressive inline attribute")]
    Forced,
    #[strum(to_string = "below ALWAYS_INLINE size")]
    BelowAlwaysInlineSize,
    #[strum(to_string = "profitable inline")]
    Profitable,
    #[strum(to_string = "random accept")]
    RandomAccept,
    #[strum(to_string = "accepted by log replay")]
    ReplayAccept,

    // Not possible.
    #[strum(to_string = "virtual")]
    Virtual,
    #[strum(to_string = "target not direct")]
    TargetNotDirect,
    #[strum(to_string = "has no body")]
    HasNoBody,
    #[strum(to_string = "compilation error")]
    CompilationError,
    #[strum(to_string = "noinline per IL/cached result")]
    MarkedNoInlining,
    #[strum(to_string = "is synchronized")]
    Synchronized,
    #[strum(to_string = "has exception handling")]
    HasExceptionHandling,
    #[strum(to_string = "has localloc")]
    HasLocalloc,
    #[strum(to_string = "explicit tail prefix in callee")]
    HasTailCall,
    #[strum(to_string = "unsupported opcode")]
    UnsupportedOpcode,
    #[strum(to_string = "recursive")]
    Recursive,
    #[strum(to_string = "within catch region")]
    WithinCatch,
    #[strum(to_string = "within filter region")]
    WithinFilter,

    // Not worth it.
    #[strum(to_string = "too many il bytes")]
    TooManyIlBytes,
    #[strum(to_string = "too many basic blocks")]
    TooManyBlocks,
    #[strum(to_string = "maxstack too big")]
    MaxStackTooBig,
    #[strum(to_string = "too many arguments")]
    TooManyArguments,
    #[strum(to_string = "too many locals")]
    TooManyLocals,
    #[strum(to_string = "too deep")]
    TooDeep,
    #[strum(to_string = "does not return")]
    DoesNotReturn,
    #[strum(to_string = "unprofitable inline")]
    Unprofitable,
    #[strum(to_string = "inline exceeds budget")]
    OverBudget,
    #[strum(to_string = "rarely called, has gc struct")]
    RareGcStruct,
    #[strum(to_string = "random reject")]
    RandomReject,
    #[strum(to_string = "rejected by log replay")]
    ReplayReject,
    #[strum(to_string = "inlining disabled")]
    Disabled,
    #[strum(to_string = "skipped by skip_decisions")]
    Skipped,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub reason: Reason,
    /// What had been observed by the time of the decision.
    pub observations: Observations,
}

impl Judgement {
    /// For a call that the inliner turns down without asking the policy.
    pub fn refused(reason: Reason) -> Self {
        Self { reason, observations: Observations::default() }
    }

    pub fn is_accepted(&self) -> bool {
        use Reason::*;
        matches!(self.reason, Forced | BelowAlwaysInlineSize | Profitable | RandomAccept | ReplayAccept)
    }

    /// Whether it was accepted because the callee is marked `AggressiveInlining`.
    pub fn is_forced(&self) -> bool {
        self.reason == Reason::Forced
    }

    /// Says how many bytes of the callee's IL were left to import once branches had folded. The budget is charged
    /// for these, or for the whole body if this is never called.
    pub fn note_imported_size(&mut self, il_bytes: u32) {
        self.observations.imported_size = Some(il_bytes);
    }
}
