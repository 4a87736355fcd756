//! The `pgolab` executable. Results go to stdout, and progress to stderr.

mod activity;
mod agreement;
mod bisect;
mod cache;
mod calibrate;
mod completions;
mod culprits;
mod destination;
mod diff;
mod directions;
mod executor;
mod exit;
mod findings;
mod gate;
mod history;
mod hotspots;
mod init;
mod inlines;
mod merge;
mod output;
mod progress;
mod ranking;
mod report;
mod selection;
mod stored;
mod sweep;
mod tune;
mod versus;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use pgoc_contract::terminal::printable;
use pgolab_model::interrupt::{self, Interrupted};

use crate::exit::Exit;

/// Finds out which compiler heuristic to ship, by building and timing C# benchmarks across a grid of them.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Options),
    Sweep(sweep::Options),
    Merge(merge::Options),
    Tune(tune::Options),
    Report(report::Options),
    Diff(diff::Options),
    Bisect(bisect::Options),
    Hotspots(hotspots::Options),
    History(history::Options),
    Gate(Box<gate::Options>),
    Calibrate(calibrate::Options),
    Versus(versus::Options),
    Cache(cache::Options),
    Inlines(inlines::Options),
    Agreement(agreement::Options),
    Directions(directions::Options),
    Completions(completions::Options),
    #[command(name = executor::TASK_COMMAND, hide = true)]
    SlurmTask(executor::Task),
}

fn main() -> ExitCode {
    let exit = run(Arguments::parse().command).unwrap_or_else(|error| {
        // After a hang-up there is no stderr to write to.
        writeln!(io::stderr(), "pgolab: {}", printable(format!("{error:#}").trim_end())).ok();
        if error.is::<Interrupted>() { Exit::Interrupted } else { Exit::UsageOrSetUp }
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> anyhow::Result<Exit> {
    ctrlc::set_handler(interrupt::request)?;
    match command {
        Command::Init(options) => init::run(&options),
        Command::Sweep(options) => sweep::run(&options),
        Command::Merge(options) => merge::run(&options),
        Command::Tune(options) => tune::run(&options),
        Command::Report(options) => report::run(&options),
        Command::Diff(options) => diff::run(&options),
        Command::Bisect(options) => bisect::run(&options),
        Command::Hotspots(options) => hotspots::run(&options),
        Command::History(options) => history::run(&options),
        Command::Gate(options) => gate::run(&options),
        Command::Calibrate(options) => calibrate::run(&options),
        Command::Versus(options) => versus::run(&options),
        Command::Cache(options) => cache::run(&options),
        Command::Inlines(options) => inlines::run(&options),
        Command::Agreement(options) => agreement::run(&options),
        Command::Directions(options) => directions::run(&options),
        Command::Completions(options) => completions::run(&options, &Arguments::command()),
        Command::SlurmTask(task) => executor::run_task(&task),
    }
}
