//! `pgolab tune`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_engine::tune::Tune;
use pgolab_model::search::Search;
use pgolab_model::{Experiment, KnobSource, parse_budget, parse_sampler, parse_trials};
use pgolab_report::tuning::Findings;
use pgolab_report::{Formats, Report};
use pgolab_stats::sampler::Sampler;

use crate::cache;
use crate::destination::Destination;
use crate::exit::Exit;
use crate::findings::{announce, publish};
use crate::progress::StderrProgress;
use crate::selection::Selection;

/// Search ranges of knobs for a setting that beats the defaults, and confirm it on programs that the search never saw
#[derive(clap::Args)]
#[command(after_help = "The experiment's [tune] table gives the objective, and [tune.knobs] the ranges, such as \
    `inline_max_il = { from = 32, to = 512, log = true }`. Without ranges, the grid is searched, or else a built-in \
    choice of knobs.\n\
    A search that was stopped resumes with the same command.\n\
    Exits with 0 whether or not anything wins, 2 for a mistake in usage or set-up, and 4 if a build or run failed.")]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// How long to take, such as 90s, 6m or 2h [default: the experiment's, or else 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_budget)]
    budget: Option<Duration>,

    /// How settings are proposed: tpe, which learns from those before, or random [default: the experiment's, or else tpe]
    #[arg(long, value_name = "NAME", value_parser = parse_sampler)]
    sampler: Option<Sampler>,

    /// Try at most this many settings
    #[arg(long, value_name = "N", value_parser = parse_trials)]
    trials: Option<usize>,

    /// Seeds the sampler, the choice of held-out families and the runs, in place of the experiment's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// A folder that is new, empty or this same search's [default: the first such of results/NAME-tuned,
    /// results/NAME-tuned-2 and so on, for NAME.toml]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Search again in a new folder, even if there are results of this same search
    #[arg(long, conflicts_with = "out")]
    fresh: bool,
}

pub fn run(options: &Options) -> Result<Exit> {
    let (experiment, progress) = (options.experiment()?, StderrProgress::new());
    progress.print(&describe_space(&experiment));

    let tune = Tune::prepare(experiment, options.selection.pgoc.as_deref(), &progress)?;
    let (out, is_fresh) = (options.out.as_deref(), options.fresh);
    let destination = Destination { out, experiment: &options.selection.experiment, suffix: "-tuned", is_fresh };
    let (out, mut claim) = destination.claim(|folder| tune.claim(folder))?;
    if claim.search.is_finished() {
        progress.print(&format!("{} has this search's results already; --fresh searches again.", out.display()));
        let results = Search::results_in(&out)?;
        if Findings::are_written(&out) && Report::is_tabulated(&results) {
            let findings = Findings { search: &claim.search, confirmation: &Report::read(&results)? };
            return announce(findings, &out).map(|()| exit_for(findings));
        }
    } else if claim.is_resumed {
        progress.print(&format!("Resuming the search in {}.", out.display()));
    }

    let stopped = || format!("the search in {} stopped, and the same command resumes it", out.display());
    tune.run(&mut claim, &progress).with_context(stopped)?;
    drop(progress);
    cache::keep_within_limit();
    let confirmation = &publish(&claim.search, &out, Formats::Parquet).with_context(stopped)?;
    Ok(exit_for(Findings { search: &claim.search, confirmation }))
}

fn exit_for(findings: Findings<'_>) -> Exit {
    if findings.failures().is_empty() { Exit::of_report(findings.confirmation) } else { Exit::WrongOutputOrFailedBuild }
}

impl Options {
    fn experiment(&self) -> Result<Experiment> {
        let mut experiment = self.selection.load()?;
        let Experiment { tuning, measurement, .. } = &mut experiment;
        tuning.budget = self.budget.unwrap_or(tuning.budget);
        tuning.sampler = self.sampler.unwrap_or(tuning.sampler);
        tuning.max_trials = self.trials.unwrap_or(tuning.max_trials);
        measurement.seed = self.seed.unwrap_or(measurement.seed);
        Ok(experiment)
    }
}

fn describe_space(Experiment { tuning, .. }: &Experiment) -> String {
    let knobs = tuning.knobs.keys().join(", ");
    let advice = "To choose others, give the experiment a [tune.knobs] table, with lines such as \
        `inline_max_il = { from = 32, to = 512, log = true }`.";
    match tuning.origin {
        KnobSource::TuneTable => format!("Searching {knobs}."),
        KnobSource::Grid => format!("Searching the grid's values of {knobs}.\n{advice}"),
        KnobSource::BuiltIn => format!("Searching built-in ranges of {knobs}.\n{advice}"),
    }
}
