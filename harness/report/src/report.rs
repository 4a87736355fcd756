//! The small tables of a sweep, and the findings that both the terminal and the page show.

use itertools::Itertools;
use pgolab_model::{Experiment, Status};
use pgolab_stats::Ratio;
use polars::prelude::DataFrame;

use crate::cells::{CellRow, CellStatus};
use crate::format::{interval, percent, plural};
use crate::summary::SummaryRow;

#[derive(Default)]
pub struct Report {
    pub experiment: Experiment,
    pub summary: Vec<SummaryRow>,
    /// The same rows, with every column of `summary.csv`.
    pub(crate) summary_frame: DataFrame,
    /// Best first.
    pub cells: Vec<CellRow>,
    /// For each benchmark, the baseline timed against itself.
    pub controls: Vec<Ratio>,
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = &SummaryRow> + Clone {
        self.summary.iter().filter(|row| !row.status.is_usable())
    }

    /// The first row for each benchmark and way of failing, with the number of cells that fail so.
    pub fn distinct_failures(&self) -> Vec<(&SummaryRow, usize)> {
        let own = self.failures().filter(|row| row.status != Status::BaselineFailed);
        let cells = own.clone().counts_by(|row| (&row.benchmark, row.status));
        let distinct = own.unique_by(|row| (&row.benchmark, row.status));
        distinct.map(|row| (row, cells[&(&row.benchmark, row.status)])).collect()
    }

    /// Each benchmark whose first call costs far more than its later ones, with how many times as much.
    pub fn costly_first_calls(&self) -> impl Iterator<Item = (&str, f64)> {
        let baselines = self.summary.iter().filter(|row| row.is_baseline());
        baselines.filter_map(|row| Some((row.benchmark.as_str(), row.first_call_ratio?)))
    }

    /// One row for each benchmark that has this status in some cell.
    pub fn benchmarks_that_are(&self, status: Status) -> Vec<&SummaryRow> {
        self.summary.iter().filter(|row| row.status == status).unique_by(|row| &row.benchmark).collect()
    }

    /// A sentence that says why no cell is ranked, if the reason is a missing time.
    pub fn missing_time(&self) -> Option<String> {
        self.cells.iter().find(|row| row.status == CellStatus::Untimed)?;
        let untimed = self.summary.iter().filter(|row| row.status.is_usable() && row.time_ratio.is_none());
        let benchmarks = plural(untimed.unique_by(|row| &row.benchmark).count(), "benchmark");
        Some(format!("Time was not measured for {benchmarks}, so no cell is ranked or recommended."))
    }

    /// Sentences on what its cells do not measure alike, if they are on several back ends.
    pub fn mixed_backends(&self) -> Option<String> {
        self.experiment.cells.iter().find(|cell| !self.experiment.is_on_baseline_backend(cell))?;
        let sizes = "Code sizes differ in kind: a JIT's is of the methods that ran, and a binary's of all that could.";
        let programs = "A plain program's time includes its start in a binary, and not under a JIT.";
        Some(format!("Only cells on the baseline's back end can be recommended.\n{sizes}\n{programs}"))
    }

    /// Sentences on the baseline timed against itself, if it was.
    pub fn control(&self) -> Option<String> {
        let mean = Ratio::geometric_mean(&self.controls)?;
        let false_alarms = self.controls.iter().filter(|control| !control.covers(1.0)).count();
        Some(format!(
            "the baseline against itself measured {} ({}).\n\
             It seemed to differ on {false_alarms} of {} benchmarks, where chance gives 1 in 20.",
            percent(mean.estimate, 1),
            interval(mean),
            self.controls.len(),
        ))
    }
}
