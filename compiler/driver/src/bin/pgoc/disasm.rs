//! `pgoc disasm`

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pgoc_codegen::listing::Listings;

use crate::pattern::MethodPattern;

#[derive(clap::Args)]
pub struct Arguments {
    /// An executable that pgoc built
    binary: PathBuf,
    #[command(flatten)]
    pattern: MethodPattern,
}

pub fn execute(Arguments { binary, pattern }: &Arguments) -> Result<()> {
    let context = || format!("cannot read {}", binary.display());
    let bytes = fs::read(binary).with_context(context)?;
    let listings = Listings::read(&bytes).with_context(context)?;
    let methods: Vec<_> = listings.methods().iter().filter(|method| pattern.matches(method.name)).collect();
    ensure!(
        !methods.is_empty(),
        "no method in {} matches `{}`; one that is inlined everywhere has no code of its own",
        binary.display(),
        pattern.text.as_deref().unwrap_or_default()
    );
    let mut out = BufWriter::new(io::stdout().lock());
    methods.into_iter().try_for_each(|method| writeln!(out, "{}", listings.listing(method)))?;
    Ok(out.flush()?)
}
