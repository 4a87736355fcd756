//! The `samples` and `long_runs` tables, and the statistics that come from them.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use pgolab_engine::ResultsFolder;
use pgolab_engine::journal::{Row, SampleRow};
use pgolab_engine::manifest::Manifest;
use pgolab_engine::pairs::{self, PairsByTreatment};
use pgolab_stats::{Allocation, Pairs, Ratio, bytes_per_operation, median};
use polars::prelude::Column;

use crate::table::{Formats, LargeTable, columns};

/// Keyed by benchmark and binary.
type Grouped<'a> = HashMap<(&'a str, &'a str), Vec<&'a SampleRow>>;

pub(crate) struct Timings<'a> {
    pairs: PairsByTreatment<'a>,
    by_head: Grouped<'a>,
    by_runner: Grouped<'a>,
    long_by_runner: Grouped<'a>,
}

impl<'a> Timings<'a> {
    pub fn new(samples: &'a [SampleRow], long_runs: &'a [SampleRow]) -> Self {
        let by_runner = |rows: &'a [SampleRow]| rows.iter().into_group_map_by(|row| (&*row.benchmark, &*row.binary));
        Self {
            pairs: pairs::by_treatment(samples, long_runs),
            by_head: samples.iter().into_group_map_by(|sample| (&*sample.benchmark, &*sample.head_binary)),
            by_runner: by_runner(samples),
            long_by_runner: by_runner(long_runs),
        }
    }

    /// A binary's time over the baseline's, from the pairs in which it was the head.
    pub fn ratio(&self, benchmark: &str, binary: &str) -> Option<Ratio> {
        self.pairs.get(&(benchmark, binary))?.ratio()
    }

    /// Whether that ratio comes from its long runs.
    pub fn is_from_long_runs(&self, benchmark: &str, binary: &str) -> bool {
        self.pairs.get(&(benchmark, binary)).is_some_and(Pairs::disagree)
    }

    /// The median of its long runs, or else of its samples, on the first host that ran it. Times from different hosts
    /// are never combined.
    pub fn time_ns(&self, benchmark: &str, binary: &str) -> Option<f64> {
        let host = self.first_host(benchmark, binary)?;
        let median_in = |group: &Grouped<'_>| {
            let rows = group.get(&(benchmark, binary))?.iter().filter(|row| row.host == host);
            median(rows.map(|row| row.nanoseconds_per_operation()))
        };
        median_in(&self.long_by_runner).or_else(|| median_in(&self.by_runner))
    }

    /// On the baseline's first host. A median from any other is scaled by the baseline's there.
    pub fn first_result_ns(&self, benchmark: &str, binary: &str, baseline: &str) -> Option<f64> {
        let on = |host: &str, binary| {
            let samples = self.by_runner.get(&(benchmark, binary))?.iter().filter(|sample| sample.host == host);
            median(samples.filter_map(|sample| Some(sample.first_result_ns? as f64)))
        };
        let home = self.first_host(benchmark, baseline)?;
        let scaled =
            |host| Some(on(host, binary)? * if host == home { 1.0 } else { on(home, baseline)? / on(host, baseline)? });
        let hosts = self.by_runner.get(&(benchmark, binary))?.iter().map(|sample| sample.host.as_str());
        median(hosts.dedup().unique().filter_map(scaled))
    }

    /// Where a binary's ratio was measured. The baseline has none, and gets the host of its time.
    pub fn hosts(&self, benchmark: &str, binary: &str, baseline: &str) -> Option<String> {
        if binary == baseline {
            return self.first_host(benchmark, binary).map(String::from);
        }
        Some(self.by_head.get(&(benchmark, binary))?.iter().map(|sample| &sample.host).dedup().unique().join(" "))
    }

    fn first_host(&self, benchmark: &str, binary: &str) -> Option<&str> {
        Some(&self.by_runner.get(&(benchmark, binary))?.first()?.host)
    }

    /// Over a binary's samples that have the count.
    pub fn median_of(&self, benchmark: &str, binary: &str, count: fn(&SampleRow) -> Option<u64>) -> Option<f64> {
        median(self.by_runner.get(&(benchmark, binary))?.iter().filter_map(|sample| Some(count(sample)? as f64)))
    }

    pub fn alloc_bytes(&self, benchmark: &str, binary: &str) -> Option<f64> {
        let allocation =
            |row: &&SampleRow| Some(Allocation { bytes: row.allocated_bytes?, operations: row.operations });
        let [short, long] = [&self.by_runner, &self.long_by_runner]
            .map(|group| group.get(&(benchmark, binary)).into_iter().flatten().filter_map(allocation).collect_vec());
        bytes_per_operation(&short, &long)
    }
}

/// Results from before samples named their host all ran on the manifest's.
pub(crate) fn read(folder: &ResultsFolder, manifest: &Manifest) -> Result<Vec<SampleRow>> {
    let mut samples = SampleRow::read_all(folder)?;
    samples.iter_mut().filter(|it| it.host.is_empty()).for_each(|sample| sample.host.clone_from(&manifest.host.name));
    Ok(samples)
}

pub(crate) fn write(folder: &ResultsFolder, name: &'static str, formats: Formats, samples: &[SampleRow]) -> Result<()> {
    let mut table = LargeTable::create(folder, name, formats, sample_columns(&[]))?;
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
        host: sample.host.as_str(),
        quickest_ns: sample.quickest_ns,
    )
}

#[cfg(test)]
mod tests {
    use pgolab_engine::journal::Side;

    use super::*;

    fn pair(host: &str, pair: u32, head: &str, nanoseconds: [u64; 2]) -> [SampleRow; 2] {
        [(Side::Base, "base", nanoseconds[0]), (Side::Head, head, nanoseconds[1])].map(|(side, binary, time)| {
            SampleRow {
                benchmark: "b".into(),
                head_binary: head.into(),
                pair,
                side,
                binary: binary.into(),
                ran_first: side == Side::Base,
                operations: 1,
                elapsed_ns: time,
                allocated_bytes: None,
                layout: 0,
                started_ms: 0,
                first_result_ns: Some(10 * time),
                methods_promoted: None,
                bytes_compiled: None,
                host: host.into(),
                quickest_ns: None,
            }
        })
    }

    #[test]
    fn a_slower_host_changes_no_time() {
        let quick = (0..6).flat_map(|number| pair("quick", number, "here", [100, 50]));
        let slow = (0..12).flat_map(|number| pair("slow", number, "there", [400, 200]));
        let samples = quick.chain(slow).collect_vec();
        let timings = Timings::new(&samples, &[]);
        assert_eq!(timings.time_ns("b", "base"), Some(100.0));
        for (binary, host, first_result) in
            [("base", "quick", 1000.0), ("here", "quick", 500.0), ("there", "slow", 500.0)]
        {
            assert_eq!(timings.hosts("b", binary, "base").unwrap(), host);
            assert_eq!(timings.first_result_ns("b", binary, "base"), Some(first_result));
        }
    }
}
