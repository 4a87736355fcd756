//! Sets the winner against the baseline, the runner-up and the defaults, in the first group.

use std::collections::HashMap;

use pgolab_stats::Ratio;

use super::shortlist::{Shortlist, time_over};
use crate::means::mean;
use crate::report::Report;

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    /// The name of the other cell.
    pub rival: String,
    /// The winner's over the rival's.
    pub time: Ratio,
    pub size: f64,
    /// Whether its pairs played no part in choosing the winner. If they did, its interval allows for that choice.
    pub is_fresh: bool,
}

pub(super) struct Comparisons {
    pub baseline: Comparison,
    pub runner_up: Option<Comparison>,
    /// Absent if the defaults were never timed.
    pub defaults: Option<Comparison>,
}

impl Comparisons {
    pub fn of(report: &Report, shortlist: &Shortlist) -> Option<Self> {
        let cells = &report.experiment.cells;
        let against = |rival: &str| {
            fresh(report, &cells[shortlist.winner].name, rival)
                .or_else(|| from_sweep(report, shortlist, cells.iter().position(|cell| cell.name == rival)?))
        };
        Some(Self {
            baseline: against(&cells[0].name)?,
            runner_up: shortlist.runner_up.and_then(|cell| against(&cells[cell].name)),
            defaults: report.experiment.defaults_beside(&cells[shortlist.winner]).and_then(|cell| against(&cell.name)),
        })
    }
}

fn from_sweep(report: &Report, shortlist: &Shortlist, rival: usize) -> Option<Comparison> {
    let size = |cell| report.cells.iter().find(|row| row.cell == cell)?.deciding().size_ratio;
    Some(Comparison {
        rival: report.experiment.cells[rival].name.clone(),
        time: time_over(report, 0, shortlist.winner, rival)?.as_best_of(if rival == 0 { shortlist.rivals } else { 1 }),
        size: size(shortlist.winner)? / size(rival)?,
        is_fresh: false,
    })
}

/// Gives nothing unless the confirmation has these two cells on every benchmark that decides.
fn fresh(report: &Report, winner: &str, rival: &str) -> Option<Comparison> {
    let confirmation = report.confirmation.as_ref().filter(|it| it.experiment.baseline().name == winner)?;
    let place = confirmation.experiment.cells.iter().position(|cell| cell.name == rival)?;
    let by_name: HashMap<_, _> = confirmation.by_benchmark().map(|rows| (&rows[0].benchmark, &rows[place])).collect();
    let rows: Vec<_> =
        report.in_group(0).map(|rows| by_name.get(&rows[0].benchmark).copied()).collect::<Option<_>>()?;
    Some(Comparison {
        rival: rival.into(),
        time: Ratio::ONE.over(mean(rows.iter().map(|&row| (row, row.time_ratio)))?),
        size: 1.0 / mean(rows.iter().map(|&row| (row, row.size_ratio.map(Ratio::exactly))))?.estimate,
        is_fresh: true,
    })
}
