//! The small tables of a sweep, and the findings that both the terminal and the page show.

use itertools::Itertools;
use pgolab_model::{Experiment, Status};
use pgolab_stats::Ratio;
use polars::prelude::DataFrame;

use crate::cells::{self, CellRow, CellStatus};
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
    /// The groups that have a usable benchmark. The first one decides.
    pub groups: Vec<String>,
    /// The lines on its toolchains and its host, and on any way in which it is narrowed.
    pub(crate) origin: Vec<String>,
    /// The winner's fresh pairs, as a report whose baseline is the winner.
    pub(crate) confirmation: Option<Box<Report>>,
}

impl Report {
    /// Ranks the cells from the summary.
    pub(crate) fn ranked(mut self) -> Self {
        let usable = self.summary.iter().filter(|row| row.status.is_usable());
        self.groups.retain(|group| usable.clone().any(|row| row.group == *group));
        Self { cells: cells::rank(&self.experiment, &self.summary, &self.groups), ..self }
    }

    /// The rows of each benchmark, in the order of the cells.
    pub(crate) fn by_benchmark(&self) -> impl Iterator<Item = &[SummaryRow]> + Clone {
        self.summary.chunk_by(|one, other| one.benchmark == other.benchmark)
    }

    /// As [`Self::by_benchmark`], for those of a group that work in the baseline.
    pub(crate) fn in_group(&self, group: usize) -> impl Iterator<Item = &[SummaryRow]> + Clone {
        self.by_benchmark()
            .filter(move |rows| Some(&rows[0].group) == self.groups.get(group) && rows[0].status.is_usable())
    }

    /// What to call a benchmark of a group. The only group goes unnamed.
    pub(crate) fn noun_for(&self, group: usize) -> String {
        if self.groups.len() > 1 { format!("{} benchmark", self.groups[group]) } else { "benchmark".into() }
    }

    /// The lines that open every form of the report: its toolchains, its host and its corpus.
    pub fn context(&self) -> Vec<String> {
        let programs = plural(self.summary.iter().map(|row| &row.program).dedup().count(), "program");
        let corpus = format!("Corpus: {} in {programs}.", plural(self.by_benchmark().count(), "benchmark"));
        let sizes =
            self.groups.iter().enumerate().map(|(place, name)| format!("{name} has {}", self.in_group(place).count()));
        let groups = match &self.groups[..] {
            [first, _, ..] => format!(" Of the groups, {}; {first} decides.", sizes.format(", ")),
            _ => String::new(),
        };
        self.origin.iter().cloned().chain([corpus + &groups]).collect()
    }

    /// The first failure of one of the sweep's own cells in the confirmation.
    pub fn failure_when_confirmed(&self) -> Option<(&str, &SummaryRow)> {
        let fresh = self.confirmation.as_ref()?;
        let is_new = |row: &&SummaryRow| {
            row.status != Status::BaselineFailed && self.failures().all(|it| it.benchmark != row.benchmark)
        };
        let mut named =
            fresh.failures().filter(is_new).map(|row| (fresh.experiment.cells[row.cell].name.as_str(), row));
        named.find(|(name, _)| self.experiment.cells.iter().any(|cell| cell.name == *name))
    }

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
        let controls = self.by_benchmark().filter_map(|rows| rows[0].control).collect_vec();
        let mean = Ratio::geometric_mean(&controls)?;
        let false_alarms = controls.iter().filter(|control| !control.covers(1.0)).count();
        Some(format!(
            "the baseline against itself measured {} ({}).\n\
             It seemed to differ on {false_alarms} of {} benchmarks, where chance gives 1 in 20.",
            percent(mean.estimate, 1),
            interval(mean),
            controls.len(),
        ))
    }
}
