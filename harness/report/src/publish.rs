//! The page, which is written after the tables.

use std::fs;

use anyhow::{Context, Result};
use pgolab_engine::ResultsFolder;

use crate::{Report, page};

pub const PAGE: &str = "report.html";

impl Report {
    pub fn write_page(&self, folder: &ResultsFolder) -> Result<()> {
        let (unfinished, page) = (folder.file(&format!(".{PAGE}")), folder.file(PAGE));
        let written = fs::write(&unfinished, page::html(folder, self, None)?);
        written.and_then(|()| fs::rename(unfinished, &page)).with_context(|| format!("cannot write {}", page.display()))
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
