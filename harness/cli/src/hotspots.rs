//! `pgolab hotspots`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_contract::outputs::{Recognizer, contains, ensure_safe};
use pgolab_engine::hotspots::sample;
use pgolab_model::{Cell, Experiment, NamePattern};
use pgolab_report::diff::{find_cell, find_cells};
use pgolab_report::hotspots::Hotspots;

use crate::exit::Exit;
use crate::output;
use crate::progress::StderrProgress;
use crate::stored::{Inputs, StoredResults};

const FLAME_GRAPH: Recognizer = |svg| svg.starts_with(b"<svg") && contains(svg, r#"class="pgolab-flame-graph""#);
const MOST_SECONDS: f64 = 600.0;

/// Show where a benchmark's time goes, in one cell or as the difference of two, as tables and a flame graph
#[derive(clap::Args)]
#[command(
    after_help = "With neither --head nor --base, it compares the cells if there are two, and else shows the baseline."
)]
pub struct Options {
    /// A results folder, which is left as it is
    #[arg(value_name = "DIR")]
    results: PathBuf,

    /// The one benchmark whose name contains this; `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    benchmark: NamePattern,

    /// The cell to show: its name, or enough of KNOB=VALUE,... to single it out
    #[arg(long, value_name = "CELL")]
    head: Option<String>,

    /// A cell to compare it with, such as `baseline`
    #[arg(long, value_name = "CELL")]
    base: Option<String>,

    /// The flame graph to write
    #[arg(short, long, value_name = "FILE", default_value = "hotspots.svg")]
    output: PathBuf,

    /// How long to sample each cell
    #[arg(long, value_name = "N", default_value_t = 3.0)]
    seconds: f64,

    /// The most rows in each table
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(options: &Options) -> Result<Exit> {
    ensure!((0.01..=MOST_SECONDS).contains(&options.seconds), "--seconds must be from 0.01 to {MOST_SECONDS}");
    ensure_safe([(options.output.as_path(), FLAME_GRAPH)], &[&options.results])?;
    let stored = StoredResults::open(&options.results)?;
    let (cells, row) = (options.cells(&stored.manifest.experiment)?, stored.one_benchmark(&options.benchmark)?);
    let rebuild = stored.rebuild(row, &cells, &options.inputs)?;
    let (found, notes) = sample(rebuild, Duration::from_secs_f64(options.seconds), &StderrProgress::new())?;

    let names = cells.iter().map(|cell| cell.name.as_str()).collect_vec();
    let hotspots = Hotspots::new(&row.benchmark, &names, &found.samples, found.time_ratio);
    output::print_paragraphs(hotspots.describe(options.top).into_iter().chain(notes))?;
    output::save(&options.output, hotspots.flame_graph()?.as_bytes())?;
    output::print(format!("\nThe flame graph is {}\n", options.output.display())).map(|()| Exit::Pass)
}

impl Options {
    /// One cell, or the base and the head.
    fn cells<'a>(&self, experiment: &'a Experiment) -> Result<Vec<&'a Cell>> {
        let base = self.base.as_deref().unwrap_or("baseline");
        Ok(match (&self.base, &self.head) {
            (None, Some(head)) => vec![find_cell(experiment, head)?],
            (_, None) if experiment.cells.len() != 2 => vec![find_cell(experiment, base)?],
            (_, head) => find_cells(experiment, base, head.as_deref())?.into(),
        })
    }
}
