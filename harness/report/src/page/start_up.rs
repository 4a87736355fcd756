//! The plot of every cell's time to a first result against its steady state.

use itertools::Itertools;
use pgolab_stats::Ratio;
use serde::Serialize;

use crate::format::plural;
use crate::means;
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
    /// `None` unless some benchmarks of the first group have both figures. Ratios are against the baseline's.
    pub fn new(report: &'a Report) -> Option<Self> {
        let ranked = report.cells.iter().filter(|row| row.rank.is_some()).map(|row| row.cell);
        let cells = [0].into_iter().chain(ranked).unique().take(MOST_POINTS).sorted().collect_vec();
        let figures = |row: &SummaryRow| Some([row.first_result_ns?, row.steady_ns?]);
        let is_whole = |rows: &&[SummaryRow]| cells.iter().all(|&cell| figures(&rows[cell]).is_some());
        let benchmarks = report.in_group(0).filter(is_whole).collect_vec();

        let mean = |cell: usize, figure: usize| {
            let ratio = |rows: &[SummaryRow]| Some(figures(&rows[cell])?[figure] / figures(&rows[0])?[figure]);
            let ratios = benchmarks.iter().map(|rows| (&rows[cell], ratio(rows).map(Ratio::exactly)));
            means::mean(ratios).map(|mean| mean.estimate)
        };
        let means = cells.iter().map(|&cell| mean(cell, 0).zip(mean(cell, 1))).collect::<Option<Vec<_>>>()?;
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
            over: plural(benchmarks.len(), &report.noun_for(0)),
            x_ticks: x.ticks(),
            y_ticks: y.ticks(),
            points: cells.iter().zip(&means).map(point).collect(),
        })
    }
}
