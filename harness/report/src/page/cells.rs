//! Each cell's entry on the page, with its interval for every benchmark.

use itertools::Itertools;
use serde::Serialize;

use super::builds::Changes;
use super::scale::{Scale, Tick};
use crate::cells::CellRow;
use crate::recommendation::is_reference;
use crate::report::Report;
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
    /// The estimate and its bounds.
    time: Option<[f64; 3]>,
    size: Option<f64>,
    /// The mean over the benchmarks that have one.
    hit_rate: Option<f64>,
    ticks: Vec<Tick>,
    no_change_at: f64,
    benchmarks: Vec<BenchmarkEntry<'a>>,
    changes: Changes,
}

#[derive(Serialize)]
struct BenchmarkEntry<'a> {
    name: &'a str,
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
            status: row.status.into(),
            time: time(row),
            places: time(row).map(|ratios| ratios.map(|ratio| scale.place(ratio))),
            size: row.size_ratio,
            hit_rate: row.hit_rate,
        };
        let benchmarks = benchmarks.iter().map(entry).collect_vec();
        let hit_rates = benchmarks.iter().filter_map(|benchmark| benchmark.hit_rate).collect_vec();
        let cell = &report.experiment.cells[row.cell];
        Self {
            index: row.cell,
            name: &cell.name,
            reference: is_reference(cell),
            rank: row.rank,
            frontier: row.on_frontier,
            time: row.time_ratio.map(spread),
            size: row.size_ratio,
            hit_rate: (!hit_rates.is_empty()).then(|| hit_rates.iter().sum::<f64>() / hit_rates.len() as f64),
            ticks: scale.ticks(),
            no_change_at: scale.place(1.0),
            benchmarks,
            changes,
        }
    }
}
