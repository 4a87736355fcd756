//! What the axes did: how much of the gain is theirs, and which of their values changed no binary.

use std::collections::HashMap;

use itertools::Itertools;
use pgolab_model::{Cell, TOOLCHAIN};

use super::shortlist::{Shortlist, time_over};
use crate::format::with_interval;
use crate::report::Report;
use crate::text_table::TextTable;

/// Only the grid's cells are named by their assignments. Any other would weigh on one value of each axis.
pub(crate) fn is_in_grid(cell: &Cell) -> bool {
    cell.name.split_once('=').is_some_and(|(knob, _)| knob == TOOLCHAIN || cell.settings.given().contains_key(knob))
}

/// The cells that could be shipped, without the baseline. The fastest comes first.
fn options(shortlist: &Shortlist) -> Vec<usize> {
    shortlist.candidates.iter().copied().filter(|&cell| cell != 0).collect()
}

/// Splits the winner's change into what even the slowest cell has, and the rest.
pub(super) fn shared_gain(report: &Report, shortlist: &Shortlist) -> Option<String> {
    let [_, .., slowest] = options(shortlist)[..] else { return None };
    let (shared, own) = (time_over(report, 0, slowest, 0)?, time_over(report, 0, shortlist.winner, slowest)?);
    let (shared_text, own_text) = (with_interval(shared), with_interval(own));
    let start = match shared.high < 1.0 {
        true => format!("Every cell shares a change of {shared_text}, which even the slowest has."),
        false => format!("No gain is sure to be common to all the cells, since the slowest has {shared_text}."),
    };
    (shortlist.winner != 0).then(|| format!("{start} From there to the winner, the axes add {own_text}."))
}

/// The benchmarks that have one binary in every cell but the baseline, and so owe their change to no axis.
pub(super) fn unmoved(report: &Report, shortlist: &Shortlist) -> TextTable {
    let options = options(shortlist);
    let rows = report.by_benchmark().filter(|_| options.len() > 1).filter_map(|rows| {
        let binary = options.iter().map(|&cell| rows[cell].binary()).all_equal_value().ok()?;
        let time = rows[options[0]].time_ratio.filter(|_| binary != rows[0].binary())?;
        Some(vec![rows[0].benchmark.clone(), rows[0].group.clone(), with_interval(time)])
    });
    TextTable::new(["benchmark", "group", "time"], rows)
}

/// A sentence for each set of an axis's values that give the same binaries, whatever the other axes are.
pub(super) fn idle_values(report: &Report) -> Vec<String> {
    let ranked = report.cells.iter().filter(|row| row.rank.is_some()).map(|row| row.cell).sorted();
    let grid =
        ranked.map(|place| (place, &report.experiment.cells[place])).filter(|(_, cell)| is_in_grid(cell)).collect_vec();
    let (axes, mut sentences) = (report.experiment.varying_axes(), Vec::new());
    for &axis in &axes {
        let binaries_at = |value: &str| -> HashMap<_, _> {
            let others =
                |cell: &Cell| axes.iter().filter(|&&it| it != axis).map(|it| cell.value(it).to_owned()).collect_vec();
            let binaries = |place: usize| report.by_benchmark().map(|rows| rows[place].binary()).collect_vec();
            grid.iter()
                .filter(|(_, cell)| cell.value(axis) == value)
                .map(|&(place, cell)| (others(cell), binaries(place)))
                .collect()
        };
        let values = grid.iter().map(|(_, cell)| cell.value(axis)).unique().map(|value| (value, binaries_at(value)));
        let mut sets: Vec<(Vec<&str>, HashMap<_, _>)> = Vec::new();
        for (value, own) in values {
            let is_alike = |theirs: &HashMap<_, _>| {
                own.iter().filter_map(|(others, it)| Some(theirs.get(others)? == it)).all_equal_value() == Ok(true)
            };
            match sets.iter_mut().find(|(_, theirs)| is_alike(theirs)) {
                Some((set, _)) => set.push(value),
                None => sets.push((vec![value], own)),
            }
        }
        sentences.extend(sets.iter().filter(|(set, _)| set.len() > 1).map(|(set, _)| match sets.len() {
            1 => format!("{axis} changed no binary."),
            _ => format!("These values of {axis} give the same binaries: {}.", set.join(", ")),
        }));
    }
    sentences
}
