//! The `pgoc` command.

mod batch;
mod branches;
mod build;
mod candidates;
mod check_likelihoods;
mod completions;
mod count;
mod coverage;
mod disasm;
mod explain;
mod folder;
mod knobs;
mod options;
mod output;
mod pattern;
mod profile;
mod relink;
mod rewrite;
mod run;

use std::process::ExitCode;
use std::{env, fs, io};

use clap::Parser;
use pgoc_contract::refusal::Refusal;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REFUSED: u8 = 2;

/// Compiles a .NET 10 program and its class library to a Linux x64 executable, guessing a profile as it goes.
#[derive(Parser)]
#[command(name = "pgoc", version)]
enum Command {
    /// Compile a program to an executable
    Build(build::Arguments),
    /// Compile a program under many settings, scanning it once and compiling only the methods that change
    Batch(batch::Arguments),
    /// Compile a program and run it
    Run(run::Arguments),
    /// Put the methods of an executable in another order
    Relink(relink::Arguments),
    /// List the machine code of an executable's methods
    Disasm(disasm::Arguments),
    /// Show a method's indirect calls, with their candidates and guards, and its inline tree [default: the program's own
    /// methods]
    Explain(explain::Arguments),
    /// Run a program, and count the guard hits and misses at each indirect call
    Count(count::Arguments),
    /// Run a program, and count how often each call in its IL is made
    Coverage(coverage::Arguments),
    /// List each indirect call's possible targets, with what the estimator saw of them, as CSV
    Candidates(candidates::Arguments),
    /// Match the table of profile=external against a program, and print the lines that match nothing, as JSON
    CheckLikelihoods(check_likelihoods::Arguments),
    /// Run a program, and print how each branch of the class library went, as CSV
    Branches(branches::Arguments),
    /// Write a synthesized profile for .NET's own JIT, or for NativeAOT
    Profile(profile::Arguments),
    /// Write a program's delegate guesses into its IL as guards, for .NET's own JIT or for NativeAOT
    Rewrite(rewrite::Arguments),
    /// List every knob, with its values and default
    Knobs(knobs::Arguments),
    /// Print a script that completes pgoc's commands and options in a shell
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Build(arguments) => build::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Batch(arguments) => batch::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Run(arguments) => run::execute(&arguments),
        Command::Relink(arguments) => relink::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Disasm(arguments) => disasm::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Explain(arguments) => explain::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Count(arguments) => count::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Coverage(arguments) => coverage::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Candidates(arguments) => candidates::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::CheckLikelihoods(arguments) => check_likelihoods::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Branches(arguments) => branches::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Profile(arguments) => profile::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Rewrite(arguments) => rewrite::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Knobs(arguments) => knobs::execute(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Completions(arguments) => completions::execute(&arguments).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| match error.downcast_ref::<io::Error>() {
        // The reader, such as `head`, has seen enough.
        Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        _ => {
            if let Some(refusal) = error.downcast_ref::<pgoc_opt::Refusal>() {
                record_refusal(refusal.to_string());
            }
            eprintln!("pgoc: {}", pgoc_contract::terminal::printable(&format!("{error:#}")));
            ExitCode::from(REFUSED)
        }
    })
}

/// Tells the program that started pgoc, if it asked. The message on stderr says the same, so a failure here is ignored.
fn record_refusal(reason: String) {
    if let (Some(path), Ok(json)) = (env::var_os(Refusal::FILE_VARIABLE), serde_json::to_vec(&Refusal { reason })) {
        _ = fs::write(path, json);
    }
}
