//! `summary.csv`: one row for each benchmark in each cell.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_engine::Status;
use pgolab_engine::experiment::Experiment;
use pgolab_engine::journal::{BenchmarkRow, BuildRow, CheckRow, EffortRow};
use pgolab_engine::shard::Share;
use pgolab_stats::Ratio;
use polars::prelude::DataFrame;

use crate::counts::{Counts, Tally};
use crate::samples::Timings;
use crate::table::{cell_columns, columns};

#[derive(Clone, Debug, Default)]
pub struct SummaryRow {
    pub benchmark: String,
    pub program: String,
    /// Its place in the experiment's list.
    pub cell: usize,
    pub status: Status,
    pub detail: String,
    /// Present if the build succeeded.
    pub build: Option<BuildRow>,
    /// Present if the status is `ok` or `unchecked`.
    pub comparison: Option<Comparison>,
    /// Present if its indirect calls were counted.
    pub tally: Option<Tally>,
    /// The share of the baseline's indirect calls that it does not make. Absent if the baseline makes none.
    pub hit_rate: Option<f64>,
    /// Where it was timed. Several hosts are separated by spaces.
    pub host: Option<String>,
    /// Whether its time ratio comes from long runs, which disagreed with the short samples.
    pub is_from_long_runs: bool,
    /// How many times as long as a later call the baseline's first one takes, if that is far more.
    pub first_call_ratio: Option<f64>,
}

/// A cell against the baseline, on one benchmark.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub size_ratio: f64,
    pub time_ns: f64,
    pub time_ratio: Ratio,
    pub alloc_bytes: Option<f64>,
    pub start_up: StartUp,
}

/// The medians of what the samples say about getting up to speed.
#[derive(Clone, Copy, Debug, Default)]
pub struct StartUp {
    pub first_result_ns: Option<f64>,
    pub methods_promoted: Option<f64>,
    pub bytes_compiled: Option<f64>,
}

impl Comparison {
    /// A plain program, which is the kind that reports no allocation, runs once and has no steady state.
    pub fn steady_ns(&self) -> Option<f64> {
        self.alloc_bytes.map(|_| self.time_ns)
    }
}

impl SummaryRow {
    pub fn is_baseline(&self) -> bool {
        self.cell == 0
    }
}

/// In the order of the corpus, then of each program's benchmarks, then of the cells.
pub(crate) fn rows(
    experiment: &Experiment,
    benchmarks: &[BenchmarkRow],
    builds: &[BuildRow],
    checks: &[CheckRow],
    timings: &Timings<'_>,
    counts: &Counts,
    share: &Share<'_>,
) -> Result<Vec<SummaryRow>> {
    let benchmarks = benchmarks.iter().into_group_map_by(|benchmark| &benchmark.program);
    let builds: HashMap<_, _> = builds.iter().map(|build| ((&build.program, &build.cell), build)).collect();
    // A later check replaces an earlier one.
    let checks: HashMap<_, _> = checks.iter().map(|check| ((&check.benchmark, &check.binary), check)).collect();

    let mut rows = Vec::new();
    for &benchmark in experiment.corpus.iter().filter_map(|file| benchmarks.get(&file.program)).flatten() {
        let mut in_cells = Vec::new();
        for (index, cell) in experiment.cells.iter().enumerate().filter(|it| share.has(&benchmark.benchmark, it.1)) {
            let build = builds.get(&(&benchmark.program, &cell.name)).copied();
            let check = build.and_then(|build| checks.get(&(&benchmark.benchmark, &build.binary)).copied());
            in_cells.push(outcome(benchmark, index, build, check));
        }
        compare_with_baseline(&mut in_cells, timings)?;
        add_counts(&mut in_cells, counts);
        // They are `ok`, unless the benchmark is `unchecked`.
        for row in in_cells.iter_mut().filter(|row| row.status == Status::Ok) {
            (row.status, row.detail) = (benchmark.status, benchmark.detail.clone());
        }
        rows.append(&mut in_cells);
    }
    Ok(rows)
}

/// The row's status is that of the first stage to fail.
fn outcome(benchmark: &BenchmarkRow, cell: usize, build: Option<&BuildRow>, check: Option<&CheckRow>) -> SummaryRow {
    let stages = [
        Some((benchmark.status, &benchmark.detail)),
        build.map(|build| (build.status, &build.detail)),
        check.map(|check| (check.status, &check.detail)),
    ];
    let failure = stages.into_iter().flatten().find(|&(status, _)| !status.is_usable());
    let (status, detail) = failure.map(|(status, detail)| (status, detail.clone())).unwrap_or_default();
    SummaryRow {
        benchmark: benchmark.benchmark.clone(),
        program: benchmark.program.clone(),
        cell,
        status,
        detail,
        build: build.filter(|build| build.status == Status::Ok).cloned(),
        ..SummaryRow::default()
    }
}

fn compare_with_baseline(in_cells: &mut [SummaryRow], timings: &Timings<'_>) -> Result<()> {
    let baseline = in_cells[0].clone();
    for row in in_cells.iter_mut().filter(|row| row.status == Status::Ok) {
        if baseline.status == Status::Ok {
            let incomplete = || format!("the journal has too little about {}", row.benchmark);
            row.comparison = Some(compare(&baseline, row, timings).with_context(incomplete)?);
            let builds = row.build.as_ref().zip(baseline.build.as_ref());
            row.host = builds.and_then(|(head, base)| timings.hosts(&row.benchmark, &head.binary, &base.binary));
            row.is_from_long_runs = builds.is_some_and(|(head, base)| {
                head.binary != base.binary && timings.is_from_long_runs(&row.benchmark, &head.binary)
            });
        } else {
            row.status = Status::BaselineFailed;
            row.detail = format!("the baseline's status is {}", baseline.status);
        }
    }
    Ok(())
}

pub(crate) fn flag_first_calls(rows: &mut [SummaryRow], efforts: &[EffortRow]) {
    let ratios: HashMap<_, _> = efforts.iter().map(|effort| (&effort.benchmark, effort.first_call_ratio)).collect();
    for row in rows {
        row.first_call_ratio = ratios.get(&row.benchmark).copied().flatten();
    }
}

fn add_counts(in_cells: &mut [SummaryRow], counts: &Counts) {
    let tally = |row: &SummaryRow| counts.tally(&row.benchmark, &row.build.as_ref()?.binary);
    let before = tally(&in_cells[0]).map(|baseline| baseline.indirect_calls).filter(|&calls| calls > 0);
    for row in in_cells.iter_mut().filter(|row| row.status == Status::Ok) {
        row.tally = tally(row);
        row.hit_rate = row.tally.zip(before).map(|(now, before)| 1.0 - now.indirect_calls as f64 / before as f64);
    }
}

fn compare(baseline: &SummaryRow, row: &SummaryRow, timings: &Timings<'_>) -> Option<Comparison> {
    let (base, head) = (baseline.build.as_ref()?, row.build.as_ref()?);
    let time_ratio =
        if head.binary == base.binary { Ratio::ONE } else { timings.ratio(&row.benchmark, &head.binary)? };
    let median = |count| timings.median_of(&row.benchmark, &head.binary, count);
    Some(Comparison {
        size_ratio: head.code_bytes as f64 / base.code_bytes as f64,
        // Going through the ratio keeps the machine's drift out of any comparison of two cells' times.
        time_ns: timings.time_ns(&row.benchmark, &base.binary)? * time_ratio.estimate,
        time_ratio,
        alloc_bytes: timings.alloc_bytes(&row.benchmark, &head.binary),
        start_up: StartUp {
            first_result_ns: timings.first_result_ns(&row.benchmark, &head.binary, &base.binary),
            methods_promoted: median(|sample| sample.methods_promoted),
            bytes_compiled: median(|sample| sample.bytes_compiled),
        },
    })
}

pub(crate) fn frame(experiment: &Experiment, rows: &[SummaryRow]) -> Result<DataFrame> {
    let benchmark = columns!(for row in rows; benchmark: row.benchmark.as_str());
    let cell = cell_columns(experiment, &rows.iter().map(|row| row.cell).collect_vec());
    let outcome = columns!(for SummaryRow { status, build, comparison, tally, hit_rate, program, host, detail, is_from_long_runs, first_call_ratio, .. } in rows;
        status: <&str>::from(status),
        code_bytes: build.as_ref().map(|build| build.code_bytes),
        size_ratio: comparison.map(|measured| measured.size_ratio),
        time_ns: comparison.map(|measured| measured.time_ns),
        time_ratio: comparison.map(|measured| measured.time_ratio.estimate),
        time_ratio_low: comparison.map(|measured| measured.time_ratio.low),
        time_ratio_high: comparison.map(|measured| measured.time_ratio.high),
        alloc_bytes: comparison.and_then(|measured| measured.alloc_bytes),
        guards: build.as_ref().map(|build| build.guards),
        inlines: build.as_ref().map(|build| build.inlines),
        traps: build.as_ref().map(|build| build.traps),
        compile_ms: build.as_ref().map(|build| build.compile_ms),
        guesses_requested: build.as_ref().map(|build| build.guesses_requested),
        guesses_applied: build.as_ref().map(|build| build.guesses_applied),
        indirect_calls: tally.map(|tally| tally.indirect_calls),
        hit_rate: *hit_rate,
        useless_guards: tally.map(|tally| tally.useless_guards),
        first_result_ns: comparison.and_then(|measured| measured.start_up.first_result_ns),
        steady_ns: comparison.and_then(|measured| measured.steady_ns()),
        methods_promoted: comparison.and_then(|measured| measured.start_up.methods_promoted),
        bytes_compiled: comparison.and_then(|measured| measured.start_up.bytes_compiled),
        from_long_runs: comparison.map(|_| *is_from_long_runs),
        first_call_ratio: *first_call_ratio,
        program: program.as_str(),
        build: build.as_ref().map(|build| build.build.as_str()),
        binary: build.as_ref().map(|build| build.binary.as_str()),
        host: host.as_deref(),
        detail: (!detail.is_empty()).then(|| detail.lines().join(" ")),
    );
    Ok(DataFrame::new_infer_height([benchmark, cell, outcome].concat())?)
}
