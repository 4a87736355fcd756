//! Notices generics that expand without end, before they have multiplied beyond the time and memory at hand.
//!
//! A method that calls itself over one larger type soon passes the limit on nesting. One that does so over two doubles
//! at each level, and never gets that deep.

use itertools::Itertools;
use pgoc_types::{Method, Origin};

use crate::Reach;

/// A smaller program is left to the limit on nesting.
const LEAST_METHODS: usize = 20_000;
/// How often a method may appear among its own callers, each time over larger types.
const MAX_GROWTH: usize = 6;
/// Expansion that multiplies makes most of the newest methods, so a few of them are enough to look at.
const SAMPLE: usize = 500;

/// A generic method of the program's own that keeps calling itself over ever larger types.
pub fn endless_expansion(reach: &Reach) -> Option<Method> {
    if reach.methods().len() < LEAST_METHODS {
        return None;
    }
    let own = reach.methods().filter(|method| method.assembly().origin() == Origin::Program).collect_vec();
    own.into_iter().rev().take(SAMPLE).find(|&method| {
        let callers = reach.chain(method).into_iter().filter(|caller| caller.definition() == method.definition());
        let sizes = callers.map(|caller| caller.full_name().len());
        method.definition().is_some()
            && sizes.tuple_windows().filter(|(outer, inner)| outer < inner).count() > MAX_GROWTH
    })
}
