//! The same cells of two toolchains side by side, and whether they rank them alike.

use std::cmp::Ordering;
use std::collections::HashMap;

use itertools::Itertools;
use pgolab_model::{Cell, TOOLCHAIN};
use pgolab_stats::Ratio;
use serde::Serialize;

use crate::cells::Standing;
use crate::format::{interval, percent, plural};
use crate::report::Report;

/// A table of the settings that a sweep has on both of two toolchains.
#[derive(Serialize)]
pub struct Rankings {
    pub header: Vec<String>,
    /// Best first, by the first toolchain.
    pub rows: Vec<Vec<String>>,
    pub conclusion: String,
}

/// One setting, with how it fared on each toolchain.
struct Shared<'a> {
    cell: &'a Cell,
    standings: [Standing; 2],
}

impl Rankings {
    /// Sets each further toolchain beside the baseline's, if they have two or more settings in common.
    pub fn of(report: &Report) -> Vec<Self> {
        let cells = &report.experiment.cells;
        let ranked = report.cells.iter().filter_map(|row| Some((&cells[row.cell], row.standing()?))).collect_vec();
        let on = |toolchain: &str| ranked.iter().filter(|(cell, _)| cell.toolchain == toolchain).copied().collect_vec();
        let first = &cells[0].toolchain;
        let beside = |second: &String| {
            let theirs: HashMap<_, _> =
                on(second).into_iter().map(|(cell, standing)| (settings_of(cell), standing)).collect();
            let ours = on(first).into_iter().unique_by(|(cell, _)| settings_of(cell));
            let shared = ours
                .filter_map(|(cell, own)| Some(Shared { cell, standings: [own, *theirs.get(&settings_of(cell))?] }));
            Self::new([first, second], &shared.collect_vec(), &cells[0])
        };
        cells.iter().map(|cell| &cell.toolchain).unique().skip(1).filter_map(beside).collect()
    }

    fn new(toolchains: [&str; 2], shared: &[Shared<'_>], baseline: &Cell) -> Option<Self> {
        // Each toolchain's figures are against its own cell with the baseline's settings, or else against the best.
        let origin = shared.iter().find(|it| settings_of(it.cell) == settings_of(baseline)).or(shared.first());
        let origin = origin.filter(|_| shared.len() > 1)?;
        let row = |it: &Shared<'_>| {
            let figures = [0, 1].map(|side| {
                let (own, base) = (it.standings[side], origin.standings[side]);
                let time =
                    if own.time_ratio == base.time_ratio { Ratio::ONE } else { own.time_ratio.over(base.time_ratio) };
                let faster =
                    shared.iter().filter(|other| other.standings[side].time_ratio.estimate < own.time_ratio.estimate);
                let bounds = if time == Ratio::ONE { String::new() } else { format!(" ({})", interval(time)) };
                [
                    (faster.count() + 1).to_string(),
                    percent(time.estimate, 1) + &bounds,
                    percent(own.size_ratio / base.size_ratio, 2),
                ]
            });
            figures.into_iter().flatten().chain([it.cell.name_without_toolchain()]).collect()
        };
        let columns = toolchains.map(|name| [format!("{name} rank"), "time".into(), "code size".into()]);
        Some(Self {
            header: columns.into_iter().flatten().chain(["cell".into()]).collect(),
            rows: shared.iter().map(row).collect(),
            conclusion: format!(
                "Changes are from {} on each toolchain. {}",
                origin.cell.name_without_toolchain(),
                agreement(toolchains, shared)
            ),
        })
    }
}

fn settings_of(cell: &Cell) -> Vec<(&str, &str)> {
    cell.effective_values().into_iter().filter(|&(axis, _)| axis != TOOLCHAIN).collect()
}

/// Only pairs of cells that both toolchains can tell apart count, since the order of the others is noise.
fn agreement([first, second]: [&str; 2], shared: &[Shared<'_>]) -> String {
    let order = |one: &Shared<'_>, other: &Shared<'_>, side: usize| -> Option<Ordering> {
        let ratio = one.standings[side].time_ratio.over(other.standings[side].time_ratio);
        (!ratio.covers(1.0)).then(|| ratio.estimate.total_cmp(&1.0))
    };
    let pairs = shared.iter().tuple_combinations();
    let are_alike = pairs.filter_map(|(one, other)| Some(order(one, other, 0)? == order(one, other, 1)?)).collect_vec();
    let (alike, pairs) = (are_alike.iter().filter(|&&it| it).count(), plural(are_alike.len(), "pair"));
    match are_alike.iter().all_equal_value() {
        Err(None) => format!("Whether {first} and {second} agree is not known: no two cells differ clearly on both."),
        verdict => {
            let verdict = verdict.map_or("agree in part", |&all| if all { "agree" } else { "disagree" });
            format!(
                "The rankings of {first} and {second} {verdict}: of {pairs} of cells that differ clearly on both, {alike} are in the same order."
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each cell is its time on two toolchains, which is known to within 2%.
    fn conclusion(times: &[[f64; 2]]) -> String {
        let standing = |time: f64| Standing {
            size_ratio: 1.0,
            time_ratio: Ratio { estimate: time, low: time / 1.02, high: time * 1.02 },
        };
        let cell = Cell::default();
        agreement(
            ["a", "b"],
            &times.iter().map(|times| Shared { cell: &cell, standings: times.map(standing) }).collect_vec(),
        )
    }

    #[test]
    fn only_clear_differences_decide_whether_rankings_agree() {
        assert!(conclusion(&[[1.0, 2.0], [0.8, 1.5], [0.81, 1.49]]).contains("agree: of 2 pairs"));
        assert!(conclusion(&[[1.0, 1.0], [0.8, 1.2]]).contains("disagree: of 1 pair "));
        assert!(
            conclusion(&[[1.0, 1.0], [0.8, 0.8], [0.6, 0.9]])
                .contains("in part: of 3 pairs of cells that differ clearly on both, 2 ")
        );
        assert!(conclusion(&[[1.0, 1.0], [0.8, 1.01]]).contains("is not known"));
    }
}
