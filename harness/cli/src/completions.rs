//! `pgolab completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Arguments, Exit, output};

/// Print a script that completes pgolab's commands and options in a shell
#[derive(clap::Args)]
pub struct Options {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(options: &Options) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Arguments::command(), "pgolab", &mut script);
    output::print(script).map(|()| Exit::Pass)
}
