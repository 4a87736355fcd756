//! `pgolab sweep`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::HumanDuration;
use pgolab_engine::confirmation::Finalists;
use pgolab_engine::{Estimate, Plan};
use pgolab_model::{Claim, Shard};
use pgolab_report::format::plural;
use pgolab_report::{Formats, PAGE, Report, Shortlist};

use crate::destination::Destination;
use crate::executor::Executor;
use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{cache, output, report};

/// Build, check and time an experiment's corpus in every cell of its grid, and rank the cells
#[derive(clap::Args)]
#[command(after_help = "A sweep that was stopped resumes with the same command.\n\
    Exits with 0 if every row is ok, 2 for a mistake in usage or set-up, and 4 if a build or run failed.")]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// A folder that is new, empty or this same sweep's [default: the first such of results/NAME, results/NAME-2 and
    /// so on, for NAME.toml]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Measure again in a new folder, even if there are results of this same sweep
    #[arg(long, conflicts_with = "out")]
    fresh: bool,

    /// Count the cells and estimate the time, and write no results
    #[arg(long)]
    dry_run: bool,

    /// Write the Parquet tables as CSV too
    #[arg(long)]
    csv: bool,

    #[command(flatten)]
    executor: Executor,
}

pub fn run(options: &Options) -> Result<Exit> {
    options.executor.validate()?;
    let experiment = options.selection.load()?;
    let suffix = &options.executor.shard.map_or(String::new(), |it| format!("-shard-{}-of-{}", it.number, it.count));
    let (out, is_fresh) = (options.out.as_deref(), options.fresh);
    let destination = Destination { out, experiment: &options.selection.experiment, suffix, is_fresh };
    destination.ensure_plausible()?;
    if options.dry_run {
        output::print(format!("{} and the baseline.\n", plural(experiment.cells.len() - 1, "cell")))?;
    }

    let progress = StderrProgress::new();
    let plan = Plan::prepare(experiment, options.selection.pgoc.as_deref(), &progress)?;
    if options.dry_run {
        let estimate = plan.estimate(&progress)?;
        let exit = if estimate.mistakes.is_empty() { Exit::Pass } else { Exit::WrongOutputOrFailedBuild };
        return output::print(describe(estimate)).map(|()| exit);
    }
    let plan = options.executor.split(plan);
    let (out, claim) = destination.claim(|folder| plan.claim(folder))?;
    claim.folder.ensure_undamaged()?;
    if claim.folder.is_finished() {
        progress.print(&format!("{} has this sweep's results already; --fresh measures again.", out.display()));
        if Report::is_published(&claim.folder) && !options.csv {
            let report = Report::read(&claim.folder)?;
            let is_confirmed = claim.folder.confirmation().is_finished() || finalists(&report).is_none();
            if is_confirmed || options.executor.shard.is_some() {
                return report::announce(&report, &out, PAGE).map(|()| Exit::of_report(&report));
            }
        }
    } else if claim.is_resumed {
        progress.print(&format!("Resuming the sweep in {}.", out.display()));
    }

    let stopped = || format!("the sweep in {} stopped, and the same command resumes it", out.display());
    options.executor.run(&plan, &claim, &progress).with_context(stopped)?;
    if options.executor.shard.is_none()
        && let Some(finalists) = finalists(&Report::read(&claim.folder)?)
    {
        options.executor.confirm(&plan, &claim, &finalists, &progress).with_context(stopped)?;
    }
    drop(progress);
    cache::keep_within_limit();
    let report = match options.executor.shard.filter(|shard| shard.count > 1) {
        Some(shard) => summarize_shard(shard, &claim, &out),
        None => report::publish(&claim.folder, &out, options.csv),
    };
    Ok(Exit::of_report(&report.with_context(stopped)?))
}

/// There are none unless some cell seems faster than the baseline.
fn finalists(report: &Report) -> Option<Finalists> {
    let Shortlist { winner, runner_up, .. } = Shortlist::of(report).filter(|it| it.winner != 0)?;
    Some(Finalists { winner, runner_up, benchmarks: Shortlist::benchmarks(report) })
}

fn summarize_shard(shard: Shard, claim: &Claim, out: &Path) -> Result<Report> {
    let report = Report::write(&claim.folder, Formats::Parquet, &StderrProgress::new())?;
    let (rows, failures) = (plural(report.summary.len(), "row"), report.failures().count());
    output::print(format!(
        "{} holds {shard}: {rows}, of which {failures} failed.\n`pgolab merge` joins it to the others.\n",
        out.display()
    ))?;
    Ok(report)
}

fn describe(Estimate { programs, benchmarks, builds, time, mistakes }: Estimate) -> String {
    let mistakes: Vec<_> = mistakes.iter().map(|(name, failure)| format!("{name}: {failure}\n")).collect();
    let time = match time {
        None => "No program builds and runs, so there is no estimate of the time.".into(),
        Some(time) => format!("Estimated time: about {}.", HumanDuration(time)),
    };
    format!(
        "{} in {}: {}.\n{time}\n{}",
        plural(benchmarks, "benchmark"),
        plural(programs, "program"),
        plural(builds, "build"),
        mistakes.concat()
    )
}
