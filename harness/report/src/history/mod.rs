//! A history as text, as tables and as a page.

mod page;
mod plot;
mod report;

pub use report::HistoryReport;
