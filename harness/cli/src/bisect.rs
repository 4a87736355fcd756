//! `pgolab bisect`.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgolab_engine::bisect::{Bisection, Finding};
use pgolab_model::gate::Metric;
use pgolab_model::search::Search;
use pgolab_model::{BenchmarkRow, Experiment, Manifest, NamePattern, Observations, Status};
use pgolab_report::diff::find_cell;

use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::{culprits, output};

const MOST_BENCHMARKS_LISTED: usize = 12;

/// Find the fewest inline, guard, clone or hoist decisions that account for the difference between two cells
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if it names decisions, 3 if it names none, and 2 for a mistake in usage or set-up."
)]
pub struct Options {
    /// A results folder, which is left as it is
    #[arg(value_name = "DIR")]
    results: PathBuf,

    /// A cell: its name, or enough of KNOB=VALUE,... to single it out
    #[arg(long, value_name = "CELL")]
    head: String,

    /// The cell to compare it with
    #[arg(long, value_name = "CELL", default_value = "baseline")]
    base: String,

    /// The one benchmark whose name contains this; `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    benchmark: NamePattern,

    /// What differs: time, instructions, allocation, code-size or result
    #[arg(long, value_name = "METRIC", default_value = "time")]
    metric: Metric,

    /// The folder of the experiment file [default: the nearest above DIR that has the program, or else the working folder]
    #[arg(long, value_name = "FOLDER")]
    sources: Option<PathBuf>,

    /// The compiler [default: the pgoc beside pgolab, or else on PATH]
    #[arg(long, value_name = "PATH")]
    pgoc: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let folder = Search::results_in(&options.results)?;
    let (mut stored, seen) = (Manifest::read(&folder)?.experiment, Observations::read(&folder)?);
    let cells = [find_cell(&stored, &options.base)?.clone(), find_cell(&stored, &options.head)?.clone()];
    let BenchmarkRow { benchmark, program, .. } = find_benchmark(&seen, &options.benchmark)?;
    let stored_binaries = cells.each_ref().map(|cell| {
        seen.build(program, &cell.name).filter(|row| row.status == Status::Ok).map(|row| row.binary.clone())
    });
    let heading = format!("benchmark: {benchmark}\nbase: {}\nhead: {}\n", cells[0].name, cells[1].name);

    // The program keeps all the benchmarks that it had, since a measured profile is trained on them.
    let of_program = seen.benchmarks.values().filter(|row| row.program == *program).collect_vec();
    stored.filter.retain(|pattern| of_program.iter().any(|row| pattern.matches(&row.benchmark)));
    stored.cells = cells.into();
    let experiment = stored.with_absolute_paths(&options.find_sources(&stored, program)?);
    let bisection = Bisection { experiment, program, benchmark, metric: options.metric, stored_binaries };
    let answer = bisection.run(options.pgoc.as_deref(), &StderrProgress::new())?;
    output::print(format!("{heading}\n{}", culprits::describe(&answer, options.metric)))?;
    Ok(if matches!(answer.finding, Finding::Culprits { .. }) { Exit::Pass } else { Exit::Inconclusive })
}

/// A pattern that is a benchmark's whole name singles it out, whatever else contains it.
fn find_benchmark<'a>(seen: &'a Observations, pattern: &NamePattern) -> Result<&'a BenchmarkRow> {
    let found = seen.benchmarks.values().filter(|row| pattern.matches(&row.benchmark)).collect_vec();
    if let Ok(named) = found.iter().filter(|row| pattern.matches_whole(&row.benchmark)).exactly_one() {
        return Ok(named);
    }
    let list = found.iter().take(MOST_BENCHMARKS_LISTED).map(|row| format!("\n  {}", row.benchmark)).join("");
    match found[..] {
        [only] => Ok(only),
        [] => bail!("no benchmark in these results matches `{pattern}`"),
        _ => bail!("`{pattern}` matches {} benchmarks, and bisect takes one, such as:{list}", found.len()),
    }
}

impl Options {
    /// Results have their paths relative to the experiment's folder, and do not say where that was.
    fn find_sources(&self, stored: &Experiment, program: &str) -> Result<PathBuf> {
        let file = stored.corpus.iter().find(|file| file.program == program);
        let file = &file.with_context(|| format!("the manifest of these results lacks the program {program}"))?.path;
        let folders = match &self.sources {
            Some(chosen) => vec![path::absolute(chosen)?],
            None => {
                self.results.canonicalize()?.ancestors().map(Path::to_owned).chain([path::absolute(".")?]).collect()
            }
        };
        folders.into_iter().find(|folder| folder.join(file).is_file()).with_context(|| {
            format!("cannot find {}; name the folder of the experiment file with --sources", file.display())
        })
    }
}
