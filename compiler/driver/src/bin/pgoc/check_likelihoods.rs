//! `pgoc check-likelihoods`

use std::io::{self, Write};
use std::mem::ManuallyDrop;

use anyhow::Result;
use pgoc::{Analysis, Compiler};

use crate::options::{CompileOptions, Target};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// Match against the calls that another runtime would make [default: those of pgoc's own code]
    #[arg(long, ignore_case = true)]
    target: Option<Target>,
}

pub fn execute(Arguments { options, target }: &Arguments) -> Result<()> {
    // Freeing a scan piece by piece takes longer than exiting.
    let check = options.with_input(|sdk, input, knobs| match target {
        None => ManuallyDrop::new(Compiler::new(sdk, input, knobs, options.verify)?).check_likelihoods(knobs),
        Some(target) => {
            let is_for_nativeaot = matches!(target, Target::Nativeaot);
            ManuallyDrop::new(Analysis::new(sdk, input, knobs, is_for_nativeaot)?).check_likelihoods(knobs)
        }
    })?;
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&check)?)?)
}
