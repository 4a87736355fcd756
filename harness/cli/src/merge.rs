//! `pgolab merge`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pgolab_model::Shards;

use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::{destination, report};

/// Join the shards of a sweep into one results folder, and rank the cells
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if every row is ok, 2 if the shards are not all of one finished sweep, and 4 if a \
    build or run failed."
)]
pub struct Options {
    /// The folder of each `pgolab sweep --shard`, in any order
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,

    /// A folder that is new, empty or an earlier merge of these same shards
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Write the Parquet tables as CSV too
    #[arg(long)]
    csv: bool,
}

pub fn run(Options { shards, out, csv }: &Options) -> Result<Exit> {
    let shards = Shards::open(shards)?;
    let claim = shards.claim(out)?.map_err(|reason| destination::refusal(out, reason))?;
    shards.merge(&claim, &StderrProgress::new()).with_context(|| format!("cannot merge into {}", out.display()))?;
    Ok(Exit::of_report(&report::publish(&claim.folder, out, *csv)?))
}
