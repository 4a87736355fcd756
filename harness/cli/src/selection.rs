//! The options by which every command that builds is told what to build.

use std::path::PathBuf;

use anyhow::Result;
use pgolab_engine::experiment::Experiment;
use pgolab_engine::filter::NamePattern;

#[derive(clap::Args)]
pub struct Selection {
    /// The experiment file
    #[arg(default_value = "experiment.toml")]
    pub experiment: PathBuf,

    /// Only benchmarks whose name contains this; `*` stands for any text. Repeat it to take more
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<NamePattern>,

    /// Use this back end, native or ryujit, in place of the experiment's
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,

    /// The compiler [default: the pgoc beside pgolab, or else on PATH]
    #[arg(long, value_name = "PATH")]
    pub pgoc: Option<PathBuf>,
}

impl Selection {
    pub fn load(&self) -> Result<Experiment> {
        Ok(Experiment {
            filter: self.filter.clone(),
            ..Experiment::load_for(&self.experiment, self.backend.as_deref())?
        })
    }
}
