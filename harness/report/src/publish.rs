//! What is written for people to read: the page, and a copy of the results small enough to commit.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pgolab_engine::ResultsFolder;
use pgolab_engine::manifest::Manifest;
use serde_json::json;

use crate::{Report, page, summary, table};

pub const PAGE: &str = "report.html";

/// Marks a folder as an export, which another may replace.
const ABOUT: &str = "about.json";

impl Report {
    pub fn write_page(&self, folder: &ResultsFolder) -> Result<()> {
        let (unfinished, page) = (folder.file(&format!(".{PAGE}")), folder.file(PAGE));
        write(&unfinished, page::html(folder, self, None)?)?;
        fs::rename(unfinished, &page).with_context(|| format!("cannot write {}", page.display()))
    }

    /// Whether the folder has its page and all its tables.
    pub fn is_published(folder: &ResultsFolder) -> bool {
        let large = ["samples", "methods", "sites", "guesses", "inlines"].map(|table| format!("{table}.parquet"));
        large.iter().map(String::as_str).chain(["summary.csv", "cells.csv", PAGE]).all(|it| folder.file(it).is_file())
    }

    /// Copies the small tables and the main plots, with a note of their origin that names no path or host.
    pub fn export(&self, folder: &ResultsFolder, to: &Path) -> Result<()> {
        fs::create_dir_all(to).with_context(|| format!("cannot create {}", to.display()))?;
        let Manifest { format_version, started, tools, host, .. } = Manifest::read(folder)?;
        let about = json!({
            "format_version": format_version,
            "started": started,
            "tools": tools,
            "host": { "cpu": host.cpu, "cores": host.cores },
            "backend": self.experiment.backend,
            "measurement": self.experiment.measurement,
            "baseline": self.experiment.baseline().knobs,
        });
        let mut files = vec![(ABOUT, serde_json::to_string_pretty(&about)? + "\n")];
        files.push(("frontier.svg", page::frontier_svg(self)?));
        files.extend(page::start_up_svg(self)?.map(|plot| ("start-up.svg", plot)));
        files.push(("cells.csv", fs::read_to_string(folder.file("cells.csv")).context("cannot read cells.csv")?));
        let mut summary = Vec::new();
        table::append_csv(&mut summary, &summary::frame(&self.experiment, &self.summary)?.drop("host")?, true)?;
        files.push(("summary.csv", String::from_utf8(summary)?));

        for path in files.iter().map(|(name, _)| to.join(name)) {
            ensure!(!path.exists() || to.join(ABOUT).exists(), "{} exists, and is no earlier export", path.display());
        }
        files.into_iter().try_for_each(|(name, text)| write(&to.join(name), text))
    }
}

fn write(path: &Path, text: String) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
