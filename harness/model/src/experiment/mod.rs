//! Experiment files: which programs to build, in which cells, and how to time them.

mod axis;
mod cell;
mod corpus;
mod file;
mod grid;
mod groups;
mod measurement;
mod range;
mod resolved;
mod scope;
mod space;
#[cfg(test)]
mod tests;
mod toolchain;
mod tuning;

pub use cell::{Assignments, Cell, SKIP_DECISIONS, Settings, TOOLCHAIN};
pub use corpus::{CorpusFile, is_program};
pub use groups::{Groups, Member};
pub use measurement::{MAX_PAIRS, Measurement};
pub use resolved::Experiment;
pub use space::Values;
pub use toolchain::Toolchain;
pub use tuning::{KnobSource, Tuning, parse_budget, parse_sampler, parse_trials};
