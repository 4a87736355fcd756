//! The options by which every command that builds is told what to build.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgolab_model::{Experiment, NamePattern, is_program};

#[derive(clap::Args)]
pub struct Selection {
    /// The experiment file; or a .cs file, project or .dll to use with the default experiment
    #[arg(default_value = "experiment.toml")]
    pub experiment: PathBuf,

    /// More .cs files, projects or .dll files, if the first argument is one
    #[arg(value_name = "MORE")]
    more: Vec<PathBuf>,

    /// Only benchmarks whose name contains this; `*` stands for any text. Repeat it to take more
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<NamePattern>,

    /// Use this back end, such as native or ryujit, in place of the experiment's
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,

    /// The compiler [default: the pgoc beside pgolab, or else on PATH]
    #[arg(long, value_name = "PATH")]
    pub pgoc: Option<PathBuf>,
}

impl Selection {
    pub fn load(&self) -> Result<Experiment> {
        let (first, backend) = (&self.experiment, self.backend.as_deref());
        pgoc_sdk::refuse_solution(first)?;
        let experiment = if is_program(first) || first.is_dir() {
            Experiment::of_programs(&[std::slice::from_ref(first), &self.more].concat(), backend)?
        } else {
            ensure!(self.more.is_empty(), "{} is no .cs file, project or .dll, so it must come alone", first.display());
            Experiment::load(first, backend)?
        };
        Ok(Experiment { filter: self.filter.clone(), ..experiment })
    }
}
