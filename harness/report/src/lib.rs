//! Turns what a sweep left in its results folder into tables. docs/results.md describes every column.
//!
//! This crate reads nothing but that folder, and knows nothing of how to run anything.

pub mod agreement;
mod cells;
mod counts;
mod decisions;
pub mod diff;
pub mod directions;
mod export;
pub mod format;
pub mod gate;
mod inlines;
mod page;
mod publish;
mod recommendation;
mod samples;
mod summary;
mod table;
pub mod tuning;

use anyhow::Result;
pub use cells::{CellRow, CellStatus, Standing};
pub use counts::Tally;
pub use inlines::DumpTable;
use itertools::Itertools;
use pgolab_engine::experiment::Experiment;
use pgolab_engine::journal::{BenchmarkRow, BuildRow, CheckRow, EffortRow, LongRunRow, Row, latest};
use pgolab_engine::manifest::{Extent, Manifest};
use pgolab_engine::shard::Share;
use pgolab_engine::{Drafts, Progress, ResultsFolder, Status};
use pgolab_stats::Ratio;
pub use publish::PAGE;
pub use recommendation::{Confidence, Recommendation};
pub use summary::{Comparison, StartUp, SummaryRow};
pub use table::Formats;

use crate::counts::Counts;
use crate::samples::Timings;

/// The small tables, for showing to the user.
pub struct Report {
    pub experiment: Experiment,
    pub summary: Vec<SummaryRow>,
    /// Best first.
    pub cells: Vec<CellRow>,
    /// For each benchmark, the baseline timed against itself.
    pub controls: Vec<Ratio>,
}

impl Report {
    /// Derives every table, and writes it into the folder. A shard cannot rank its cells, and gets only its summary.
    pub fn write(folder: &ResultsFolder, formats: Formats, progress: &dyn Progress) -> Result<Self> {
        // No table is replaced until all of them have been derived.
        let drafts = Drafts::in_folder(&folder.file(""))?;
        let report = Self::derive(folder, Some((&drafts.folder, formats, progress)))?;
        // The page is written last, and so vouches for the tables.
        _ = std::fs::remove_file(folder.file(PAGE));
        drafts.commit().map(|()| report)
    }

    /// Derives only the small tables, which is quick, and writes nothing.
    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        Self::derive(folder, None)
    }

    fn derive(folder: &ResultsFolder, output: Option<(&ResultsFolder, Formats, &dyn Progress)>) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let experiment = manifest.experiment.clone();
        let builds = latest(BuildRow::read_all(folder)?, |row| (row.program.clone(), row.cell.clone()));
        let benchmarks = latest(BenchmarkRow::read_all(folder)?, |row| row.benchmark.clone());
        let (builds, benchmarks) = (Vec::from_iter(builds.into_values()), Vec::from_iter(benchmarks.into_values()));
        let (checks, samples) = (CheckRow::read_all(folder)?, samples::read(folder, &manifest)?);
        let long_runs = LongRunRow::read_as_samples(folder)?;

        let (timings, counts) = (Timings::new(&samples, &long_runs), Counts::read(folder)?);
        let mut summary =
            summary::rows(&experiment, &benchmarks, &builds, &checks, &timings, &counts, &Share::of(&manifest))?;
        summary::flag_first_calls(&mut summary, &EffortRow::read_if_present(folder)?);
        if let Some((out, ..)) = output {
            table::write_csv(out, "summary", &summary::frame(&experiment, &summary)?)?;
        }
        if matches!(manifest.extent, Extent::Shard { shard, .. } if shard.count > 1) {
            return Ok(Self { experiment, summary, cells: Vec::new(), controls: Vec::new() });
        }
        let cells = cells::rank(&experiment, &summary);
        if let Some((out, formats, progress)) = output {
            table::write_csv(out, "cells", &cells::frame(&experiment, &cells)?)?;
            samples::write(out, "samples", formats, &samples)?;
            samples::write(out, "long_runs", formats, &long_runs)?;
            decisions::write(folder, out, formats, &builds, &counts, progress)?;
        }

        let baselines = summary.iter().filter(|row| row.is_baseline());
        let controls = baselines.filter_map(|row| timings.ratio(&row.benchmark, &row.build.as_ref()?.binary)).collect();
        Ok(Self { experiment, summary, cells, controls })
    }

    pub fn failures(&self) -> impl Iterator<Item = &SummaryRow> + Clone {
        self.summary.iter().filter(|row| !row.status.is_usable())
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
}
