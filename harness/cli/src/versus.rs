//! `pgolab versus`: a sweep whose baseline is pgoc, and whose other cells are other runtimes.

use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;
use pgolab_engine::{Plan, sweep};
use pgolab_model::Experiment;
use pgolab_report::versus::{self, DYNAMIC_PGO, OPTIMIZED};
use pgolab_stats::MIN_PAIRS;

use crate::destination::Destination;
use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{output, report};

/// Samples are this many times as long as a sweep's, since a rival's start costs far more than that anyway.
const SAMPLE_FACTOR: f64 = 5.0;

/// Time pgoc's code beside CoreCLR's, or beside Mono's interpreter
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// Set one of pgoc's knobs. The experiment's cells play no part
    #[arg(long = "set", value_name = "KNOB=VALUE")]
    assignments: Vec<String>,

    /// The rivals
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "optimized,dynamic-pgo"
    )]
    against: Vec<Rival>,

    /// A folder for the results that is new, empty or this same comparison's [default: results/NAME-versus, or the next
    /// free number after it, for NAME.toml]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Rival {
    /// CoreCLR with no tiers and no profile
    Optimized,
    DynamicPgo,
    MonoInterpreter,
}

pub fn run(options: &Options) -> Result<Exit> {
    let (out, progress) = (options.out.as_deref(), StderrProgress::new());
    let destination = Destination { out, experiment: &options.selection.experiment, suffix: "-versus", is_fresh: true };
    destination.ensure_plausible()?;
    let plan = Plan::prepare(options.experiment()?, options.selection.pgoc.as_deref(), &progress)?;
    let (out, claim) = destination.claim(|folder| plan.claim(folder))?;
    sweep::run(&plan, &claim.folder, &progress)?;

    let report = report::leave(&claim.folder, &out, &progress)?;
    // Leaving out what pgoc itself cannot build or run would flatter it.
    if let Some(row) = report.failures().find(|row| row.is_baseline()) {
        bail!("{}: {}: {}", row.benchmark, row.status, row.detail);
    }
    output::print(versus::describe(&claim.folder, &report)?).map(|()| Exit::Pass)
}

impl Options {
    fn experiment(&self) -> Result<Experiment> {
        let mut experiment = self.selection.load()?;
        let mut cells =
            vec![experiment.parse_cell("pgoc", &[&["toolchain=native".into()], &self.assignments[..]].concat())?];
        for rival in self.against.iter().unique() {
            let (name, assignments) = match rival {
                Rival::Optimized => (OPTIMIZED, "toolchain=ryujit profile=none"),
                Rival::DynamicPgo => (DYNAMIC_PGO, "toolchain=ryujit profile=measured"),
                Rival::MonoInterpreter => ("mono-interpreter", "toolchain=mono"),
            };
            cells.push(experiment.parse_cell(name, &assignments.split(' ').map(String::from).collect_vec())?);
        }
        let measurement = &mut experiment.measurement;
        measurement.sample_ms = Some(measurement.sample_time().as_secs_f64() * 1000.0 * SAMPLE_FACTOR);
        (measurement.pairs, measurement.counts) = (measurement.pairs.or(Some(MIN_PAIRS)), false);
        Ok(Experiment { cells, ..experiment })
    }
}
