//! What the inliner tells a policy about a call.

use pgoc_types::{Method, Type};

#[derive(Clone, Debug)]
pub struct CallSite {
    /// The method being compiled.
    pub root: Method,
    /// The method whose IL holds the call: the root, or something inlined into it.
    pub caller: Method,
    pub callee: Method,
    pub il_offset: u32,
    /// The root's own calls are at depth 1.
    pub depth: u32,
    /// One for each of the callee's arguments, `this` first.
    pub arguments: Vec<ArgumentFacts>,
    /// The callee is the root, or already on the path of inlines that leads here.
    pub is_recursive: bool,
    /// A backward branch spans the call, in the caller or around one of the inlines that lead here.
    pub is_in_loop: bool,
    pub is_rarely_run: bool,
    /// Its block ends in a throw.
    pub is_in_throw_block: bool,
    pub is_in_try: bool,
    pub is_in_catch: bool,
    pub is_in_filter: bool,
    /// What [`Policy::replays`](crate::Policy::replays) says.
    pub is_replayed: bool,
    /// How often the profile expects the call to run for each entry to the root. A synthesized profile speaks of
    /// few calls.
    pub profile_frequency: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ArgumentFacts {
    pub is_constant: bool,
    pub is_local_address: bool,
    /// A struct that is boxed at the site.
    pub is_boxed: bool,
    pub exact_class: Option<Type>,
}

impl ArgumentFacts {
    /// Whether it can take the place of each use of its parameter, with no temporary: a *constant argument*.
    pub(crate) fn is_invariant(&self) -> bool {
        self.is_constant || self.is_local_address
    }
}
