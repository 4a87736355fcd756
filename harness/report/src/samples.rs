//! The `samples` table, and the statistics that come from it.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use pgolab_engine::ResultsFolder;
use pgolab_engine::journal::{SampleRow, Side};
use pgolab_stats::{Pair, Ratio, median};
use polars::prelude::Column;

use crate::table::{Formats, LargeTable, columns};

/// Keyed by benchmark and binary.
type Grouped<'a> = HashMap<(&'a str, &'a str), Vec<&'a SampleRow>>;

pub(crate) struct Timings<'a> {
    by_head: Grouped<'a>,
    by_runner: Grouped<'a>,
}

impl<'a> Timings<'a> {
    pub fn new(samples: &'a [SampleRow]) -> Self {
        Self {
            by_head: samples.iter().into_group_map_by(|sample| (&*sample.benchmark, &*sample.head_binary)),
            by_runner: samples.iter().into_group_map_by(|sample| (&*sample.benchmark, &*sample.binary)),
        }
    }

    /// A binary's time over the baseline's, from the pairs in which it was the head.
    pub fn ratio(&self, benchmark: &str, binary: &str) -> Option<Ratio> {
        let samples = self.by_head.get(&(benchmark, binary))?;
        let of_side = |side| samples.iter().filter(move |sample| sample.side == side);
        let bases: HashMap<_, _> = of_side(Side::Base).map(|base| (base.pair, time_ns(base))).collect();
        let pair = |head: &&SampleRow| Some(Pair { base: *bases.get(&head.pair)?, head: time_ns(head) });
        Ratio::from_pairs(&of_side(Side::Head).filter_map(pair).collect_vec())
    }

    pub fn median_time_ns(&self, benchmark: &str, binary: &str) -> Option<f64> {
        median(self.by_runner.get(&(benchmark, binary))?.iter().map(|sample| time_ns(sample)))
    }

    /// Over a binary's samples that have the count.
    pub fn median_of(&self, benchmark: &str, binary: &str, count: fn(&SampleRow) -> Option<u64>) -> Option<f64> {
        median(self.by_runner.get(&(benchmark, binary))?.iter().filter_map(|sample| Some(count(sample)? as f64)))
    }

    pub fn median_alloc_bytes(&self, benchmark: &str, binary: &str) -> Option<f64> {
        let per_operation = |sample: &&SampleRow| Some(sample.allocated_bytes? as f64 / sample.operations as f64);
        median(self.by_runner.get(&(benchmark, binary))?.iter().filter_map(per_operation))
    }
}

fn time_ns(sample: &SampleRow) -> f64 {
    sample.elapsed_ns as f64 / sample.operations as f64
}

pub(crate) fn write(folder: &ResultsFolder, formats: Formats, samples: &[SampleRow]) -> Result<()> {
    let mut table = LargeTable::create(folder, "samples", formats, sample_columns(&[]))?;
    table.append(sample_columns(samples))?;
    table.finish()
}

fn sample_columns(samples: &[SampleRow]) -> Vec<Column> {
    columns!(for sample in samples;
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
    )
}
