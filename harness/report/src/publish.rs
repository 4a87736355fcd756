//! Derives a report from a results folder, and writes its tables and its page there.

use std::fs;

use anyhow::Result;
use pgolab_model::{Drafts, Extent, Manifest, Observations, Progress, ResultsFolder, files};

use crate::context::{describe_host, describe_toolchains};
use crate::counts::Counts;
use crate::report::Report;
use crate::samples::Timings;
use crate::table::{self, Formats, LargeTable};
use crate::{cells, decisions, page, summary};

pub const PAGE: &str = "report.html";

impl Report {
    /// Derives every table, and writes it into the folder. A shard cannot rank its cells, and gets only its summary.
    pub fn write(folder: &ResultsFolder, formats: Formats, progress: &dyn Progress) -> Result<Self> {
        // No table is replaced until all of them have been derived.
        let drafts = Drafts::in_folder(folder.root())?;
        let report = Self::derive(folder, Some((&drafts, formats, progress)))?;
        // The page is written last, and so vouches for the tables.
        _ = fs::remove_file(folder.file(PAGE));
        drafts.commit().map(|()| report)
    }

    /// Derives only the small tables, which is quick, and writes nothing.
    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        Self::derive(folder, None)
    }

    fn derive(folder: &ResultsFolder, output: Option<(&Drafts, Formats, &dyn Progress)>) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let seen = Observations::read(folder)?;
        let (timings, counts) = (Timings::new(&seen.samples, &seen.long_runs)?, Counts::read(folder)?);
        let (mut summary, groups) = summary::rows(&seen, &manifest, &timings)?;
        let summary_frame = summary::complete(&mut summary, &manifest.experiment, &timings, &counts)?;
        if let Some((out, ..)) = output {
            table::write_csv(out, "summary", &summary_frame)?;
        }
        let origin = vec![
            format!("Toolchain: {}", describe_toolchains(&manifest)),
            format!("Host: {}.", describe_host(&manifest)),
        ];
        let report =
            Self { experiment: manifest.experiment, summary, summary_frame, groups, origin, ..Self::default() };
        if matches!(manifest.extent, Extent::Shard { shard, .. } if shard.count > 1) {
            return Ok(report);
        }
        let report = Self { confirmation: Self::read_confirmation(folder)?, ..report.ranked() };
        if let Some((out, formats, progress)) = output {
            let Self { experiment, cells, groups, .. } = &report;
            table::write_csv(out, "cells", &cells::frame(experiment, cells, groups)?)?;
            table::write_csv(out, "groups", &cells::frame_by_group(experiment, cells, groups)?)?;
            LargeTable::create(out, "samples", formats, timings.samples.columns().to_vec())?.finish()?;
            LargeTable::create(out, "long_runs", formats, timings.long_runs.columns().to_vec())?.finish()?;
            decisions::write(folder, out, formats, &counts, progress)?;
        }
        Ok(report)
    }

    fn read_confirmation(folder: &ResultsFolder) -> Result<Option<Box<Self>>> {
        let own = Some(folder.confirmation()).filter(ResultsFolder::is_finished);
        own.map(|own| own.ensure_undamaged().and_then(|()| Self::read(&own)).map(Box::new)).transpose()
    }

    /// `name` is [`PAGE`], unless the report has been given another baseline or a filter.
    pub fn write_page(&self, folder: &ResultsFolder, name: &str) -> Result<()> {
        files::write_whole(&folder.file(name), page::html(folder, self, None)?.as_bytes())
    }

    /// Whether the folder has its page and all its tables.
    pub fn is_published(folder: &ResultsFolder) -> bool {
        Self::is_tabulated(folder) && folder.file(PAGE).is_file()
    }

    /// Whether the folder has all its tables.
    pub fn is_tabulated(folder: &ResultsFolder) -> bool {
        let large = ["samples", "methods", "sites", "guesses", "inlines"].map(|table| format!("{table}.parquet"));
        large.iter().map(String::as_str).chain(["summary.csv", "cells.csv"]).all(|it| folder.file(it).is_file())
    }
}
