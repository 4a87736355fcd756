//! Builds, checks and times benchmarks across a grid of knobs, and leaves what it saw in a results folder.
//!
//! The engine records observations and derives nothing from them. It knows the compiler only as a subprocess that
//! keeps the contract, and knows nothing of polars or of terminals.
//!
//! - A *program* is one file of the corpus. It holds one or more *benchmarks*.
//! - A *cell* is a value for every knob.
//! - A *build* is what the compiler made of a program in a cell: a binary, and the record of its decisions. On the
//!   `ryujit` back end the binary is a profile and the runtime's settings.
//! - A *treatment* is a benchmark in one distinct binary, however many cells gave that binary.

pub mod agreement;
mod backend;
mod benchmark;
mod cache;
mod claim;
mod compiler;
mod completeness;
mod coreclr;
mod counting;
mod driver;
mod effort;
mod estimate;
mod expected;
pub mod experiment;
pub mod filter;
mod first_calls;
mod folder;
pub mod gate;
pub mod inline_dump;
pub mod inline_xml;
pub mod interrupt;
pub mod journal;
mod launcher;
pub mod listing;
mod long_run;
pub mod manifest;
pub mod merge;
mod old_driver;
mod orphans;
pub mod pairs;
mod plain;
mod process;
mod program;
mod programs;
mod progress;
mod recorder;
mod reference;
mod ryujit;
mod sample;
mod schedule;
mod scheduler;
pub mod shard;
mod shelf;
mod slowdown;
pub mod slurm;
mod status;
mod sweep;
mod tiers;
mod timing;
pub mod tune;
mod unsupported;
pub mod versus;

use std::fs;
use std::path::Path;

use anyhow::Context;
pub use cache::Cache;
pub use claim::{Claim, Occupied};
pub use compiler::Compiler;
pub use estimate::Estimate;
pub use folder::{Drafts, ResultsFolder};
pub use progress::Progress;
pub use ryujit::settings::number_in;
pub use status::{Failure, Status};
pub use sweep::{ReadySweep, Sweep};

/// Names content by a hash that is short enough to read in a table.
pub fn short_hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_ref()).update(&part.as_ref().len().to_le_bytes());
    }
    hasher.finalize().to_hex()[..16].into()
}

/// The name that someone most likely meant.
fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.trim().to_lowercase();
    // Shared pairs of letters find a name that lacks a word, and edits find one with a slip of the finger.
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::sorensen_dice(&typed, &name) + strsim::normalized_damerau_levenshtein(&typed, &name)
    };
    known.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Reads a file that a person wrote. A byte-order mark selects its encoding, which is otherwise UTF-8.
fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
