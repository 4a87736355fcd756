//! What a source of profiles has to answer.

use std::sync::Arc;

use pgoc_ir::Body;
use pgoc_types::Method;

use crate::{Candidate, Context, IndirectSite};

/// It says what is likely, and nothing about what that earns.
pub(crate) trait Estimator: Sync {
    /// `body` is the root's own.
    fn temperature(&self, root: Method, body: &Body) -> Temperature;

    /// Gives a body's edges their probabilities, and its calls their weights. The body is that of the method at the start
    /// of the context's path, before any inlining.
    fn weigh_branches(&self, context: Context<'_>, body: &mut Body);

    /// How often this copy of a call runs in one run of the program.
    fn frequency(&self, site: IndirectSite<'_>) -> f64;

    /// By rank.
    fn targets(&self, site: IndirectSite<'_>) -> Arc<[Candidate]>;

    /// The clone that a direct call should go to, if it is not inlined.
    fn clone_for(&self, _callee: Method, _context: Context<'_>) -> Option<Method> {
        None
    }
}

/// What a profile says about a method that is to be compiled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Temperature {
    /// It is not expected to run, and is compiled for size.
    Cold,
    /// It runs too little to need weights.
    Ordinary,
    /// Its blocks get weights, and so do those of what is inlined into it.
    Warm { entries: f64 },
}
