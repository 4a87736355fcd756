//! Chooses the winner and the runner-up, from the sweep's own pairs in the first group.

use itertools::Itertools;
use pgoc_contract::Profile;
use pgolab_model::Cell;
use pgolab_stats::Ratio;

use crate::cells::Standing;
use crate::means::mean;
use crate::report::Report;

/// A cell that is slower than another by no more than this is as fast, however sure the difference is.
pub(super) const TIE: f64 = 1.01;

/// Cells are given by their places in the experiment.
#[derive(Clone, Debug)]
pub struct Shortlist {
    /// It is the baseline if no cell is measurably faster.
    pub winner: usize,
    /// The fastest cell whose binaries are neither the winner's nor the baseline's.
    pub runner_up: Option<usize>,
    /// The cells that could be shipped, fastest first. The baseline is one.
    pub(super) candidates: Vec<usize>,
    /// How many distinct sets of binaries competed with the baseline.
    pub(super) rivals: usize,
    /// How many cells are as fast as the fastest.
    pub(super) tied: usize,
}

/// A cell that is there to compare with, and that no ahead-of-time compiler could or would ship.
pub(crate) fn is_reference(cell: &Cell) -> bool {
    [Profile::Measured, Profile::Wrong].contains(&cell.settings.knobs().profile)
}

impl Shortlist {
    /// `None` if the baseline has no rank, because it failed or some cell is untimed.
    pub fn of(report: &Report) -> Option<Self> {
        let (experiment, cells) = (&report.experiment, &report.experiment.cells);
        let ranked = report.cells.iter().filter_map(|row| Some((row.cell, row.standing()?)));
        // Another back end is no setting of the baseline's, and is not measured alike.
        let is_option = |cell: &Cell| !is_reference(cell) && experiment.is_on_baseline_backend(cell);
        let standings = ranked.filter(|&(cell, _)| cell == 0 || is_option(&cells[cell])).collect_vec();
        let candidates = standings.iter().map(|&(cell, _)| cell).collect_vec();
        candidates.contains(&0).then_some(())?;

        let is_tied = |&&(cell, _): &&(usize, Standing)| {
            time_over(report, 0, cell, candidates[0]).is_some_and(|ratio| ratio.low <= 1.0 || ratio.estimate <= TIE)
        };
        let tied = standings.iter().filter(is_tied).collect_vec();
        let gains = tied.iter().filter(|(_, standing)| standing.time_ratio.high < 1.0);
        let is_default =
            |cell: usize| experiment.defaults_beside(&cells[cell]).is_some_and(|it| it.name == cells[cell].name);
        let preferences = gains.map(|&&(cell, standing)| ((!is_default(cell), standing.size_ratio), cell));
        let best = preferences.min_by(|(one, _), (other, _)| one.partial_cmp(other).expect("sizes are numbers"));
        let winner = best.map_or(0, |(_, cell)| cell);

        let binaries = |cell: usize| report.in_group(0).map(|rows| rows[cell].binary()).collect_vec();
        Some(Self {
            winner,
            runner_up: candidates
                .iter()
                .copied()
                .find(|&cell| ![binaries(winner), binaries(0)].contains(&binaries(cell))),
            rivals: candidates.iter().map(|&cell| binaries(cell)).unique().count() - 1,
            tied: tied.len(),
            candidates,
        })
    }

    /// The names of the benchmarks that decide.
    pub fn benchmarks(report: &Report) -> Vec<String> {
        report.in_group(0).map(|rows| rows[0].benchmark.clone()).collect()
    }
}

/// One cell's time over another's in a group, from the sweep's own pairs.
pub(super) fn time_over(report: &Report, group: usize, cell: usize, other: usize) -> Option<Ratio> {
    mean(report.in_group(group).map(|rows| (&rows[cell], rows[cell].time_over(&rows[other]))))
}
