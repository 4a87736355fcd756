//! The options that say where a sweep runs, and the command that each of its Slurm tasks is.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgolab_engine::confirmation::{self, Finalists};
use pgolab_engine::slurm::{self, Slurm};
use pgolab_engine::{Plan, sweep};
use pgolab_model::{Claim, Progress, Shard};

use crate::exit::Exit;
use crate::progress::StderrProgress;

pub const TASK_COMMAND: &str = "slurm-task";

const DEFAULT_RETRIES: u32 = 2;

#[derive(clap::Args)]
#[command(next_help_heading = "More than one machine")]
pub struct Executor {
    /// Run only part I of N, counting from 1. `pgolab merge` joins the parts
    #[arg(long, value_name = "I/N", conflicts_with = "dry_run")]
    pub shard: Option<Shard>,

    /// Where to run
    #[arg(long, value_name = "NAME", default_value = "local", ignore_case = true)]
    executor: Kind,

    /// With slurm, how many shards to submit [default: one for each benchmark and 500 cells, and at most 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MOST)))]
    shards: Option<u32>,

    /// With slurm, how often a lost shard is submitted again [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,

    /// With slurm, options for sbatch, such as --partition=bench --time=2:00:00
    #[arg(last = true, value_name = "SBATCH_OPTION")]
    sbatch_options: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    /// On this machine
    Local,
    /// As a job array on exclusive nodes, which must see the same files as this machine
    Slurm,
}

impl Executor {
    pub fn validate(&self) -> Result<()> {
        if self.executor == Kind::Slurm {
            ensure!(self.shard.is_none(), "--executor slurm runs every shard; say how many with --shards");
            return Slurm::ensure_installed();
        }
        let is_for_slurm = self.shards.is_some() || self.retries.is_some() || !self.sbatch_options.is_empty();
        ensure!(!is_for_slurm, "--shards, --retries and the options after `--` need --executor slurm");
        Ok(())
    }

    pub fn split(&self, plan: Plan) -> Plan {
        match (self.executor, self.shard) {
            (Kind::Slurm, _) => plan.in_shards(self.shards),
            (Kind::Local, Some(shard)) => plan.only(shard),
            (Kind::Local, None) => plan,
        }
    }

    pub fn run(&self, plan: &Plan, claim: &Claim, progress: &dyn Progress) -> Result<()> {
        match self.executor {
            Kind::Local => sweep::run(plan, &claim.folder, progress),
            Kind::Slurm => self.slurm()?.run(plan, claim, progress),
        }
    }

    pub fn confirm(&self, plan: &Plan, claim: &Claim, finalists: &Finalists, progress: &dyn Progress) -> Result<()> {
        match self.executor {
            Kind::Local => confirmation::run(plan, &claim.folder, finalists, progress),
            Kind::Slurm => self.slurm()?.confirm(plan, claim, finalists, progress),
        }
    }

    fn slurm(&self) -> Result<Slurm<'_>> {
        Ok(Slurm {
            retries: self.retries.unwrap_or(DEFAULT_RETRIES),
            sbatch_options: &self.sbatch_options,
            task_command: vec![env::current_exe()?.into(), TASK_COMMAND.into()],
        })
    }
}

/// Run one task of `pgolab sweep --executor slurm`
#[derive(clap::Args)]
pub struct Task {
    pgoc: PathBuf,
    experiment_folder: PathBuf,
    results: PathBuf,
    number: u32,
}

pub fn run_task(Task { pgoc, experiment_folder, results, number }: &Task) -> Result<Exit> {
    slurm::run_task(pgoc, experiment_folder, results, *number, &StderrProgress::new()).map(|()| Exit::Pass)
}
