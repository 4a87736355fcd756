//! `cells.csv` and `groups.csv`: each cell's means over each group of benchmarks, and its rank.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{Cell, Experiment, Status};
use pgolab_stats::{Ratio, is_on_frontier};
use polars::prelude::DataFrame;

use crate::means::mean;
use crate::summary::SummaryRow;
use crate::table::{cell_columns, columns};

#[derive(Clone, Debug)]
pub struct CellRow {
    /// Its place in the experiment's list.
    pub cell: usize,
    pub status: CellStatus,
    /// How many benchmarks are `ok` in this cell, and how many are not.
    pub benchmarks_ok: usize,
    pub benchmarks_failed: usize,
    /// One for each of the report's groups.
    pub means: Vec<Means>,
    /// By time and then size in the first group. Equal cells share a rank. No cell has one if any is untimed.
    pub rank: Option<usize>,
}

/// A cell over one group of benchmarks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Means {
    /// Absent if the cell failed.
    pub size_ratio: Option<f64>,
    /// Absent if the cell failed or is untimed.
    pub time_ratio: Option<Ratio>,
    pub hit_rate: Option<f64>,
    pub on_frontier: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CellStatus {
    Ok,
    /// Some benchmarks could be compared in no cell at all. Every ranked cell's means leave out the same ones.
    Partial,
    /// It works, but the time of one of its benchmarks was not measured.
    Untimed,
    /// It broke a benchmark that works in another cell, or it has no benchmark left.
    Failed,
}

/// The means of a ranked cell.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub size_ratio: f64,
    pub time_ratio: Ratio,
}

impl CellRow {
    /// The means of the first group, which decides.
    pub fn deciding(&self) -> Means {
        self.means.first().copied().unwrap_or_default()
    }

    pub fn standing(&self) -> Option<Standing> {
        self.standing_in(0)
    }

    pub(crate) fn standing_in(&self, group: usize) -> Option<Standing> {
        let Means { size_ratio, time_ratio, .. } = *self.means.get(group)?;
        self.rank.and(Some(Standing { size_ratio: size_ratio?, time_ratio: time_ratio? }))
    }
}

impl Means {
    fn costs(self) -> Option<(f64, f64)> {
        Some((self.time_ratio?.estimate, self.size_ratio?))
    }
}

/// Best first, with the failed cells last. Cells that cannot be ranked keep the experiment's order.
pub(crate) fn rank(experiment: &Experiment, summary: &[SummaryRow], groups: &[String]) -> Vec<CellRow> {
    let working: HashSet<_> = summary.iter().filter(|row| works(row)).map(|row| row.benchmark.as_str()).collect();
    let by_cell = summary.iter().into_group_map_by(|row| row.cell);
    let rows_of = |cell| by_cell.get(&cell).map_or(&[][..], Vec::as_slice);
    let mut cells =
        (0..experiment.cells.len()).map(|cell| average(cell, rows_of(cell), &working, groups)).collect_vec();

    if cells.iter().all(|cell| cell.status != CellStatus::Untimed) {
        let costs_in = |group: usize| cells.iter().filter_map(|cell| cell.means[group].costs()).collect_vec();
        let all_costs = (0..groups.len()).map(costs_in).collect_vec();
        for cell in &mut cells {
            cell.rank =
                cell.deciding().costs().map(|own| 1 + all_costs[0].iter().filter(|&&other| other < own).count());
            for (means, all_costs) in cell.means.iter_mut().zip(&all_costs) {
                means.on_frontier = means.costs().is_some_and(|own| is_on_frontier(own, all_costs));
            }
        }
    }
    cells.sort_by_key(|cell| (cell.status == CellStatus::Failed, cell.rank));
    cells
}

fn works(row: &SummaryRow) -> bool {
    row.status.is_usable() || row.status == Status::BaselineFailed
}

/// Leaves the rank and the frontier to be filled in.
fn average(cell: usize, rows: &[&SummaryRow], working_somewhere: &HashSet<&str>, groups: &[String]) -> CellRow {
    let usable = rows.iter().copied().filter(|row| row.status.is_usable()).collect_vec();
    let breaks_one = rows.iter().any(|row| !works(row) && working_somewhere.contains(row.benchmark.as_str()));
    // A mean over only the timed benchmarks would pass for one over all of them.
    let is_timed = usable.iter().all(|row| row.time_ratio.is_some());
    let of_group = |group: &String| {
        let own = usable.iter().copied().filter(|row| row.group == *group && !breaks_one);
        let hit_rates = own.clone().filter_map(|row| row.hit_rate).collect_vec();
        Means {
            size_ratio: mean(own.clone().map(|row| (row, row.size_ratio.map(Ratio::exactly)))).map(|it| it.estimate),
            time_ratio: mean(own.map(|row| (row, row.time_ratio))).filter(|_| is_timed),
            hit_rate: (!hit_rates.is_empty()).then(|| hit_rates.iter().sum::<f64>() / hit_rates.len() as f64),
            on_frontier: false,
        }
    };
    let (benchmarks_ok, benchmarks_failed) = (usable.len(), rows.len() - usable.len());
    let status = match benchmarks_failed {
        _ if breaks_one || usable.is_empty() => CellStatus::Failed,
        _ if !is_timed => CellStatus::Untimed,
        0 => CellStatus::Ok,
        _ => CellStatus::Partial,
    };
    CellRow { cell, status, benchmarks_ok, benchmarks_failed, means: groups.iter().map(of_group).collect(), rank: None }
}

/// The share of a measured profile's speed-up that a cell has. Of several measured cells, it is set against the first
/// that differs from it in the fewest knobs.
fn recovered(experiment: &Experiment, rows: &[CellRow], row: &CellRow, group: usize) -> Option<f64> {
    // Across toolchains, a ratio to the baseline is no speed-up that a profile gave.
    let own = Some(&experiment.cells[row.cell]).filter(|cell| cell.toolchain == experiment.baseline().toolchain)?;
    let distance = |other: &&CellRow| {
        let values = experiment.cells[other.cell].effective_values();
        (values.into_iter().filter(|&(axis, value)| own.value(axis) != value).count(), other.cell)
    };
    let is_measured = |cell: &Cell| cell.settings.is_measured() && cell.toolchain == own.toolchain;
    let measured = rows.iter().filter(|other| is_measured(&experiment.cells[other.cell])).min_by_key(distance)?;
    let speed_up = |row: &CellRow| Some(1.0 / row.means.get(group)?.time_ratio?.estimate - 1.0);
    Some(speed_up(row)? / speed_up(measured).filter(|&gain| gain > 0.0)?)
}

/// `cells.csv`, whose means are those of the first group.
pub(crate) fn frame(experiment: &Experiment, rows: &[CellRow], groups: &[String]) -> Result<DataFrame> {
    frame_of(experiment, rows, groups, &rows.iter().map(|row| (row, 0)).collect_vec())
}

/// `groups.csv`, which has the same columns for every group.
pub(crate) fn frame_by_group(experiment: &Experiment, rows: &[CellRow], groups: &[String]) -> Result<DataFrame> {
    let lines = (0..groups.len()).flat_map(|group| rows.iter().map(move |row| (row, group)));
    frame_of(experiment, rows, groups, &lines.collect_vec())
}

/// Each line is a cell and the place of a group.
fn frame_of(
    experiment: &Experiment,
    all: &[CellRow],
    groups: &[String],
    lines: &[(&CellRow, usize)],
) -> Result<DataFrame> {
    let cell = cell_columns(experiment, &lines.iter().map(|(row, _)| row.cell).collect_vec());
    let means = |row: &CellRow, group: usize| row.means.get(group).copied().unwrap_or_default();
    let outcome = columns!(for &(row, group) in lines;
        status: row.status.to_string(),
        benchmarks_ok: row.benchmarks_ok as u64,
        benchmarks_failed: row.benchmarks_failed as u64,
        size_ratio: means(row, group).size_ratio,
        time_ratio: means(row, group).time_ratio.map(|ratio| ratio.estimate),
        time_ratio_low: means(row, group).time_ratio.map(|ratio| ratio.low),
        time_ratio_high: means(row, group).time_ratio.map(|ratio| ratio.high),
        rank: row.rank.map(|rank| rank as u64),
        frontier: row.rank.map(|_| means(row, group).on_frontier),
        recovered: recovered(experiment, all, row, group),
        toolchain: experiment.cells[row.cell].toolchain.as_str(),
        group: groups.get(group).map(String::as_str),
    );
    Ok(DataFrame::new_infer_height([cell, outcome].concat())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A benchmark's time and size ratios in a cell, or its failure there.
    type Outcome = Result<(f64, f64), Status>;

    const SAME: Outcome = Ok((1.0, 1.0));

    /// Ranks cells, given one line of outcomes for each benchmark. A `*` marks the frontier.
    fn ranking<const CELLS: usize>(benchmarks: &[[Outcome; CELLS]]) -> Vec<String> {
        let cells = vec![Cell::default(); CELLS];
        let experiment = Experiment { cells, ..Experiment::default() };
        let row = |benchmark: usize, cell, outcome: Outcome| SummaryRow {
            benchmark: benchmark.to_string(),
            cell,
            status: outcome.err().unwrap_or_default(),
            size_ratio: outcome.ok().map(|(_, size)| size),
            time_ratio: outcome.ok().map(|(time, _)| Ratio { estimate: time, low: time, high: time }),
            ..SummaryRow::default()
        };
        let places = (0..benchmarks.len()).cartesian_product(0..CELLS);
        let summary = places.map(|(benchmark, cell)| row(benchmark, cell, benchmarks[benchmark][cell])).collect_vec();
        let describe = |CellRow { cell, status, rank, means, .. }| match rank {
            Some(rank) => format!("#{rank}{} cell {cell} {status}", if means[0].on_frontier { "*" } else { "" }),
            None => format!("cell {cell} {status}"),
        };
        rank(&experiment, &summary, &[String::new()]).into_iter().map(describe).collect()
    }

    #[test]
    fn a_cell_recovers_a_share_of_the_speed_up_of_the_measured_cell_most_like_it() {
        let cells =
            [("none", "1", 1.0), ("measured", "1", 0.5), ("measured", "2", 1.1), ("x", "1", 0.8), ("x", "2", 0.8)];
        let cell = |(profile, guards, _): (&str, &str, f64)| {
            Cell::default().with("", &[("profile".into(), profile.into()), ("max_guards".into(), guards.into())].into())
        };
        let experiment = Experiment { cells: cells.map(cell).into(), ..Experiment::default() };
        let row = |(cell, (_, _, time))| {
            let time_ratio = Some(Ratio { estimate: time, low: time, high: time });
            CellRow {
                means: vec![Means { time_ratio, ..Means::default() }],
                ..average(cell, &[], &HashSet::new(), &[])
            }
        };
        let rows = cells.into_iter().enumerate().map(row).collect_vec();
        let shares = rows.iter().map(|row| recovered(&experiment, &rows, row, 0)).collect_vec();
        assert_eq!(shares, [Some(0.0), Some(1.0), None, Some(0.25), None]);
    }

    #[test]
    fn time_decides_and_size_breaks_ties() {
        assert_eq!(
            ranking(&[[SAME, Ok((0.5, 1.2)), Ok((0.5, 1.1)), SAME]]),
            ["#1* cell 2 ok", "#2 cell 1 ok", "#3* cell 0 ok", "#3* cell 3 ok"]
        );
    }

    #[test]
    fn a_cell_that_breaks_a_benchmark_is_not_ranked_however_fast() {
        assert_eq!(
            ranking(&[[SAME, Ok((0.1, 1.0))], [SAME, Err(Status::Crashed)]]),
            ["#1* cell 0 ok", "cell 1 failed"]
        );
    }

    #[test]
    fn a_benchmark_that_works_nowhere_is_left_out() {
        assert_eq!(
            ranking(&[[SAME, Ok((0.5, 1.0))], [Err(Status::InvalidSource); 2]]),
            ["#1* cell 1 partial", "#2 cell 0 partial"]
        );
    }

    #[test]
    fn a_failing_baseline_excuses_no_other_failure() {
        assert_eq!(
            ranking(&[[SAME; 3], [Err(Status::Crashed), Err(Status::BaselineFailed), Err(Status::WrongOutput)]]),
            ["#1* cell 1 partial", "cell 0 failed", "cell 2 failed"]
        );
    }
}
