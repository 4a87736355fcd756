//! The rows of the journal. docs/reference/tables.md describes their columns.

use anyhow::Result;
use pgoc_contract::record::BuildRecord;
use serde::{Deserialize, Serialize};

use crate::{Status, short_hash};

/// A benchmark, and whether CoreCLR gave a result for it. A program that does not compile stands as one benchmark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BenchmarkRow {
    pub benchmark: String,
    pub program: String,
    pub status: Status,
    pub detail: String,
}

/// A program in a cell. If the build failed, only `status` and `detail` say anything about it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildRow {
    pub program: String,
    pub cell: String,
    pub status: Status,
    pub detail: String,
    pub build: String,
    pub binary: String,
    pub code_bytes: u64,
    pub guards: u64,
    pub inlines: u64,
    pub traps: u64,
    pub compile_ms: u64,
    pub guesses_requested: u64,
    pub guesses_applied: u64,
}

impl BuildRow {
    /// The row of a build that worked. Its inline trees count by their ids, since their XML also holds compile times.
    pub fn new(binary: &str, record: &BuildRecord, tree_ids: &[String]) -> Result<Self> {
        let json = serde_json::to_vec(record)?;
        let guesses = || record.sites.iter().flat_map(|site| &site.guesses);
        Ok(Self {
            build: short_hash([binary.as_bytes(), &json].into_iter().chain(tree_ids.iter().map(String::as_bytes))),
            binary: binary.into(),
            code_bytes: record.code_bytes,
            guards: record.guards,
            inlines: record.inlines,
            traps: record.traps.len() as u64,
            guesses_requested: guesses().count() as u64,
            guesses_applied: guesses().filter(|guess| guess.guarded).count() as u64,
            ..Self::default()
        })
    }
}

/// What happened at a treatment's calls. `counts` names a file, which [`crate::BuildStore::read_counts`] reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountRow {
    pub benchmark: String,
    pub binary: String,
    pub counts: String,
}

/// How a treatment behaved. One that passes its check and then fails while being timed gets a second row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRow {
    pub benchmark: String,
    pub binary: String,
    pub status: Status,
    pub detail: String,
}

/// How much each of a benchmark's treatments is run. Both sides of a pair make the same number of calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EffortRow {
    pub benchmark: String,
    pub calls: u64,
    pub pairs: u32,
    /// The fewest calls in a long run. It is 0 unless the baseline was seen to have rare costs.
    #[serde(default)]
    pub long_calls: u64,
    /// How many times as long as a later call the baseline's first one takes, if that is far more.
    #[serde(default)]
    pub first_call_ratio: Option<f64>,
}

/// One timed process, which is one side of a pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SampleRow {
    pub benchmark: String,
    /// The binary on the pair's head side. Where that is the baseline's too, the pair is a control.
    pub head_binary: String,
    pub pair: u32,
    pub side: Side,
    /// The binary that ran.
    pub binary: String,
    pub ran_first: bool,
    pub operations: u64,
    pub elapsed_ns: u64,
    /// Over all the operations. A plain program does not report it.
    pub allocated_bytes: Option<u64>,
    /// Moves the stack and the heap, alike on both sides of a pair, and seeds the order of each side's methods.
    pub layout: u32,
    /// Since timing began.
    pub started_ms: u64,
    pub first_result_ns: Option<u64>,
    /// By the end of a process with `mode=interp` or `mode=tiered`.
    pub methods_promoted: Option<u64>,
    pub bytes_compiled: Option<u64>,
    /// Where it ran, as did the other side of its pair.
    pub host: String,
    /// For one operation, in the quickest of the batches that open a long run.
    #[serde(default)]
    pub quickest_ns: Option<f64>,
}

/// One side of a long pair. Its `elapsed_ns` is the sum of its turns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LongRunRow(pub SampleRow);

impl SampleRow {
    pub fn nanoseconds_per_operation(&self) -> f64 {
        self.elapsed_ns as f64 / self.operations as f64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Base,
    Head,
}
