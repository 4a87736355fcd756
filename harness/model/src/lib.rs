//! Experiments, and the results folders that they leave. docs/reference/glossary.md defines the terms.
//!
//! This crate reads and writes files, and starts no process.

mod claim;
mod completeness;
mod counts;
pub mod dotnet;
mod experiment;
mod families;
pub mod files;
mod filter;
mod folder;
pub mod gate;
pub mod history;
mod inline_attempt;
mod inline_dump;
mod inline_xml;
mod inlines;
pub mod interrupt;
mod journal;
mod manifest;
pub mod means;
mod merge;
mod method_key;
mod observations;
pub mod pairs;
mod progress;
mod rows;
pub mod search;
mod shard;
mod stacks;
mod status;
mod store;
mod text;

pub use claim::{Claim, Occupied};
pub use counts::{CountedBuild, Counts, Place, place_of_call, place_of_site};
pub use experiment::*;
pub use families::Families;
pub use files::read_text;
pub use filter::NamePattern;
pub use folder::{Drafts, ResultsFolder};
pub use inline_attempt::{InlineAttempt, Observation};
pub use inline_dump::InlineDump;
pub use inlines::{InlineList, InlineTree, Inlines, ListedDecision};
pub use journal::{Journal, Row, latest};
pub use manifest::{Host, Manifest, Provenance, Tools};
pub use merge::Shards;
pub use method_key::{EventName, MethodKey};
pub use observations::Observations;
pub use progress::{Progress, Silent};
pub use rows::*;
pub use shard::{Extent, Shard, Share, default_shard_count, work_of_shard};
pub use stacks::{Frame, Stack, StackSamples};
pub use status::{Attempt, Failure, Status};
pub use store::{BuildStore, Listings};
pub use text::{nearest, short_hash};
