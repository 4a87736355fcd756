//! From a difference between two builds down to its cause: assemblies, methods, what ran, decisions and instructions.

mod activity;
mod cells;
mod decisions;
mod listing;
pub(crate) mod sizes;
mod text;

pub use activity::ActivityDiff;
pub use cells::{CellPair, ProgramBuilds, find_cell, find_cells};
pub use decisions::{DecisionChange, Decisions};
pub use listing::listing_diff;
pub use sizes::{Bytes, MethodChange, SizeDiff};
pub use text::{describe_decisions, describe_sizes};
