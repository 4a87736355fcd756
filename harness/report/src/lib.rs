//! Turns what a sweep left in its results folder into tables. docs/reference/tables.md describes every column.
//!
//! This crate reads nothing but that folder, and knows nothing of how to run anything.

pub mod agreement;
mod cells;
mod context;
mod counts;
mod decisions;
pub mod diff;
pub mod directions;
mod export;
pub mod format;
pub mod gate;
pub mod history;
pub mod hotspots;
mod inlines;
mod markdown;
mod markup;
mod means;
mod medians;
mod page;
mod publish;
mod rankings;
mod recommendation;
mod refusals;
mod report;
mod samples;
mod scale;
mod summary;
mod table;
mod templates;
mod text_table;
pub mod tuning;
pub mod versus;
mod view;

pub use cells::{CellRow, CellStatus, Means, Standing};
pub use inlines::DumpTable;
pub use markdown::MARKDOWN_START;
pub use publish::PAGE;
pub use rankings::Rankings;
pub use recommendation::{Advice, Confidence, Shortlist};
pub use report::Report;
pub use summary::SummaryRow;
pub use table::Formats;
pub use text_table::TextTable;
