//! `pgolab agreement`: a sweep of pgoc and RyuJIT that is not timed.

use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{Table, presets};
use itertools::Itertools;
use pgoc_contract::outputs::Recognizer;
use pgolab_engine::{Plan, sweep};
use pgolab_model::Experiment;
use pgolab_report::agreement::{self, Decision};

use crate::destination::Destination;
use crate::exit::Exit;
use crate::progress::StderrProgress;
use crate::{output, report};

const LIKE_RYUJIT: [&str; 3] = ["toolchain=native", "profile=none", "inline_policy=extended"];
const STOCK_RYUJIT: [&str; 2] = ["toolchain=ryujit", "profile=none"];

/// Measure how often pgoc's discretionary inline decisions are those of the real RyuJIT, in a corpus's own methods
#[derive(clap::Args)]
#[command(after_help = "Exits with 0, 2 for a mistake in usage or set-up, or 4 if a program failed to build or run.")]
pub struct Options {
    /// The experiment file, for its corpus and runtime
    #[arg(default_value = "experiment.toml")]
    experiment: PathBuf,

    /// Set one of pgoc's knobs, after profile=none and inline_policy=extended
    #[arg(long = "set", value_name = "KNOB=VALUE")]
    settings: Vec<String>,

    /// Write every decision, with both reasons and pgoc's observations, as CSV
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// The compiler [default: the pgoc beside pgolab, or else on PATH]
    #[arg(long, value_name = "PATH")]
    pgoc: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let experiment = Experiment::load(&options.experiment, None)?;
    let out = options.out.as_deref().map(|out| (out, agreement::is_csv as Recognizer));
    output::ensure_safe(out, &experiment, &[&options.experiment])?;
    let cells = vec![
        experiment.parse_cell("pgoc", &[&LIKE_RYUJIT.map(String::from), &options.settings[..]].concat())?,
        experiment.parse_cell("ryujit", &STOCK_RYUJIT.map(String::from))?,
    ];

    let progress = StderrProgress::new();
    let plan = Plan::prepare(Experiment { cells, ..experiment }, options.pgoc.as_deref(), &progress)?
        .for_purpose("untimed")?;
    let destination = Destination { out: None, experiment: &options.experiment, suffix: "-agreement", is_fresh: false };
    let (shown, claim) = destination.claim(|folder| plan.claim(folder))?;
    sweep::run_untimed(&plan, &claim.folder, &progress)?;
    let report = report::leave(&claim.folder, &shown, &progress)?;

    let mut decisions = Vec::new();
    for program in &plan.corpus.programs {
        let rows = report.summary.iter().filter(|row| row.program == program.name);
        if let Some(builds) = rows.filter_map(|row| row.build.as_ref()).unique_by(|build| &build.cell).collect_array() {
            decisions.extend(agreement::decisions(&claim.folder.store, builds, &program.own_assembly)?);
        }
    }
    output::print(format!("{}\n\n{}", shares(&decisions), differences(&decisions)).trim_end().to_owned() + "\n")?;
    if let Some(out) = &options.out {
        let mut bytes = Vec::new();
        agreement::write_csv(&mut bytes, &decisions)?;
        output::save(out, &bytes)?;
    }
    Ok(Exit::of_report(&report))
}

fn shares(decisions: &[Decision]) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(["program", "both judged", "agree", "share", "only pgoc judged"]);
    let programs = decisions.chunk_by(|a, b| a.program == b.program).map(|own| (own[0].program.as_str(), own));
    for (name, decisions) in programs.chain([("all", decisions)]) {
        let count = |verdict| decisions.iter().filter(|decision| decision.agrees() == verdict).count();
        let (agree, both) = (count(Some(true)), count(Some(true)) + count(Some(false)));
        let share = if both == 0 { "-".into() } else { format!("{:.1}%", 100.0 * agree as f64 / both as f64) };
        table.add_row([name.into(), both.to_string(), agree.to_string(), share, count(None).to_string()]);
    }
    table.trim_fmt()
}

fn differences(decisions: &[Decision]) -> String {
    let differing = decisions.iter().filter(|decision| decision.agrees() == Some(false));
    let counts = differing.counts_by(|it| (it.reason.as_str(), it.ryujit_reason.as_deref().unwrap_or("inlined")));
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(["differences", "pgoc", "RyuJIT"]);
    for ((ours, theirs), count) in counts.into_iter().sorted_by_key(|&(reasons, count)| (usize::MAX - count, reasons)) {
        table.add_row([&count.to_string(), ours, theirs]);
    }
    if table.is_empty() { String::new() } else { table.trim_fmt() }
}
