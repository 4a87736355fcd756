//! `pgolab tune`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_engine::experiment::{Experiment, Origin, parse_budget, parse_sampler, parse_trials};
use pgolab_engine::tune::{Search, Tune};
use pgolab_engine::{Compiler, Sweep};
use pgolab_report::tuning::{Findings, SETTINGS, TextTable};
use pgolab_report::{Formats, PAGE, Report};
use pgolab_stats::sampler::Sampler;

use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{Exit, cache, output, ranking, sweep};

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
    let experiment = &options.experiment()?;
    let sdk = &Sdk::find()?;
    let compiler = &Compiler::find(options.selection.pgoc.as_deref(), sdk)?;
    let progress = StderrProgress::new();
    progress.print(&describe_space(experiment));

    let tune = Tune::prepare(Sweep { experiment, sdk, compiler }, &progress)?;
    let (out, mut claim) = match &options.out {
        Some(out) => (out.clone(), tune.claim(out)?.map_err(|reason| sweep::refusal(out, reason))?),
        None => {
            let name = options.selection.experiment.file_stem().unwrap_or_default().to_string_lossy();
            sweep::claim_numbered(&format!("{name}-tuned"), options.fresh, |folder| tune.claim(folder))?
        }
    };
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
    if findings.failures().is_empty() { sweep::exit_for(findings.confirmation) } else { Exit::WrongOutputOrFailedBuild }
}

impl Options {
    fn experiment(&self) -> Result<Experiment> {
        let mut experiment = self.selection.load()?;
        let Experiment { tuning, measurement, .. } = &mut experiment;
        tuning.budget = self.budget.unwrap_or(tuning.budget);
        tuning.sampler = self.sampler.unwrap_or(tuning.sampler);
        tuning.max_trials = self.trials.unwrap_or(tuning.max_trials);
        measurement.seed = self.seed.unwrap_or(measurement.seed);
        Ok(experiment.for_tuning())
    }
}

fn describe_space(Experiment { tuning, .. }: &Experiment) -> String {
    let knobs = tuning.knobs.keys().join(", ");
    let advice = "To choose others, give the experiment a [tune.knobs] table, with lines such as \
        `inline_max_il = { from = 32, to = 512, log = true }`.";
    match tuning.origin {
        Origin::TuneTable => format!("Searching {knobs}."),
        Origin::Grid => format!("Searching the grid's values of {knobs}.\n{advice}"),
        Origin::BuiltIn => format!("Searching built-in ranges of {knobs}.\n{advice}"),
    }
}

/// Writes the settings, the tables and the page, and prints the findings. Gives the confirmation's tables.
pub fn publish(search: &Search, root: &Path, formats: Formats) -> Result<Report> {
    let results = Search::results_in(root)?;
    let confirmation = Report::write(&results, formats, &StderrProgress::new())?;
    let findings = Findings { search, confirmation: &confirmation };
    findings.write(root, &results)?;
    announce(findings, root).map(|()| confirmation)
}

/// Prints the findings.
fn announce(findings @ Findings { search, confirmation }: Findings<'_>, root: &Path) -> Result<()> {
    let failures =
        findings.failures().iter().map(|it| format!("\n  {}", it.lines().next().unwrap_or_default())).join("");
    let paragraphs = [
        Some(format!("{}.", findings.headline())),
        search.winner.map(|_| findings.assignments().lines().map(|line| format!("  {line}")).join("\n")),
        Some(findings.grounds().join("\n")),
        table(findings.finalist_table()),
        ranking::control(&confirmation.controls),
        (!failures.is_empty()).then(|| format!("Trials that failed, which trials.csv explains:{failures}")),
    ];
    let chosen = if search.winner.is_some() { "winner is" } else { "defaults are" };
    let settings = root.join(SETTINGS);
    let of_settings = if findings.are_settings_edited(root) {
        format!("{} has been edited, and is left as it is. If you remove it, it is written again.", settings.display())
    } else {
        format!("The {chosen} in {}, for `pgoc --settings` and `pgolab gate --head-settings`.", settings.display())
    };
    let places = format!("{of_settings}\nThe report is {}\n", root.join(PAGE).display());
    output::print(paragraphs.into_iter().flatten().chain(ranking::caveats(confirmation)).chain([places]).join("\n\n"))
}

fn table(TextTable { header, rows }: TextTable) -> Option<String> {
    let (numbers, mut table) = (header.len() - 2, Table::new());
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).take(numbers).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    (!table.is_empty()).then(|| table.trim_fmt())
}
