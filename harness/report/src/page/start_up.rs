//! The plot of every cell's time to a first result against its steady state.

use itertools::Itertools;
use pgolab_stats::geometric_mean;
use serde::Serialize;

use crate::format::plural;
use crate::report::Report;
use crate::scale::{LogScale, Tick};
use crate::summary::SummaryRow;

/// The edges of the plotting area, which templates/start-up.svg surrounds.
const HORIZONTAL: (f64, f64) = (64.0, 470.0);
const VERTICAL: (f64, f64) = (372.0, 40.0);

/// As many as the legend has room for.
const MOST_POINTS: usize = 16;

#[derive(Serialize)]
pub(super) struct StartUpPlot<'a> {
    over: String,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    /// In the experiment's order.
    points: Vec<Point<'a>>,
}

#[derive(Serialize)]
struct Point<'a> {
    name: &'a str,
    start_up: f64,
    steady: f64,
    x: f64,
    y: f64,
}

impl<'a> StartUpPlot<'a> {
    /// `None` unless some benchmarks have both figures. Ratios are against the baseline's.
    pub fn new(report: &'a Report) -> Option<Self> {
        let ranked = report.cells.iter().filter(|row| row.rank.is_some()).map(|row| row.cell);
        let cells = [0].into_iter().chain(ranked).unique().take(MOST_POINTS).sorted().collect_vec();
        let by_benchmark = report.summary.chunks(report.experiment.cells.len());
        let figures = |row: &SummaryRow| Some([row.first_result_ns?, row.steady_ns?]);
        let whole = by_benchmark.filter_map(|rows| cells.iter().map(|&cell| figures(&rows[cell])).collect());
        let benchmarks: Vec<Vec<[f64; 2]>> = whole.collect();

        let mean = |place: usize, figure: usize| {
            geometric_mean(benchmarks.iter().map(|in_cells| in_cells[place][figure] / in_cells[0][figure]))
        };
        let means = (0..cells.len()).map(|place| mean(place, 0).zip(mean(place, 1))).collect::<Option<Vec<_>>>()?;
        let x = LogScale::new(means.iter().map(|&(start_up, _)| start_up), HORIZONTAL);
        let y = LogScale::new(means.iter().map(|&(_, steady)| steady), VERTICAL);
        let point = |(&cell, &(start_up, steady)): (&usize, _)| Point {
            name: &report.experiment.cells[cell].name,
            start_up,
            steady,
            x: x.place(start_up),
            y: y.place(steady),
        };
        Some(Self {
            over: plural(benchmarks.len(), "benchmark"),
            x_ticks: x.ticks(),
            y_ticks: y.ticks(),
            points: cells.iter().zip(&means).map(point).collect(),
        })
    }
}
