//! `pgolab sweep`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pgoc_sdk::Sdk;
use pgolab_engine::experiment::Experiment;
use pgolab_engine::{Compiler, ResultsFolder, Sweep};

use crate::progress::StderrProgress;
use crate::{Exit, report};

/// Build, check and time an experiment's corpus in every cell of its grid, and rank the cells
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if every row is ok, 2 for a mistake in usage or set-up, and 4 if a build or run failed."
)]
pub struct Options {
    /// The experiment file
    #[arg(default_value = "experiment.toml")]
    experiment: PathBuf,

    /// A new or empty folder for the results [default: results/NAME for NAME.toml, then results/NAME-2 and so on]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Use this back end, native or ryujit, in place of the experiment's
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,

    /// Write the Parquet tables as CSV too
    #[arg(long)]
    csv: bool,

    /// The compiler [default: the pgoc beside pgolab, or else on PATH]
    #[arg(long, value_name = "PATH")]
    pgoc: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let experiment = Experiment::load_for(&options.experiment, options.backend.as_deref())?;
    let sdk = Sdk::find()?;
    let compiler = Compiler::find(options.pgoc.as_deref(), &sdk)?;
    let out = options.out.clone().unwrap_or_else(|| unused_folder(&options.experiment));
    let folder = ResultsFolder::create(&out)?;

    let progress = StderrProgress::new();
    Sweep { experiment: &experiment, sdk: &sdk, compiler: &compiler, folder: &folder }.run(&progress)?;
    drop(progress);
    let report = report::publish(&folder, &out, options.csv)?;
    Ok(if report.failures().next().is_some() { Exit::WrongOutputOrFailedBuild } else { Exit::Pass })
}

fn unused_folder(experiment: &Path) -> PathBuf {
    let name = experiment.file_stem().unwrap_or_default().to_string_lossy();
    let names = [name.to_string()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    let mut folders = names.map(|name| Path::new("results").join(name));
    folders.find(|folder| folder.symlink_metadata().is_err()).expect("the numbers never run out")
}
