//! `pgolab report`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pgoc_contract::outputs::{Recognizer, ensure_safe};
use pgolab_model::history::History;
use pgolab_model::search::Search;
use pgolab_model::{NamePattern, ResultsFolder};
use pgolab_report::tuning::Findings;
use pgolab_report::{Formats, MARKDOWN_START, PAGE, Report};

use crate::exit::Exit;
use crate::output::STDOUT;
use crate::progress::StderrProgress;
use crate::{cache, findings, history, output, ranking};

/// The page of a report that has been given another baseline or a filter.
const VIEW: &str = "view.html";

const MARKDOWN: Recognizer = |text| text.starts_with(MARKDOWN_START.as_bytes());

/// Rebuild a sweep's tables and its HTML page from the stored rows, or look at it another way
#[derive(clap::Args)]
pub struct Options {
    /// The results of a sweep, of `pgolab tune` or of `pgolab history`
    #[arg(value_name = "DIR")]
    results: PathBuf,

    /// Write the Parquet tables as CSV too
    #[arg(long, conflicts_with_all = ["baseline", "filter"])]
    csv: bool,

    /// Also copy the small tables, the Markdown and the main plot, as SVG, into this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["baseline", "filter"])]
    export: Option<PathBuf>,

    /// Write one screen of Markdown for a pull request. `-` is stdout, in place of the ranking
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STDOUT)]
    markdown: Option<PathBuf>,

    /// Compare every cell with this one. The page is then view.html, and the tables stay as they are
    #[arg(long, value_name = "CELL")]
    baseline: Option<String>,

    /// Likewise, over only the benchmarks whose name contains this; `*` stands for any text. Repeat it to take more
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<NamePattern>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let (search, folder) = (Search::open(&options.results)?, Search::results_in(&options.results)?);
    let (markdown, is_view) = (options.markdown.as_deref(), options.baseline.is_some() || !options.filter.is_empty());
    ensure_safe(markdown.filter(|&path| path != STDOUT).map(|path| (path, MARKDOWN)), &[&options.results])?;
    let is_history = History::read(&folder)?.is_some();
    let is_sweep = search.is_none() && !is_history;
    ensure!(
        is_sweep || !(is_view || markdown.is_some()),
        "--markdown, --baseline and --filter are for a sweep's results"
    );

    let report = match &search {
        Some(search) => findings::publish(search, &options.results, formats(options.csv))?,
        None if is_history => history::publish(&folder, &options.results, formats(options.csv))?,
        None => options.report_on_sweep(&folder, is_view)?,
    };
    markdown.map(|path| output::print_or_save(path, &report.markdown())).transpose()?;
    if let Some(to) = &options.export {
        let of_search = search.as_ref().map(|search| Findings { search, confirmation: &report }.small_files());
        report.export(&folder, of_search.transpose()?.unwrap_or_default(), to)?;
    }
    Ok(Exit::Pass)
}

impl Options {
    fn report_on_sweep(&self, folder: &ResultsFolder, is_view: bool) -> Result<Report> {
        let (report, page) = match is_view {
            true => (self.view(Report::read(folder)?)?, VIEW),
            false => (Report::write(folder, formats(self.csv), &StderrProgress::new())?, PAGE),
        };
        report.write_page(folder, page)?;
        if self.markdown.as_deref() != Some(Path::new(STDOUT)) {
            announce(&report, &self.results, page)?;
        }
        Ok(report)
    }

    fn view(&self, mut report: Report) -> Result<Report> {
        if let Some(cell) = &self.baseline {
            report = report.against(cell)?;
        }
        if self.filter.is_empty() { Ok(report) } else { report.filtered(&self.filter) }
    }
}

fn formats(csv: bool) -> Formats {
    if csv { Formats::ParquetAndCsv } else { Formats::Parquet }
}

/// Writes the tables and the page, and prints the ranking. `shown` is the folder as the user named it.
pub fn publish(folder: &ResultsFolder, shown: &Path, csv: bool) -> Result<Report> {
    let report = Report::write(folder, formats(csv), &StderrProgress::new())?;
    report.write_page(folder, PAGE)?;
    announce(&report, shown, PAGE).map(|()| report)
}

/// Writes the tables and the page of a command that has an answer of its own, and says on stderr where they are.
pub fn leave(folder: &ResultsFolder, shown: &Path, progress: &StderrProgress) -> Result<Report> {
    let report = Report::write(folder, Formats::Parquet, progress)?;
    report.write_page(folder, PAGE)?;
    cache::keep_within_limit();
    progress.print(&format!("The results are in {}, for `pgolab report` and `pgolab diff`.", shown.display()));
    Ok(report)
}

/// Prints the ranking and the recommendation.
pub fn announce(report: &Report, shown: &Path, page: &str) -> Result<()> {
    let tables = if page == PAGE { format!("\nThe tables are in {}", shown.display()) } else { String::new() };
    let places = format!("The report is {}{tables}", shown.join(page).display());
    output::print_paragraphs(ranking::describe(report).into_iter().chain([places]))
}
