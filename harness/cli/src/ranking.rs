//! The text that closes a sweep: the ranked cells, how far to trust them, and what failed.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use pgolab_engine::Status;
use pgolab_report::{CellRow, CellStatus, Report, SummaryRow};
use pgolab_stats::Ratio;

/// `cells.csv` has the rest of a large grid.
const MOST_CELLS_SHOWN: usize = 100;

pub fn describe(report: &Report) -> String {
    let paragraphs = [Some(table(report)), legend(report), control(&report.controls)];
    paragraphs.into_iter().flatten().chain(caveats(report)).map(|paragraph| paragraph + "\n").join("\n")
}

/// Paragraphs on the benchmarks that were not both checked and timed, or whose times may mislead.
pub fn caveats(report: &Report) -> impl Iterator<Item = String> {
    [costly_first_calls(report), unchecked(report), unsupported(report), failures(report)].into_iter().flatten()
}

fn costly_first_calls(report: &Report) -> Option<String> {
    let line = |(benchmark, ratio)| format!("  {benchmark}: {ratio:.0} times as long");
    let lines = report.costly_first_calls().map(line).join("\n");
    let advice = "If a call changes its own input, as sorting in place does, restore that in [IterationSetup]";
    (!lines.is_empty()).then(|| {
        format!("The first call costs far more than the later ones, which are those timed. {advice}:\n{lines}")
    })
}

fn unchecked(report: &Report) -> Option<String> {
    let rows = report.benchmarks_that_are(Status::Unchecked);
    let lines = rows.iter().map(|row| format!("  {}", row.benchmark)).join("\n");
    (!rows.is_empty())
        .then(|| format!("Timed but unchecked, since the result changes from run to run on CoreCLR:\n{lines}"))
}

fn unsupported(report: &Report) -> Option<String> {
    let rows = report.benchmarks_that_are(Status::Unsupported);
    let line = |row: &&SummaryRow| format!("  {}: {}", row.benchmark, row.detail.lines().next().unwrap_or_default());
    let lines = rows.iter().map(line).join("\n");
    (!rows.is_empty())
        .then(|| format!("The native back end cannot build these; use --backend ryujit for them:\n{lines}"))
}

fn table(report: &Report) -> String {
    const NUMBERS: [&str; 4] = ["rank", "time", "95% interval", "code size"];
    let knobs = report.experiment.varying_knobs();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(NUMBERS.iter().chain(&knobs).chain(&[""]));
    for row in report.cells.iter().take(MOST_CELLS_SHOWN) {
        let values = knobs.iter().map(|&knob| report.experiment.cells[row.cell].knobs[knob].clone());
        table.add_row(numbers(row).into_iter().chain(values).chain([remarks(row)]));
    }
    table.column_iter_mut().take(NUMBERS.len()).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    match report.cells.len().saturating_sub(MOST_CELLS_SHOWN) {
        0 => table.trim_fmt(),
        hidden => format!("{}\n and {hidden} more in cells.csv", table.trim_fmt()),
    }
}

fn numbers(row: &CellRow) -> [String; 4] {
    let Some(standing) = row.standing else { return ["-"; 4].map(String::from) };
    let time = standing.time_ratio;
    let interval = if time == Ratio::ONE { "same code".into() } else { interval(time) };
    [standing.rank.to_string(), percent(time.estimate, 1), interval, percent(standing.size_ratio, 2)]
}

fn remarks(row: &CellRow) -> String {
    let remarks = [
        (row.cell == 0, "baseline"),
        (row.standing.is_some_and(|standing| standing.on_frontier), "frontier"),
        (row.status == CellStatus::Failed, "FAILED"),
    ];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).join(", ")
}

fn legend(report: &Report) -> Option<String> {
    let best = report.cells.first().filter(|cell| cell.standing.is_some())?;
    let over = match (best.benchmarks_ok, best.benchmarks_failed) {
        (1, 0) => "1 benchmark".into(),
        (all, 0) => format!("{all} benchmarks"),
        (some, left_out) => format!("only {some} of {} benchmarks", some + left_out),
    };
    Some(format!(
        "Time and code size are changes from the baseline, as geometric means over {over}.\n\
         Cells whose intervals overlap may be in either order, and the first is partly first by luck."
    ))
}

pub fn control(controls: &[Ratio]) -> Option<String> {
    let mean = Ratio::geometric_mean(controls)?;
    let false_alarms = controls.iter().filter(|control| !control.covers(1.0)).count();
    Some(format!(
        "Control: the baseline against itself measured {} ({}).\n\
         It seemed to differ on {false_alarms} of {} benchmarks, where chance gives 1 in 20.",
        percent(mean.estimate, 1),
        interval(mean),
        controls.len(),
    ))
}

fn failures(report: &Report) -> Option<String> {
    let own = report.failures().filter(|row| !matches!(row.status, Status::BaselineFailed | Status::Unsupported));
    let counts = own.clone().counts_by(|row| (&row.benchmark, row.status));
    let cells = report.cells.len();
    let line = |key @ (benchmark, status)| format!("  {benchmark}: {status} in {} of {cells} cells", counts[&key]);
    let lines = own.map(|row| (&row.benchmark, row.status)).unique().map(line).join("\n");
    (!lines.is_empty()).then(|| format!("Failures, which summary.csv explains in its detail column:\n{lines}"))
}

fn interval(ratio: Ratio) -> String {
    format!("{} to {}", percent(ratio.low, 1), percent(ratio.high, 1))
}

fn percent(ratio: f64, decimals: usize) -> String {
    format!("{:+.decimals$}%", (ratio - 1.0) * 100.0)
}
