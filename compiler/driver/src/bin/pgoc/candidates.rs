//! `pgoc candidates`

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;
use pgoc::{Analysis, Compiler, is_unedited_candidates, write_candidates};
use pgoc_contract::outputs::Recognizer;
use pgoc_opt::Refusal;

use crate::options::CompileOptions;
use crate::output::{TEXT, write_whole};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The CSV file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Run the program, and add how often each call went to each target
    #[arg(long)]
    measure: bool,
}

pub fn execute(Arguments { options, output, measure }: &Arguments) -> Result<()> {
    options.ensure_safe([(output.as_path(), is_unedited_candidates as Recognizer)], &[])?;
    // Freeing a scan piece by piece takes longer than exiting.
    let rows = options.with_input(|sdk, input, knobs| match Compiler::new(sdk, input, knobs, options.verify) {
        Ok(compiler) => {
            ManuallyDrop::new(compiler.trained_with(options.training(input, &[])?)).candidates(knobs, *measure)
        }
        // Another back end can still take likelihoods for it.
        Err(error) if error.is::<Refusal>() && !measure => {
            Ok(ManuallyDrop::new(Analysis::new(sdk, input, knobs, false)?).candidates(knobs))
        }
        Err(error) => Err(error),
    })?;
    write_whole(output, TEXT, |out| write_candidates(rows, *measure, out))
}
