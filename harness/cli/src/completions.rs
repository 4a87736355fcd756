//! `pgolab completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::exit::Exit;
use crate::output;

/// Print a script that completes pgolab's commands and options in a shell
#[derive(clap::Args)]
pub struct Options {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(options: &Options, all: &clap::Command) -> Result<Exit> {
    // clap would offer the hidden commands too.
    let mut script = Vec::new();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("pgolab").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    clap_complete::generate(options.shell, &mut command, "pgolab", &mut script);
    output::print_exactly(&script).map(|()| Exit::Pass)
}
