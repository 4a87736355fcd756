//! Each cell's entry on the page, with its interval for every benchmark.

use itertools::Itertools;
use serde::Serialize;

use super::methods::Changes;
use crate::cells::CellRow;
use crate::recommendation::is_reference;
use crate::report::Report;
use crate::scale::{Scale, Tick};
use crate::summary::SummaryRow;

/// Within the width that templates/parts.html gives an interval's plot.
const HORIZONTAL: (f64, f64) = (20.0, 340.0);

#[derive(Serialize)]
pub(super) struct CellEntry<'a> {
    pub index: usize,
    name: &'a str,
    reference: bool,
    rank: Option<usize>,
    frontier: bool,
    /// Those of the first group, and then of the others. There is at least one.
    means: Vec<MeansEntry>,
    has_hit_rates: bool,
    ticks: Vec<Tick>,
    no_change_at: f64,
    benchmarks: Vec<BenchmarkEntry<'a>>,
    changes: Changes,
}

#[derive(Serialize)]
struct MeansEntry {
    /// The estimate and its bounds.
    time: Option<[f64; 3]>,
    size: Option<f64>,
    hit_rate: Option<f64>,
}

#[derive(Serialize)]
struct BenchmarkEntry<'a> {
    name: &'a str,
    /// The place of its group. A group that has no usable benchmark has none.
    group: Option<usize>,
    status: &'static str,
    time: Option<[f64; 3]>,
    /// Where `time` is drawn.
    places: Option<[f64; 3]>,
    size: Option<f64>,
    hit_rate: Option<f64>,
}

impl<'a> CellEntry<'a> {
    pub fn new(report: &'a Report, row: &CellRow, benchmarks: &[&'a SummaryRow], changes: Changes) -> Self {
        let spread = |ratio: pgolab_stats::Ratio| [ratio.estimate, ratio.low, ratio.high];
        let time = |row: &SummaryRow| row.time_ratio.map(spread);
        // One disturbed benchmark's upper bound must not squeeze all the others into a corner.
        let reach = |[estimate, low, high]: [f64; 3]| [low, high.min(estimate * 1.25)];
        let scale = Scale::new(benchmarks.iter().filter_map(|row| time(row)).flat_map(reach), HORIZONTAL);
        let entry = |&row: &&'a SummaryRow| BenchmarkEntry {
            name: &row.benchmark,
            group: report.groups.iter().position(|group| *group == row.group),
            status: row.status.into(),
            time: time(row),
            places: time(row).map(|ratios| ratios.map(|ratio| scale.place(ratio))),
            size: row.size_ratio,
            hit_rate: row.hit_rate,
        };
        let benchmarks = benchmarks.iter().map(entry).sorted_by_key(|it| it.group.unwrap_or(usize::MAX)).collect_vec();
        let means = [row.deciding()].into_iter().chain(row.means.iter().copied().skip(1));
        let means =
            means.map(|it| MeansEntry { time: it.time_ratio.map(spread), size: it.size_ratio, hit_rate: it.hit_rate });
        let cell = &report.experiment.cells[row.cell];
        Self {
            index: row.cell,
            name: &cell.name,
            reference: is_reference(cell),
            rank: row.rank,
            frontier: row.deciding().on_frontier,
            means: means.collect(),
            has_hit_rates: benchmarks.iter().any(|benchmark| benchmark.hit_rate.is_some()),
            ticks: scale.ticks(),
            no_change_at: scale.place(1.0),
            benchmarks,
            changes,
        }
    }
}
