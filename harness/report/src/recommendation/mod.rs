//! Which cell to ship, and how sure that is. docs/reference/reports.md gives the rules.
//!
//! The sweep's pairs choose a *winner*. Fresh pairs then set it against the baseline, the runner-up and the defaults, and
//! those comparisons give the *verdict*.

mod advice;
mod axes;
mod comparison;
mod shortlist;
#[cfg(test)]
mod tests;
mod verdict;

pub use advice::{Advice, Confidence};
pub(crate) use axes::is_in_grid;
pub use shortlist::Shortlist;
pub(crate) use shortlist::is_reference;
