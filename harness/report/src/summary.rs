//! `summary.csv`: one row for each benchmark in each cell.

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_model::{BenchmarkRow, BuildRow, CheckRow, Experiment, Manifest, Member, Observations, Status};
use pgolab_stats::{Pairs, Ratio};
use polars::prelude::{DataFrame, PolarsResult};

use crate::counts::Counts;
use crate::medians;
use crate::samples::Timings;
use crate::table::{cell_columns, columns, frame};

/// A benchmark in a cell. Its figures are the columns of the same names, and are absent unless its status is usable.
#[derive(Clone, Debug, Default)]
pub struct SummaryRow {
    pub benchmark: String,
    pub program: String,
    pub group: String,
    /// Its place in the experiment's list.
    pub cell: usize,
    pub status: Status,
    pub detail: String,
    /// Present if the build succeeded.
    pub build: Option<BuildRow>,
    pub size_ratio: Option<f64>,
    /// Absent too if the binary is not the baseline's, and ran in too few pairs.
    pub time_ratio: Option<Ratio>,
    /// Against the binary that it was timed with. That is the baseline's, unless the report has been given another.
    pub(crate) measured: Option<Ratio>,
    /// The baseline that it was timed with, against itself.
    pub(crate) control: Option<Ratio>,
    /// How many short pairs each of its benchmark's binaries got.
    pub(crate) pairs: u32,
    /// The id of its counts in the store.
    pub(crate) counts: Option<String>,
    pub alloc_bytes: Option<f64>,
    pub hit_rate: Option<f64>,
    pub first_result_ns: Option<f64>,
    pub steady_ns: Option<f64>,
    pub first_call_ratio: Option<f64>,
    pub(crate) from_long_runs: Option<bool>,
    /// Present if it was timed.
    pub(crate) host: Option<String>,
}

impl SummaryRow {
    pub fn is_baseline(&self) -> bool {
        self.cell == 0
    }

    pub(crate) fn binary(&self) -> Option<&str> {
        self.build.as_ref().map(|build| build.binary.as_str())
    }

    fn compare_with(&mut self, baseline: &Self, timings: &Timings<'_>) -> Result<()> {
        let builds = baseline.build.as_ref().zip(self.build.as_ref());
        let (base, head) = builds.with_context(|| format!("the journal lacks a build of {}", self.program))?;
        let treatment = (self.benchmark.as_str(), head.binary.as_str());
        self.size_ratio = Some(head.code_bytes as f64 / base.code_bytes as f64);
        self.alloc_bytes = timings.alloc_bytes(treatment);
        if head.binary == base.binary {
            (self.time_ratio, self.from_long_runs) = (Some(Ratio::ONE), Some(false));
            let is_timed = timings.timed_benchmarks.contains(treatment.0);
            self.host = timings.hosts(treatment).next().filter(|_| is_timed).map(String::from);
        } else if let Some(pairs) = timings.pairs(treatment) {
            self.time_ratio = pairs.ratio();
            self.from_long_runs = self.time_ratio.map(|_| pairs.disagree());
            self.host = self.time_ratio.map(|_| timings.hosts(treatment).join(" "));
        }
        self.measured = self.time_ratio;
        self.control = timings.pairs((treatment.0, &base.binary)).and_then(Pairs::ratio);
        Ok(())
    }

    /// Its time over that of the same benchmark in another cell. Equal binaries share their samples, so no noise comes
    /// between them.
    pub(crate) fn time_over(&self, other: &Self) -> Option<Ratio> {
        let [own, others] = [self.measured?, other.measured?];
        Some(if self.binary() == other.binary() { Ratio::ONE } else { own.over(others) })
    }
}

/// The rows with their statuses and ratios, in the order of the corpus, then of its benchmarks, then of the cells. The
/// names of their groups follow, in order.
pub(crate) fn rows(
    seen: &Observations,
    manifest: &Manifest,
    timings: &Timings<'_>,
) -> Result<(Vec<SummaryRow>, Vec<String>)> {
    let by_program = seen.benchmarks.values().into_group_map_by(|benchmark| &benchmark.program);

    let (experiment, share, mut rows) = (&manifest.experiment, manifest.share(), Vec::new());
    let benchmarks = experiment.corpus.iter().filter_map(|file| by_program.get(&file.program)).flatten().collect_vec();
    let members = benchmarks.iter().map(|BenchmarkRow { benchmark, program, .. }| Member {
        benchmark,
        program,
        categories: manifest.categories.get(benchmark).map_or(&[], Vec::as_slice),
    });
    let (groups, order) = experiment.groups.sort(&members.collect_vec());
    for (benchmark, group) in benchmarks.into_iter().zip(groups) {
        let effort = seen.efforts.get(&benchmark.benchmark).cloned().unwrap_or_default();
        let mut in_cells = Vec::new();
        for (index, cell) in experiment.cells.iter().enumerate().filter(|it| share.has(&benchmark.benchmark, it.1)) {
            let build = seen.build(&benchmark.program, &cell.name);
            let check = build.and_then(|build| seen.check(&benchmark.benchmark, &build.binary));
            in_cells.push(SummaryRow {
                group: group.clone(),
                first_call_ratio: effort.first_call_ratio,
                pairs: effort.pairs,
                counts: build.and_then(|build| seen.counts(&benchmark.benchmark, &build.binary)).map(String::from),
                ..outcome(benchmark, index, build, check)
            });
        }
        let baseline = in_cells[0].clone();
        for row in in_cells.iter_mut().filter(|row| row.status.is_usable()) {
            if baseline.status.is_usable() {
                row.compare_with(&baseline, timings)?;
            } else {
                row.status = Status::BaselineFailed;
                row.detail = format!("the baseline's status is {}", baseline.status);
            }
        }
        rows.append(&mut in_cells);
    }
    Ok((rows, order))
}

/// The row's status is that of the first stage to fail, or else the benchmark's, which is `ok` or `unchecked`.
fn outcome(benchmark: &BenchmarkRow, cell: usize, build: Option<&BuildRow>, check: Option<&CheckRow>) -> SummaryRow {
    let own = (benchmark.status, &benchmark.detail);
    let stages = [Some(own), build.map(|it| (it.status, &it.detail)), check.map(|it| (it.status, &it.detail))];
    let (status, detail) = stages.into_iter().flatten().find(|(status, _)| !status.is_usable()).unwrap_or(own);
    SummaryRow {
        benchmark: benchmark.benchmark.clone(),
        program: benchmark.program.clone(),
        cell,
        status,
        detail: detail.clone(),
        build: build.filter(|build| build.status == Status::Ok).cloned(),
        ..SummaryRow::default()
    }
}

/// Joins the rows to the samples and the counts. It fills in the rest of each row, and gives the table.
pub(crate) fn complete(
    rows: &mut [SummaryRow],
    experiment: &Experiment,
    timings: &Timings<'_>,
    counts: &Counts,
) -> Result<DataFrame> {
    let timed = medians::add_to(&keys(rows, |row| row.host.is_some())?, &timings.samples, &timings.long_runs)?;
    let counted = counts.add_to(&keys(rows, |row| row.status.is_usable())?)?;
    for (index, row) in rows.iter_mut().enumerate() {
        row.hit_rate = counted["hit_rate"].f64()?.get(index);
        row.first_result_ns = timed["first_result_ns"].f64()?.get(index);
        // A plain program, which is the kind that reports no allocation, runs once and has no steady state.
        row.steady_ns = row.alloc_bytes.and(timed["time_ns"].f64()?.get(index));
    }

    let columns = [
        columns!(for row in rows; benchmark: row.benchmark.as_str()),
        cell_columns(experiment, &rows.iter().map(|row| row.cell).collect_vec()),
        columns!(for row in rows;
            status: <&str>::from(row.status),
            code_bytes: row.build.as_ref().map(|build| build.code_bytes),
            size_ratio: row.size_ratio,
        ),
        timed.select_to_vec(["time_ns", "time_ratio"])?,
        columns!(for SummaryRow { time_ratio, alloc_bytes, build, .. } in rows;
            time_ratio_low: time_ratio.map(|ratio| ratio.low),
            time_ratio_high: time_ratio.map(|ratio| ratio.high),
            alloc_bytes: *alloc_bytes,
            guards: build.as_ref().map(|build| build.guards),
            inlines: build.as_ref().map(|build| build.inlines),
            traps: build.as_ref().map(|build| build.traps),
            compile_ms: build.as_ref().map(|build| build.compile_ms),
            guesses_requested: build.as_ref().map(|build| build.guesses_requested),
            guesses_applied: build.as_ref().map(|build| build.guesses_applied),
        ),
        counted.select_to_vec(["indirect_calls", "hit_rate", "useless_guards"])?,
        columns!(for row in rows; first_result_ns: row.first_result_ns, steady_ns: row.steady_ns),
        timed.select_to_vec(["methods_promoted", "bytes_compiled"])?,
        columns!(for row in rows;
            from_long_runs: row.from_long_runs,
            first_call_ratio: row.first_call_ratio,
            toolchain: experiment.cells[row.cell].toolchain.as_str(),
            group: row.group.as_str(),
            program: row.program.as_str(),
            build: row.build.as_ref().map(|build| build.build.as_str()),
            binary: row.binary(),
            host: row.host.as_deref(),
            detail: (!row.detail.is_empty()).then(|| row.detail.lines().join(" ")),
        ),
    ];
    Ok(DataFrame::new_infer_height(columns.concat())?)
}

/// The left side of a join. A row that is not wanted has no binary there, and so matches nothing.
fn keys(rows: &[SummaryRow], is_wanted: fn(&SummaryRow) -> bool) -> PolarsResult<DataFrame> {
    frame!(for row in rows;
        benchmark: row.benchmark.as_str(),
        binary: row.binary().filter(|_| is_wanted(row)),
        baseline: row.is_baseline(),
        time_ratio: row.time_ratio.map(|ratio| ratio.estimate),
    )
}
