//! The `samples` and `long_runs` tables, and the statistics that come from them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::SampleRow;
use pgolab_model::pairs::{self, PairsByTreatment};
use pgolab_stats::{Allocation, MIN_PAIRS, Pairs, bytes_per_operation};
use polars::prelude::{DataFrame, PolarsResult};

use crate::table::frame;

/// A benchmark and a binary.
type Treatment<'a> = (&'a str, &'a str);

/// The samples and long runs, as tables, and grouped as the estimators of `pgolab_stats` take them.
pub(crate) struct Timings<'a> {
    pub samples: DataFrame,
    pub long_runs: DataFrame,
    pairs: PairsByTreatment<'a>,
    /// The samples, and then the long runs, by the binary that ran.
    runs: [HashMap<Treatment<'a>, Vec<&'a SampleRow>>; 2],
    /// Those of which some binary ran in enough pairs to have a ratio.
    pub timed_benchmarks: HashSet<&'a str>,
}

impl<'a> Timings<'a> {
    pub fn new(samples: &'a [SampleRow], long_runs: &'a [SampleRow]) -> Result<Self> {
        let pairs = pairs::by_treatment(samples, long_runs);
        let runs =
            [samples, long_runs].map(|rows| rows.iter().into_group_map_by(|row| (&*row.benchmark, &*row.binary)));
        let timed = pairs.iter().filter(|(_, pairs)| pairs.short.len() >= MIN_PAIRS as usize);
        let timed_benchmarks = timed.map(|(&(benchmark, _), _)| benchmark).collect();
        Ok(Self { samples: table(samples)?, long_runs: table(long_runs)?, pairs, runs, timed_benchmarks })
    }

    /// The pairs in which a binary was the head.
    pub fn pairs<'b>(&'b self, treatment: Treatment<'b>) -> Option<&'b Pairs> {
        self.pairs.get(&treatment)
    }

    /// Where a binary's samples ran, in order.
    pub fn hosts<'b>(&'b self, treatment: Treatment<'b>) -> impl Iterator<Item = &'b str> {
        self.runs[0].get(&treatment).into_iter().flatten().map(|sample| sample.host.as_str()).dedup().unique()
    }

    pub fn alloc_bytes(&self, treatment: Treatment<'_>) -> Option<f64> {
        let allocation =
            |row: &&SampleRow| Some(Allocation { bytes: row.allocated_bytes?, operations: row.operations });
        let [short, long] = self.runs.each_ref().map(|runs| runs.get(&treatment).into_iter().flatten());
        bytes_per_operation(&short.filter_map(allocation).collect_vec(), &long.filter_map(allocation).collect_vec())
    }
}

fn table(samples: &[SampleRow]) -> PolarsResult<DataFrame> {
    frame!(for sample in samples;
        benchmark: sample.benchmark.as_str(),
        head_binary: sample.head_binary.as_str(),
        pair: sample.pair,
        side: <&str>::from(sample.side),
        binary: sample.binary.as_str(),
        ran_first: sample.ran_first,
        operations: sample.operations,
        elapsed_ns: sample.elapsed_ns,
        allocated_bytes: sample.allocated_bytes,
        layout: sample.layout,
        started_ms: sample.started_ms,
        first_result_ns: sample.first_result_ns,
        methods_promoted: sample.methods_promoted,
        bytes_compiled: sample.bytes_compiled,
        host: sample.host.as_str(),
        quickest_ns: sample.quickest_ns,
    )
}
