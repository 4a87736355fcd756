//! Turns what a sweep left in its results folder into tables. docs/reference/tables.md describes every column.
//!
//! This crate reads nothing but that folder, and knows nothing of how to run anything.

pub mod agreement;
mod cells;
mod counts;
mod decisions;
pub mod diff;
pub mod directions;
mod export;
pub mod format;
pub mod gate;
mod inlines;
mod medians;
mod page;
mod publish;
mod rankings;
mod recommendation;
mod report;
mod samples;
mod summary;
mod table;
pub mod tuning;
pub mod versus;

pub use cells::{CellRow, CellStatus, Standing};
pub use inlines::DumpTable;
pub use publish::PAGE;
pub use rankings::Rankings;
pub use recommendation::{Confidence, Recommendation};
pub use report::Report;
pub use summary::SummaryRow;
pub use table::Formats;
