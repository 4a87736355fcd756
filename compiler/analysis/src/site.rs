//! The question that is put to a profile about an indirect call, and its answer.

use std::sync::Arc;

use pgoc_contract::record::SiteOutcome;
use pgoc_types::{Method, Type};

/// A call instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallPoint {
    pub method: Method,
    pub il_offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// Names the `Invoke` method.
    Delegate(Method),
    /// Names the slot, and a type that the receiver is known to have.
    Virtual(Method, Type),
}

impl Dispatch {
    pub fn callee(self) -> Method {
        let (Self::Delegate(callee) | Self::Virtual(callee, _)) = self;
        callee
    }
}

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
}

/// What an indirect call can turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The entry point, which takes the receiver or the delegate's target first.
    pub entry: Method,
    /// The receiver's class. `None` for a delegate, whose guard compares entry points.
    pub class: Option<Type>,
}

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub target: Target,
    /// How often the delegate or object is estimated to be made. When measured, how often it was called here.
    pub frequency: f64,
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
