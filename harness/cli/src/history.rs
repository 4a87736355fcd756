//! `pgolab history`.

use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgolab_engine::history::{Request, commits_to_cover};
use pgolab_model::history::{History, Point};
use pgolab_model::{Claim, Experiment, Occupied, ResultsFolder};
use pgolab_report::history::HistoryReport;
use pgolab_report::{Formats, PAGE, Report};

use crate::destination::refusal;
use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{cache, output};

/// Measure a range of pgoc's commits, or a list of toolchains, and find the ones at which a benchmark changed
#[derive(clap::Args)]
#[command(
    after_help = "Run it again with new commits or toolchains to add them. A history that was stopped resumes too."
)]
#[command(group = clap::ArgGroup::new("points").required(true))]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// The commits of pgoc from A to B, with both, by first parents
    #[arg(long, value_name = "A..B", group = "points")]
    revs: Option<String>,

    /// Toolchains of the experiment, oldest first
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', group = "points")]
    toolchains: Vec<String>,

    /// Set a knob at every point, which otherwise has its compiler's defaults. The experiment's cells play no part
    #[arg(long = "set", value_name = "KNOB=VALUE")]
    assignments: Vec<String>,

    /// How many of the new commits to measure at first. Those between them are measured only to narrow a step
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(2..))]
    first: u32,

    /// Try the points that could not be built again
    #[arg(long)]
    retry: bool,

    /// The compiler's git repository, for --revs
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,

    /// A folder that is new, empty or this same history's [default: results/NAME-history, for NAME.toml]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let experiment = options.selection.load()?;
    let usual = Path::new("results").join(format!("{}-history", experiment.name));
    let (out, repository) = (options.out.clone().unwrap_or(usual), &path::absolute(&options.repo)?);
    ensure!(!Claim::is_plainly_occupied(&out)?, refusal(&out, Occupied::NotEmpty));
    let (points, first_points) = match &options.revs {
        Some(range) => {
            let earlier = History::read(&ResultsFolder::at(&out)?)?.unwrap_or_default();
            (commits_to_cover(repository, range, &earlier)?, options.first as usize)
        }
        None => (options.named_points(&experiment)?, usize::MAX),
    };
    let (assignments, pgoc, retries) = (&options.assignments, options.selection.pgoc.as_deref(), options.retry);
    let request = Request { experiment, points, first_points, assignments, repository, pgoc, retries };
    let claim = request.run(&out, &StderrProgress::new())?;
    cache::keep_within_limit();
    publish(&claim.folder, &out, Formats::Parquet).map(|_| Exit::Pass)
}

/// Writes the tables and the page, and prints the steps. `shown` is the folder as the user named it.
pub fn publish(folder: &ResultsFolder, shown: &Path, formats: Formats) -> Result<Report> {
    let report = Report::write(folder, formats, &StderrProgress::new())?;
    let history = HistoryReport::read(folder)?;
    history.write(folder)?;
    let places = format!("The report is {}\nThe tables are in {}", shown.join(PAGE).display(), shown.display());
    output::print_paragraphs(history.describe().into_iter().chain([places])).map(|()| report)
}

impl Options {
    fn named_points(&self, experiment: &Experiment) -> Result<Vec<Point>> {
        let typed = self.toolchains.iter().filter(|name| !name.trim().is_empty());
        let cells = typed.map(|name| experiment.parse_cell(name, &[format!("toolchain={name}")]));
        let names: Vec<_> = cells.map_ok(|cell| cell.toolchain).try_collect()?;
        ensure!(names.iter().all_unique(), "--toolchains names a toolchain twice");
        Ok(names.iter().map(|name| Point::of_toolchain(name)).collect())
    }
}
