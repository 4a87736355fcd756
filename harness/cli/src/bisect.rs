//! `pgolab bisect`.

use std::path::PathBuf;

use anyhow::Result;
use pgolab_engine::bisect::{Finding, bisect};
use pgolab_model::NamePattern;
use pgolab_model::gate::Metric;
use pgolab_report::diff::find_cells;

use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::stored::{Inputs, StoredResults};
use crate::{culprits, output};

/// Find the fewest inline, guard, clone or hoist decisions that account for the difference between two cells
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if it names decisions, 3 if it names none, and 2 for a mistake in usage or set-up."
)]
pub struct Options {
    /// A results folder, which is left as it is
    #[arg(value_name = "DIR")]
    results: PathBuf,

    /// A cell: its name, or enough of KNOB=VALUE,... to single it out [default: the other cell, if there are two]
    #[arg(long, value_name = "CELL")]
    head: Option<String>,

    /// The cell to compare it with
    #[arg(long, value_name = "CELL", default_value = "baseline")]
    base: String,

    /// The one benchmark whose name contains this; `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    benchmark: NamePattern,

    /// What differs: time, instructions, allocation, code-size or result
    #[arg(long, value_name = "METRIC", default_value = "time")]
    metric: Metric,

    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(options: &Options) -> Result<Exit> {
    let stored = StoredResults::open(&options.results)?;
    let cells @ [base, head] = find_cells(&stored.manifest.experiment, &options.base, options.head.as_deref())?;
    let row = stored.one_benchmark(&options.benchmark)?;
    let (answer, notes) =
        bisect(stored.rebuild(row, &cells, &options.inputs)?, options.metric, &StderrProgress::new())?;

    let heading = format!("benchmark: {}\nbase: {}\nhead: {}", row.benchmark, base.name, head.name);
    output::print_paragraphs([heading, culprits::describe(&answer, options.metric)].into_iter().chain(notes))?;
    Ok(if matches!(answer.finding, Finding::Culprits { .. }) { Exit::Pass } else { Exit::Inconclusive })
}
