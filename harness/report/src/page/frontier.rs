//! The plot of every cell's time against its size.

use itertools::Itertools;
use serde::Serialize;

use super::grid::Axis;
use crate::cells::Standing;
use crate::format::plural;
use crate::recommendation::{is_in_grid, is_reference};
use crate::report::Report;
use crate::scale::{Scale, Tick};

/// The edges of the plotting area, which templates/frontier.svg surrounds.
const HORIZONTAL: (f64, f64) = (64.0, 590.0);
const VERTICAL: (f64, f64) = (372.0, 40.0);

/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [&str; 7] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933"];

const GREY: &str = "#777";

#[derive(Serialize)]
pub(super) struct FrontierPlot<'a> {
    over: String,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    /// Worst first, so that the best are drawn on top.
    points: Vec<Point<'a>>,
    /// The cells on the frontier, from left to right.
    steps: Vec<(f64, f64)>,
    coloured_by: Option<&'a str>,
    legend: Vec<(&'a str, &'static str)>,
}

#[derive(Serialize)]
struct Point<'a> {
    name: &'a str,
    time: f64,
    size: f64,
    x: f64,
    y: f64,
    y_low: f64,
    y_high: f64,
    colour: &'static str,
    baseline: bool,
    reference: bool,
    winner: bool,
    /// The place of its cell, if the page has an entry for that.
    link: Option<usize>,
}

impl<'a> FrontierPlot<'a> {
    pub fn new(
        report: &'a Report,
        group: usize,
        winner: Option<usize>,
        colour_by: Option<&Axis<'a>>,
        linked: &[usize],
    ) -> Self {
        let ranked = report.cells.iter().filter_map(|row| Some((row.cell, row.standing_in(group)?))).collect_vec();
        let x = Scale::new(ranked.iter().map(|(_, it)| it.size_ratio), HORIZONTAL);
        let y = Scale::new(ranked.iter().flat_map(|(_, it)| [it.time_ratio.low, it.time_ratio.high]), VERTICAL);
        let colour_by = colour_by.filter(|axis| axis.values.len() <= COLOURS.len());
        let legend = colour_by.iter().flat_map(|axis| axis.values.iter().copied().zip(COLOURS)).collect_vec();

        let point = |&(index, Standing { time_ratio, size_ratio }): &(usize, Standing)| {
            let cell = &report.experiment.cells[index];
            let value = colour_by.filter(|_| is_in_grid(cell)).map(|axis| cell.value(axis.knob));
            Point {
                name: &cell.name,
                time: time_ratio.estimate,
                size: size_ratio,
                x: x.place(size_ratio),
                y: y.place(time_ratio.estimate),
                y_low: y.place(time_ratio.low),
                y_high: y.place(time_ratio.high),
                colour: legend.iter().find(|(own, _)| Some(*own) == value).map_or(GREY, |&(_, colour)| colour),
                baseline: index == 0,
                reference: is_reference(cell),
                winner: Some(index) == winner,
                link: linked.contains(&index).then_some(index),
            }
        };
        let frontier = report.cells.iter().rev().filter(|row| row.means.get(group).is_some_and(|it| it.on_frontier));
        let frontier = frontier.filter_map(|row| Some(point(&(row.cell, row.standing_in(group)?))));
        Self {
            over: plural(report.in_group(group).count(), &report.noun_for(group)),
            x_ticks: x.ticks(),
            y_ticks: y.ticks(),
            steps: frontier.map(|point| (point.x, point.y)).dedup().collect(),
            points: ranked.iter().rev().map(point).collect(),
            coloured_by: colour_by.map(|axis| axis.knob),
            legend,
        }
    }
}
