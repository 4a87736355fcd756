//! Experiments, and the results folders that they leave. docs/glossary.md defines the terms.
//!
//! This crate reads and writes files, and starts no process.

pub mod claim;
mod completeness;
pub mod experiment;
pub mod families;
pub mod files;
pub mod filter;
mod folder;
pub mod gate;
mod inline_attempt;
pub mod inline_dump;
mod inline_xml;
pub mod inlines;
pub mod interrupt;
pub mod journal;
pub mod manifest;
pub mod merge;
pub mod method_key;
pub mod observations;
pub mod pairs;
mod progress;
pub mod rows;
pub mod search;
pub mod shard;
mod status;
mod store;
mod text;

pub use files::read_text;
pub use folder::{Drafts, ResultsFolder};
pub use progress::{Progress, Silent};
pub use status::{Attempt, Failure, Status};
pub use store::{BuildStore, Listings};
pub use text::{nearest, short_hash};
