//! `cells.csv`: each cell's means over the benchmarks, and its rank.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use pgolab_engine::Status;
use pgolab_engine::experiment::Experiment;
use pgolab_stats::{Ratio, geometric_mean, is_on_frontier};
use polars::prelude::DataFrame;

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
    /// Absent if the cell failed.
    pub standing: Option<Standing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CellStatus {
    Ok,
    /// Some benchmarks could be compared in no cell at all. Every ranked cell's means leave out the same ones.
    Partial,
    /// It broke a benchmark that works in another cell, or it has no benchmark left.
    Failed,
}

#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub size_ratio: f64,
    pub time_ratio: Ratio,
    /// By time and then size. Equal cells share a rank.
    pub rank: usize,
    pub on_frontier: bool,
}

impl Standing {
    fn costs(&self) -> (f64, f64) {
        (self.time_ratio.estimate, self.size_ratio)
    }
}

/// Best first, with the failed cells last.
pub(crate) fn rank(experiment: &Experiment, summary: &[SummaryRow]) -> Vec<CellRow> {
    let working: HashSet<_> = summary.iter().filter(|row| works(row)).map(|row| row.benchmark.as_str()).collect();
    let by_cell = summary.iter().into_group_map_by(|row| row.cell);
    let rows_of = |cell| by_cell.get(&cell).map_or(&[][..], Vec::as_slice);
    let mut cells = (0..experiment.cells.len()).map(|cell| average(cell, rows_of(cell), &working)).collect_vec();

    let all_costs = cells.iter().flat_map(|cell| &cell.standing).map(Standing::costs).collect_vec();
    for standing in cells.iter_mut().flat_map(|cell| &mut cell.standing) {
        standing.rank = 1 + all_costs.iter().filter(|&&other| other < standing.costs()).count();
        standing.on_frontier = is_on_frontier(standing.costs(), &all_costs);
    }
    cells.sort_by_key(|cell| cell.standing.map_or(usize::MAX, |standing| standing.rank));
    cells
}

fn works(row: &SummaryRow) -> bool {
    row.status.is_usable() || row.status == Status::BaselineFailed
}

/// Leaves the rank and the frontier to be filled in.
fn average(cell: usize, rows: &[&SummaryRow], working_somewhere: &HashSet<&str>) -> CellRow {
    let comparisons = rows.iter().filter_map(|row| row.comparison).collect_vec();
    let breaks_one = rows.iter().any(|row| !works(row) && working_somewhere.contains(row.benchmark.as_str()));
    let size_ratio = geometric_mean(comparisons.iter().map(|measured| measured.size_ratio));
    let time_ratio = Ratio::geometric_mean(&comparisons.iter().map(|measured| measured.time_ratio).collect_vec());
    let means = size_ratio.zip(time_ratio).filter(|_| !breaks_one);

    let benchmarks_failed = rows.len() - comparisons.len();
    let status = match (means, benchmarks_failed) {
        (None, _) => CellStatus::Failed,
        (Some(_), 0) => CellStatus::Ok,
        (Some(_), _) => CellStatus::Partial,
    };
    let standing =
        means.map(|(size_ratio, time_ratio)| Standing { size_ratio, time_ratio, rank: 0, on_frontier: false });
    CellRow { cell, status, benchmarks_ok: comparisons.len(), benchmarks_failed, standing }
}

/// The share of a measured profile's speed-up that a cell has. Of several measured cells, the yardstick is the first
/// that differs from it in the fewest knobs.
fn recovered(experiment: &Experiment, rows: &[CellRow], row: &CellRow) -> Option<f64> {
    let own = &experiment.cells[row.cell].knobs;
    let distance = |other: &&CellRow| {
        let knobs = experiment.cells[other.cell].effective_knobs();
        (knobs.into_iter().filter(|&(knob, value)| own[knob] != value).count(), other.cell)
    };
    let measured = rows.iter().filter(|other| experiment.cells[other.cell].is_measured()).min_by_key(distance)?;
    let speed_up = |row: &CellRow| Some(1.0 / row.standing?.time_ratio.estimate - 1.0);
    Some(speed_up(row)? / speed_up(measured).filter(|&gain| gain > 0.0)?)
}

pub(crate) fn frame(experiment: &Experiment, rows: &[CellRow]) -> Result<DataFrame> {
    let cell = cell_columns(experiment, &rows.iter().map(|row| row.cell).collect_vec());
    let outcome = columns!(for row in rows;
        status: row.status.to_string(),
        benchmarks_ok: row.benchmarks_ok as u64,
        benchmarks_failed: row.benchmarks_failed as u64,
        size_ratio: row.standing.map(|standing| standing.size_ratio),
        time_ratio: row.standing.map(|standing| standing.time_ratio.estimate),
        time_ratio_low: row.standing.map(|standing| standing.time_ratio.low),
        time_ratio_high: row.standing.map(|standing| standing.time_ratio.high),
        rank: row.standing.map(|standing| standing.rank as u64),
        frontier: row.standing.map(|standing| standing.on_frontier),
        recovered: recovered(experiment, rows, row),
    );
    Ok(DataFrame::new_infer_height([cell, outcome].concat())?)
}

#[cfg(test)]
mod tests {
    use pgolab_engine::experiment::Cell;

    use super::*;
    use crate::summary::Comparison;

    /// A benchmark's time and size ratios in a cell, or its failure there.
    type Outcome = Result<(f64, f64), Status>;

    const SAME: Outcome = Ok((1.0, 1.0));

    /// Ranks cells, given one line of outcomes for each benchmark. A `*` marks the frontier.
    fn ranking<const CELLS: usize>(benchmarks: &[[Outcome; CELLS]]) -> Vec<String> {
        let cells = vec![Cell { name: String::new(), knobs: Default::default() }; CELLS];
        let experiment = Experiment { cells, ..Experiment::default() };
        let row = |benchmark: usize, cell, outcome: Outcome| SummaryRow {
            benchmark: benchmark.to_string(),
            cell,
            status: outcome.err().unwrap_or_default(),
            comparison: outcome.ok().map(|(time, size_ratio)| {
                let time_ratio = Ratio { estimate: time, low: time, high: time };
                Comparison { size_ratio, time_ns: time, time_ratio, alloc_bytes: None, start_up: Default::default() }
            }),
            ..SummaryRow::default()
        };
        let places = (0..benchmarks.len()).cartesian_product(0..CELLS);
        let summary = places.map(|(benchmark, cell)| row(benchmark, cell, benchmarks[benchmark][cell])).collect_vec();
        let describe = |CellRow { cell, status, standing, .. }| match standing {
            Some(Standing { rank, on_frontier, .. }) => {
                format!("#{rank}{} cell {cell} {status}", if on_frontier { "*" } else { "" })
            }
            None => format!("cell {cell} {status}"),
        };
        rank(&experiment, &summary).into_iter().map(describe).collect()
    }

    #[test]
    fn a_cell_recovers_a_share_of_the_speed_up_of_the_measured_cell_most_like_it() {
        let cells =
            [("none", "1", 1.0), ("measured", "1", 0.5), ("measured", "2", 1.1), ("x", "1", 0.8), ("x", "2", 0.8)];
        let cell = |(profile, guards, _): (&str, &str, f64)| Cell {
            name: String::new(),
            knobs: [("profile".into(), profile.into()), ("max_guards".into(), guards.into())].into(),
        };
        let experiment = Experiment { cells: cells.map(cell).into(), ..Experiment::default() };
        let row = |(cell, (_, _, time))| {
            let time_ratio = Ratio { estimate: time, low: time, high: time };
            let standing = Some(Standing { size_ratio: 1.0, time_ratio, rank: 0, on_frontier: false });
            CellRow { cell, status: CellStatus::Ok, benchmarks_ok: 1, benchmarks_failed: 0, standing }
        };
        let rows = cells.into_iter().enumerate().map(row).collect_vec();
        let shares = rows.iter().map(|row| recovered(&experiment, &rows, row)).collect_vec();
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
