//! `pgoc branches`

use std::io;

use anyhow::Result;

use crate::options::CompileOptions;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
}

pub fn execute(Arguments { options }: &Arguments) -> Result<()> {
    let rows = options.compile(&[], |compiler, _| compiler.measured_branches())?;
    let mut out = csv::Writer::from_writer(io::stdout().lock());
    rows.iter().try_for_each(|row| out.serialize(row).map_err(io::Error::from))?;
    Ok(out.flush()?)
}
