//! The question that is put to a profile about an indirect call, and its answer.

use std::sync::Arc;

use pgoc_analysis::{Dispatch, Target};
use pgoc_contract::record::SiteOutcome;
use pgoc_types::{CallPoint, Method, MethodKind, Stub, Type};

/// Where one copy of a call instruction ends up.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The instruction, then the inlined calls that lead to it, innermost first.
    pub path: &'a [CallPoint],
    /// The method being compiled, which may be a clone.
    pub root: Method,
}

#[derive(Clone, Copy)]
pub struct IndirectSite<'a> {
    pub dispatch: Dispatch,
    pub context: Context<'a>,
    /// It lies on the way to a throw, or somewhere else that hardly ever runs.
    pub is_cold: bool,
    /// The receiver crossed a block boundary on the IL stack, which costs it its class in RyuJIT.
    pub has_spilled_receiver: bool,
    /// How many inlines of guessed calls it lies within.
    pub guard_depth: u32,
}

impl<'a> IndirectSite<'a> {
    /// A call in a method's own body.
    pub(crate) fn in_place(dispatch: Dispatch, point: &'a CallPoint, is_cold: bool) -> Self {
        let context = Context { path: std::slice::from_ref(point), root: point.method };
        Self { dispatch, context, is_cold, has_spilled_receiver: false, guard_depth: 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub target: Target,
    /// How often it is estimated, or was measured, to be called here. Among the candidates that signatures give, it is a
    /// power of how often the delegate or object is estimated to be made.
    pub frequency: f64,
    /// In percent.
    pub likelihood: f64,
}

#[derive(Clone, Debug)]
pub struct SiteProfile {
    /// By rank.
    pub candidates: Arc<[Candidate]>,
    /// Likeliest first, so those that are guarded are a prefix.
    pub guesses: Vec<Guess>,
    pub outcome: SiteOutcome,
}

/// A call instruction, and what is guessed there.
pub struct GuessedSite {
    pub method: Method,
    pub il_offset: u32,
    /// A slot, or an `Invoke`.
    pub callee: Method,
    /// How often it is estimated, or was measured, to run in one run of the program.
    pub frequency: f64,
    pub profile: SiteProfile,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    pub entry: Method,
    pub class: Option<Type>,
    /// In percent.
    pub likelihood: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Verdict {
    #[strum(to_string = "guarded")]
    Guarded,
    #[strum(to_string = "called with no test, since nothing else is possible")]
    Certain,
    #[strum(to_string = "dropped: below min_likelihood")]
    Unlikely,
    #[strum(to_string = "dropped: the guards together are below min_confidence")]
    Doubtful,
    #[strum(to_string = "dropped: past max_guards")]
    PastGuardLimit,
}

impl SiteProfile {
    /// The guesses that become direct calls.
    pub fn applied(&self) -> &[Guess] {
        &self.guesses[..self.guesses.partition_point(Guess::is_applied)]
    }
}

impl Guess {
    /// Whether it becomes a direct call.
    pub fn is_applied(&self) -> bool {
        matches!(self.verdict, Verdict::Guarded | Verdict::Certain)
    }

    pub fn target(&self) -> Target {
        Target { entry: self.entry, class: self.class }
    }
}

pub(crate) fn is_multicast(entry: Method) -> bool {
    matches!(entry.kind(), MethodKind::Stub(Stub::Multicast(_)))
}
