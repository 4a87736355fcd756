//! `pgolab report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pgolab_model::ResultsFolder;
use pgolab_model::search::Search;
use pgolab_report::tuning::Findings;
use pgolab_report::{Formats, PAGE, Recommendation, Report};

use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::{cache, findings, output, ranking};

/// Rebuild a sweep's tables and its HTML page from the stored rows
#[derive(clap::Args)]
pub struct Options {
    /// The results of a sweep or of `pgolab tune`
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
    let (search, folder) = (Search::open(&options.results)?, Search::results_in(&options.results)?);
    let report = match &search {
        Some(search) => findings::publish(search, &options.results, formats(options.csv))?,
        None => publish(&folder, &options.results, options.csv)?,
    };
    if let Some(to) = &options.export {
        let of_search = search.as_ref().map(|search| Findings { search, confirmation: &report }.small_files());
        report.export(&folder, of_search.transpose()?.unwrap_or_default(), to)?;
    }
    Ok(Exit::Pass)
}

fn formats(csv: bool) -> Formats {
    if csv { Formats::ParquetAndCsv } else { Formats::Parquet }
}

/// Writes the tables and the page, and prints the ranking. `shown` is the folder as the user named it.
pub fn publish(folder: &ResultsFolder, shown: &Path, csv: bool) -> Result<Report> {
    let report = Report::write(folder, formats(csv), &StderrProgress::new())?;
    report.write_page(folder)?;
    announce(report, shown)
}

/// Writes the tables and the page of a command that has an answer of its own, and says on stderr where they are.
pub fn leave(folder: &ResultsFolder, shown: &Path, progress: &StderrProgress) -> Result<Report> {
    let report = Report::write(folder, Formats::Parquet, progress)?;
    report.write_page(folder)?;
    cache::keep_within_limit();
    progress.print(&format!("The results are in {}, for `pgolab report` and `pgolab diff`.", shown.display()));
    Ok(report)
}

/// Prints the ranking.
pub fn announce(report: Report, shown: &Path) -> Result<Report> {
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
