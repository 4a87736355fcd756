//! `pgolab inlines`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pgoc_contract::outputs::{self, Recognizer};
use pgolab_model::InlineDump;
use pgolab_report::DumpTable;

use crate::exit::Exit;
use crate::output;

/// Read inline XML, from pgoc or from a checked RyuJIT, into the columns of a sweep's inlines table
#[derive(clap::Args)]
pub struct Options {
    /// The XML
    dump: PathBuf,

    /// Where the table goes: Parquet if the name ends in .parquet, and otherwise CSV [default: CSV on stdout]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(Options { dump: path, out }: &Options) -> Result<Exit> {
    outputs::ensure_safe(out.as_deref().map(|out| (out, DumpTable::is_written_as as Recognizer)), &[path])?;
    let dump = InlineDump::read(path)?;
    if dump.cut_methods > 0 {
        eprintln!("warning: methods left out because they break off: {}", dump.cut_methods);
    }
    let table = DumpTable::new(&dump.inlines).with_context(|| path.display().to_string())?;

    let mut bytes = Vec::new();
    match out.as_ref().and_then(|out| out.extension()) {
        Some(extension) if extension.eq_ignore_ascii_case("parquet") => table.write_parquet(&mut bytes)?,
        _ => table.write_csv(&mut bytes)?,
    }
    out.as_ref().map_or_else(|| output::print_exactly(&bytes), |out| output::save(out, &bytes))?;
    Ok(Exit::Pass)
}
