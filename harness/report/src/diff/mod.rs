//! From a difference in code size down to its cause: assemblies, methods, decisions and instructions.

mod cells;
mod decisions;
mod listing;
pub(crate) mod sizes;
mod text;

pub use cells::{CellPair, ProgramBuilds, find_cell};
pub use decisions::{DecisionChange, Decisions};
pub use listing::listing_diff;
pub use sizes::{Bytes, MethodChange, SizeDiff};
pub use text::{describe_decisions, describe_sizes};
