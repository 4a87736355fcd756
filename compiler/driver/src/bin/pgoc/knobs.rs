//! `pgoc knobs`

use std::io::{self, Write};

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::KNOBS;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the reference page, as Markdown
    #[arg(long)]
    markdown: bool,
}

const PAGE_HEADING: &str = "\
# Knobs

Set a knob with `--set KNOB=VALUE`, or make it an axis of an [experiment](experiments.md). No value of any knob changes
what a program prints. `pgoc knobs --markdown` writes this page from the compiler's own table.

| Knob | Values | Default | Back ends | Meaning |
|---|---|---|---|---|";

pub fn execute(arguments: &Arguments) -> Result<()> {
    let mut out = io::stdout().lock();
    if arguments.markdown {
        writeln!(out, "{PAGE_HEADING}")?;
    }
    for knob in KNOBS {
        let (name, values, default, help) = (knob.name, knob.accepts(), knob.default, knob.help());
        let backends = knob.backends.iter().join(", ");
        if arguments.markdown {
            writeln!(out, "| `{name}` | {values} | `{default}` | {backends} | {help} |")?;
        } else {
            writeln!(out, "{name} = {default}\n    {help}\n    Values: {values}. Back ends: {backends}.\n")?;
        }
    }
    Ok(())
}
