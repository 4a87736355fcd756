//! `pgoc relink`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use pgoc_contract::outputs::ensure_safe;

use crate::output::{BINARY, EXECUTABLE, write_whole};

#[derive(clap::Args)]
pub struct Arguments {
    /// An executable that pgoc built
    binary: PathBuf,
    /// Draws the order of the methods
    #[arg(long, value_name = "N")]
    layout: u64,
    /// The executable to write
    #[arg(short, long, value_name = "BINARY")]
    output: PathBuf,
}

pub fn execute(Arguments { binary, layout, output }: &Arguments) -> Result<()> {
    ensure_safe([(output.as_path(), BINARY)], &[binary])?;
    let relink = || anyhow::Ok(pgoc_layout::relink(&fs::read(binary)?, *layout)?);
    let relinked = relink().with_context(|| format!("cannot relink {}", binary.display()))?;
    write_whole(output, EXECUTABLE, |out| out.write_all(&relinked))
}
