//! `pgolab report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pgolab_engine::ResultsFolder;
use pgolab_report::{Formats, PAGE, Recommendation, Report};

use crate::progress::StderrProgress;
use crate::{Exit, output, ranking};

/// Rebuild a sweep's tables and its HTML page from the stored rows
#[derive(clap::Args)]
pub struct Options {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,

    /// Write the Parquet tables as CSV too
    #[arg(long)]
    csv: bool,

    /// Also copy the small tables and the main plot, as SVG, into this folder
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let folder = ResultsFolder::open(&options.results)?;
    let report = publish(&folder, &options.results, options.csv)?;
    if let Some(to) = &options.export {
        report.export(&folder, to)?;
    }
    Ok(Exit::Pass)
}

/// Writes the tables and the page, and prints the ranking. `shown` is the folder as the user named it.
pub fn publish(folder: &ResultsFolder, shown: &Path, csv: bool) -> Result<Report> {
    let formats = if csv { Formats::ParquetAndCsv } else { Formats::Parquet };
    let report = Report::write(folder, formats, &StderrProgress::new())?;
    report.write_page(folder)?;
    let advice =
        Recommendation::of(&report).map(|it| format!("{}.\n{}\n\n", it.headline(&report), it.grounds().join("\n")));
    output::print(format!(
        "{}\n{}The report is {}\nThe tables are in {}\n",
        ranking::describe(&report),
        advice.unwrap_or_default(),
        shown.join(PAGE).display(),
        shown.display()
    ))?;
    Ok(report)
}
