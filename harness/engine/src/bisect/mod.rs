//! Bisection: which decisions of the compiler account for the difference between two cells? docs/reference/bisect.md gives the rules.
//!
//! A *suspect* is a decision that one cell takes and the other does not. A *trial* is a build of that cell with some
//! suspects skipped. The *culprits* are the fewest suspects whose trial closes the gap to the other cell.

mod answer;
mod gauge;
mod run;
mod search;
mod share;
mod suspects;
mod trials;

pub use answer::{Answer, Culprit, Difference, Finding};
pub use run::bisect;
pub use search::MOST_CULPRITS;
pub use share::Share;
