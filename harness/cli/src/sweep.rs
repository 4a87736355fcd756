//! `pgolab sweep`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use indicatif::HumanDuration;
use pgoc_sdk::Sdk;
use pgolab_engine::shard::Shard;
use pgolab_engine::{Claim, Compiler, Estimate, Occupied, ReadySweep, Sweep};
use pgolab_report::format::plural;
use pgolab_report::{Formats, Report};

use crate::executor::Placement;
use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{Exit, cache, output, report};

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
    placement: Placement,
}

pub fn run(options: &Options) -> Result<Exit> {
    options.placement.validate()?;
    let experiment = &options.selection.load()?;
    let sdk = &Sdk::find()?;
    let compiler = &Compiler::find(options.selection.pgoc.as_deref(), sdk)?;
    if let Some(out) = &options.out
        && Claim::is_plainly_occupied(out)?
    {
        bail!(refusal(out, Occupied::NotEmpty));
    }
    if options.dry_run {
        output::print(format!("{} and the baseline.\n", plural(experiment.cells.len() - 1, "cell")))?;
    }

    let progress = StderrProgress::new();
    let sweep = Sweep { experiment, sdk, compiler }.prepare(&progress)?;
    if options.dry_run {
        let estimate = sweep.estimate()?;
        let exit = if estimate.mistakes.is_empty() { Exit::Pass } else { Exit::WrongOutputOrFailedBuild };
        return output::print(describe(estimate)).map(|()| exit);
    }
    let sweep = options.placement.split(sweep);
    let (out, claim) = match &options.out {
        Some(out) => (out.clone(), sweep.claim(out)?.map_err(|reason| refusal(out, reason))?),
        None => claim_by_name(&sweep, options)?,
    };
    claim.folder.ensure_undamaged()?;
    if claim.folder.is_finished() {
        progress.print(&format!("{} has this sweep's results already; --fresh measures again.", out.display()));
        if Report::is_published(&claim.folder) && !options.csv {
            return Ok(exit_for(&report::announce(Report::read(&claim.folder)?, &out)?));
        }
    } else if claim.is_resumed {
        progress.print(&format!("Resuming the sweep in {}.", out.display()));
    }

    let stopped = || format!("the sweep in {} stopped, and the same command resumes it", out.display());
    options.placement.run(&sweep, &claim, &progress).with_context(stopped)?;
    drop(progress);
    cache::keep_within_limit();
    let report = match options.placement.shard.filter(|shard| shard.count > 1) {
        Some(shard) => summarize_shard(shard, &claim, &out),
        None => report::publish(&claim.folder, &out, options.csv),
    };
    Ok(exit_for(&report.with_context(stopped)?))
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

pub fn exit_for(report: &Report) -> Exit {
    if report.failures().next().is_some() { Exit::WrongOutputOrFailedBuild } else { Exit::Pass }
}

pub fn refusal(out: &Path, reason: Occupied) -> anyhow::Error {
    anyhow!("{} {reason}; choose another folder with --out", out.display())
}

fn claim_by_name(sweep: &ReadySweep<'_>, options: &Options) -> Result<(PathBuf, Claim)> {
    let name = options.selection.experiment.file_stem().unwrap_or_default().to_string_lossy();
    let part = options.placement.shard.map(|Shard { number, count }| format!("-shard-{number}-of-{count}"));
    claim_numbered(&format!("{name}{}", part.unwrap_or_default()), options.fresh, |folder| sweep.claim(folder))
}

/// Of several runs of the same work, the latest is the one to resume.
pub fn claim_numbered<T>(
    name: &str,
    fresh: bool,
    claim: impl Fn(&Path) -> Result<Result<T, Occupied>>,
) -> Result<(PathBuf, T)> {
    let names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    let folders = names.map(|name| Path::new("results").join(name));
    let is_taken = |folder: &PathBuf| folder.symlink_metadata().is_ok();

    let earlier: Vec<_> = folders.clone().take_while(is_taken).filter(|folder| folder.is_dir() && !fresh).collect();
    for folder in earlier.into_iter().rev().chain(folders.filter(|folder| !is_taken(folder))) {
        if let Ok(claim) = claim(&folder)? {
            return Ok((folder, claim));
        }
    }
    unreachable!("the numbers never run out")
}

fn describe(Estimate { programs, benchmarks, builds, time, mistakes }: Estimate) -> String {
    let mistakes: Vec<_> = mistakes.iter().map(|(name, failure)| format!("{name}: {failure}\n")).collect();
    let time = match time.map(|(least, most)| [least, most].map(|it| HumanDuration(it).to_string())) {
        None => "No program builds and runs, so there is no estimate of the time.".into(),
        Some([least, most]) if least == most => format!("Estimated time: {most}, with nothing cached."),
        Some([least, most]) => {
            format!(
                "Estimated time: {least} to {most}, with nothing cached. It is less the more cells give equal binaries."
            )
        }
    };
    format!(
        "{} in {}: {}.\n{time}\n{}",
        plural(benchmarks, "benchmark"),
        plural(programs, "program"),
        plural(builds, "build"),
        mistakes.concat()
    )
}
