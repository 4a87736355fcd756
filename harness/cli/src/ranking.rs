//! The text that closes a sweep: the ranked cells, how far to trust them, and what failed.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use pgolab_model::Status;
use pgolab_report::format::{interval, percent};
use pgolab_report::{CellRow, CellStatus, Rankings, Report, SummaryRow};
use pgolab_stats::Ratio;

/// `cells.csv` has the rest of a large grid.
const MOST_CELLS_SHOWN: usize = 100;

pub fn describe(report: &Report) -> String {
    let paragraphs = [Some(table(report)), legend(report), report.mixed_backends(), control(report)];
    let paragraphs = paragraphs.into_iter().flatten().chain(Rankings::of(report).into_iter().map(side_by_side));
    paragraphs.chain(caveats(report)).map(|paragraph| paragraph + "\n").join("\n")
}

fn side_by_side(Rankings { header, rows, conclusion }: Rankings) -> String {
    let (numbers, mut table) = (header.len() - 1, Table::new());
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows.into_iter().take(MOST_CELLS_SHOWN));
    table.column_iter_mut().take(numbers).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    format!("{}\n\n{conclusion}", table.trim_fmt())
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
    let title = if report.missing_time().is_some() { "Unchecked" } else { "Timed but unchecked" };
    (!rows.is_empty()).then(|| format!("{title}, since the result changes from run to run on CoreCLR:\n{lines}"))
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
    let knobs = report.experiment.varying_axes();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(NUMBERS.iter().chain(&knobs).chain(&[""]));
    for row in report.cells.iter().take(MOST_CELLS_SHOWN) {
        let values = knobs.iter().map(|&knob| report.experiment.cells[row.cell].value(knob).to_owned());
        table.add_row(numbers(row).into_iter().chain(values).chain([remarks(row)]));
    }
    table.column_iter_mut().take(NUMBERS.len()).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    match report.cells.len().saturating_sub(MOST_CELLS_SHOWN) {
        0 => table.trim_fmt(),
        hidden => format!("{}\n and {hidden} more in cells.csv", table.trim_fmt()),
    }
}

fn numbers(row: &CellRow) -> [String; 4] {
    let Some(size) = row.size_ratio else { return ["-"; 4].map(String::from) };
    let [time, bounds] = match row.time_ratio {
        None => ["not measured".into(), "-".into()],
        Some(time) if time == Ratio::ONE => [percent(time.estimate, 1), "same code".into()],
        Some(time) => [percent(time.estimate, 1), interval(time)],
    };
    [row.rank.map_or("-".into(), |rank| rank.to_string()), time, bounds, percent(size, 2)]
}

fn remarks(row: &CellRow) -> String {
    let remarks =
        [(row.cell == 0, "baseline"), (row.on_frontier, "frontier"), (row.status == CellStatus::Failed, "FAILED")];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).join(", ")
}

fn legend(report: &Report) -> Option<String> {
    let best = report.cells.first().filter(|cell| cell.size_ratio.is_some())?;
    let over = match (best.benchmarks_ok, best.benchmarks_failed) {
        (1, 0) => "1 benchmark".into(),
        (all, 0) => format!("{all} benchmarks"),
        (some, left_out) => format!("only {some} of {} benchmarks", some + left_out),
    };
    if let Some(missing_time) = report.missing_time() {
        return Some(format!("{missing_time}\nChanges are from the baseline, as geometric means over {over}."));
    }
    Some(format!(
        "Time and code size are changes from the baseline, as geometric means over {over}.\n\
         Cells whose intervals overlap may be in either order, and the first is partly first by luck."
    ))
}

pub fn control(report: &Report) -> Option<String> {
    report.control().map(|control| format!("Control: {control}"))
}

fn failures(report: &Report) -> Option<String> {
    let all = report.cells.len();
    let line =
        |(row, cells): (&SummaryRow, _)| format!("  {}: {} in {cells} of {all} cells", row.benchmark, row.status);
    let failures = report.distinct_failures().into_iter().filter(|(row, _)| row.status != Status::Unsupported);
    let lines = failures.map(line).join("\n");
    (!lines.is_empty()).then(|| format!("Failures, which summary.csv explains in its detail column:\n{lines}"))
}
