//! The grid seen along its axes: how much each knob matters, and a heat map for each two.

use itertools::Itertools;
use pgolab_model::Cell;
use pgolab_stats::{MainEffect, geometric_mean};
use serde::Serialize;

use crate::cells::Standing;
use crate::recommendation::is_in_grid;
use crate::report::Report;

pub(super) struct Grid<'a> {
    /// The ranked cells of the grid, which leaves out the baseline and the named cells.
    cells: Vec<(&'a Cell, Standing)>,
    axes: Vec<Axis<'a>>,
}

#[derive(Clone, Serialize)]
pub(super) struct Axis<'a> {
    pub knob: &'a str,
    pub values: Vec<&'a str>,
}

#[derive(Serialize)]
pub(super) struct Importance<'a> {
    pub axis: Axis<'a>,
    time: Effect<'a>,
    size: Effect<'a>,
}

#[derive(Serialize)]
struct Effect<'a> {
    best: &'a str,
    spread: f64,
    share: f64,
}

#[derive(Serialize)]
pub(super) struct HeatMap<'a> {
    rows: Axis<'a>,
    columns: Axis<'a>,
    /// By row and then column. A tile is absent if all its cells failed or were excluded.
    tiles: Vec<Vec<Option<Tile>>>,
}

#[derive(Serialize)]
struct Tile {
    time: f64,
    size: f64,
    /// From -1 to 1, on one scale for all the maps.
    heat: f64,
}

impl<'a> Grid<'a> {
    pub fn new(report: &'a Report, group: usize) -> Self {
        let ranked = report
            .cells
            .iter()
            .filter(|row| is_in_grid(&report.experiment.cells[row.cell]))
            .sorted_by_key(|row| row.cell);
        let cells =
            ranked.filter_map(|row| Some((&report.experiment.cells[row.cell], row.standing_in(group)?))).collect_vec();
        let axis = |knob| Axis { knob, values: cells.iter().map(|&(cell, _)| cell.value(knob)).unique().collect() };
        let axes = report.experiment.varying_axes().into_iter().map(axis).filter(|axis| axis.values.len() > 1);
        Self { axes: axes.collect(), cells }
    }

    /// The knob that moves time most comes first.
    pub fn importance(&self) -> Vec<Importance<'a>> {
        let of_axis = |axis: &Axis<'a>| {
            let effect = |ratio: fn(&Standing) -> f64| {
                let at = |&value: &&str| self.standings(&[(axis.knob, value)]).iter().map(ratio).collect();
                let effect = MainEffect::of(&axis.values.iter().map(at).collect_vec())?;
                Some(Effect { best: axis.values[effect.best], spread: effect.spread, share: effect.variance_share })
            };
            let (time, size) = (effect(|it| it.time_ratio.estimate)?, effect(|it| it.size_ratio)?);
            Some(Importance { axis: axis.clone(), time, size })
        };
        self.axes.iter().filter_map(of_axis).sorted_by(|a, b| b.time.spread.total_cmp(&a.time.spread)).collect()
    }

    pub fn heat_maps(&self) -> Vec<HeatMap<'a>> {
        // A floor keeps noise from being painted in full colour.
        let hottest = self.cells.iter().map(|(_, it)| it.time_ratio.estimate.ln().abs()).fold(0.02, f64::max);
        let tile = |place: &[(&str, &str)]| {
            let standings = self.standings(place);
            let time = geometric_mean(standings.iter().map(|it| it.time_ratio.estimate))?;
            let size = geometric_mean(standings.iter().map(|it| it.size_ratio))?;
            Some(Tile { time, size, heat: time.ln() / hottest })
        };
        let map = |(rows, columns): (&Axis<'a>, &Axis<'a>)| {
            let line = |&row| columns.values.iter().map(|&it| tile(&[(rows.knob, row), (columns.knob, it)])).collect();
            HeatMap { tiles: rows.values.iter().map(line).collect(), rows: rows.clone(), columns: columns.clone() }
        };
        self.axes.iter().tuple_combinations().map(map).collect()
    }

    fn standings(&self, place: &[(&str, &str)]) -> Vec<Standing> {
        let is_there = |cell: &Cell| place.iter().all(|&(knob, wanted)| cell.value(knob) == wanted);
        self.cells.iter().filter(|(cell, _)| is_there(cell)).map(|&(_, standing)| standing).collect()
    }
}
