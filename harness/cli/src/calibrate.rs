//! `pgolab calibrate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, Table, presets};
use pgolab_engine::Plan;
use pgolab_engine::gate::{Calibration, Tally, calibrate};
use pgolab_model::files;
use pgolab_report::format::plural;
use pgolab_stats::median;

use crate::exit::Exit;
use crate::output;
use crate::progress::StderrProgress;
use crate::selection::Selection;

/// In every hundred gates, as the most false alarms, the most inconclusive, and the fewest caught.
const TARGETS: [u32; 3] = [1, 10, 95];

/// Measure how often the gate is wrong on this machine, by gating code against itself
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if the gate meets its targets here, and 3 if not. Ctrl-C prints the figures so far."
)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// How many gates to run of each kind: on equal code, and with one benchmark slowed evenly or rarely
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    gates: u32,

    /// By how much that benchmark is slowed
    #[arg(long, value_name = "PERCENT", default_value_t = 10.0)]
    slowdown: f64,

    /// By how much it is slowed when that all falls on one call in 10,000
    #[arg(long, value_name = "PERCENT", default_value_t = 50.0)]
    rare_slowdown: f64,

    /// Write the figures as JSON too
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let slowdowns = [options.slowdown, options.rare_slowdown];
    for (option, percent) in ["--slowdown", "--rare-slowdown"].into_iter().zip(slowdowns) {
        ensure!(percent > 0.0 && percent <= 10_000.0, "{option} must be above 0 and at most 10000");
    }
    let experiment = options.selection.load()?;
    let is_figures: fn(&[u8]) -> bool = |content| output::is_json_with(content, &["benchmarks", "equal"]);
    output::ensure_safe(
        options.json.as_deref().map(|it| (it, is_figures)),
        &experiment,
        &[&options.selection.experiment],
    )?;
    let sides = [experiment.parse_cell("base", &[])?, experiment.parse_cell("head", &[])?];
    let progress = StderrProgress::new();
    let plan = Plan::prepare(experiment.with_sides(sides), options.selection.pgoc.as_deref(), &progress)?;

    // Hundreds of gates on made-up slowdowns are no results to keep.
    let (scratch, mut calibration) = (files::scratch()?, Calibration::default());
    let claim = plan.claim(scratch.path())??;
    let fractions = slowdowns.map(|percent| percent / 100.0);
    let finished = calibrate(&plan, &claim.folder, options.gates, fractions, &mut calibration, &progress);
    if calibration.slowed.gates > 0 {
        output::print(describe(&calibration, slowdowns))?;
        if let Some(path) = &options.json {
            output::save(path, (serde_json::to_string_pretty(&calibration)? + "\n").as_bytes())?;
        }
    }
    finished.map(|()| if meets_targets(&calibration) { Exit::Pass } else { Exit::Inconclusive })
}

fn meets_targets(Calibration { equal, slowed, rarely_slowed, .. }: &Calibration) -> bool {
    let [false_alarms, inconclusive, caught] = TARGETS;
    equal.regressed * 100 <= false_alarms * equal.gates
        && equal.inconclusive * 100 <= inconclusive * equal.gates
        && [slowed, rarely_slowed].iter().all(|tally| tally.regressed * 100 >= caught * tally.gates)
}

fn describe(calibration: &Calibration, [even, rare]: [f64; 2]) -> String {
    let row = |name: String, tally: &Tally| {
        let longest = tally.seconds.iter().copied().reduce(f64::max);
        let counts = [tally.gates, tally.regressed, tally.inconclusive, tally.naive_regressed].map(|it| it.to_string());
        let times = [median(tally.seconds.clone()), longest].map(|it| format!("{:.1} s", it.unwrap_or_default()));
        [name].into_iter().chain(counts).chain(times).collect::<Vec<_>>()
    };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header(["", "gates", "regressed", "inconclusive", "naive rule regressed", "median", "longest"]);
    table.add_row(row("equal code".into(), &calibration.equal));
    table.add_row(row(format!("one {even}% slower"), &calibration.slowed));
    if calibration.rarely_slowed.gates > 0 {
        table.add_row(row(format!("one {rare}% slower, in rare calls"), &calibration.rarely_slowed));
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let [false_alarms, inconclusive, caught] = TARGETS;
    format!(
        "{}\n\nOver {}. The naive rule is five runs of each side, with the head's mean 5% above the base's.\n\
         The gate {} its targets here: in 100, at most {false_alarms} false alarm and {inconclusive} inconclusive, \
         and at least {caught} of each slowdown caught.\n",
        table.trim_fmt(),
        plural(calibration.benchmarks.len(), "benchmark"),
        if meets_targets(calibration) { "meets" } else { "misses" },
    )
}
