//! The text that closes a sweep: the ranked cells, how far to trust them, and what failed.

use itertools::Itertools;
use pgolab_model::Status;
use pgolab_report::format::{interval, percent};
use pgolab_report::{Advice, CellRow, CellStatus, Means, Rankings, Report, SummaryRow, TextTable};
use pgolab_stats::Ratio;

/// `cells.csv` has the rest of a large grid.
const MOST_CELLS_SHOWN: usize = 100;

const MOST_BENCHMARKS_SHOWN: usize = 10;

/// Gives paragraphs.
pub fn describe(report: &Report) -> Vec<String> {
    let paragraphs = [
        Some(report.context().join("\n")),
        Some(table(report)),
        legend(report),
        report.mixed_backends(),
        control(report),
    ];
    let paragraphs = paragraphs.into_iter().flatten().chain(Rankings::of(report).into_iter().map(side_by_side));
    paragraphs.chain(caveats(report)).chain(Advice::of(report).into_iter().flat_map(recommendation)).collect()
}

fn side_by_side(Rankings { header, rows, conclusion }: Rankings) -> String {
    let numbers = 0..header.len() - 1;
    format!("{}\n\n{conclusion}", TextTable { header, rows }.for_terminal(numbers, MOST_CELLS_SHOWN))
}

/// The verdict comes last, where a terminal leaves it in sight.
fn recommendation(Advice { headline, grounds, comparisons, axes, unmoved, slower, .. }: Advice) -> [String; 5] {
    let titled = |title: &str, table: TextTable, numbers| match table.rows.is_empty() {
        true => String::new(),
        false => format!("{title}{}", table.for_terminal(numbers, MOST_BENCHMARKS_SHOWN)),
    };
    [
        axes.join("\n"),
        titled("With one binary in every cell, these owe their change to no axis:\n", unmoved, 2..3),
        titled("Slower in the winner:\n", slower, 2..3),
        format!("{headline}.\n{}", grounds.join("\n")),
        titled("", comparisons, 2..4),
    ]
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

/// The first group has an interval, and the others only their means.
fn table(report: &Report) -> String {
    let knobs = report.experiment.varying_axes();
    let others =
        report.groups.iter().skip(1).flat_map(|group| ["time", "size"].map(|figure| format!("{group} {figure}")));
    let figures =
        ["rank", "time", "95% interval", "code size"].map(String::from).into_iter().chain(others).collect_vec();
    let rows = report.cells.iter().map(|row| {
        let rank = row.rank.map_or("-".into(), |rank| rank.to_string());
        let others = row.means.iter().skip(1).map(|&means| numbers(means)).flat_map(|[time, _, size]| [time, size]);
        let values = knobs.iter().map(|&knob| report.experiment.cells[row.cell].value(knob).to_owned());
        [rank].into_iter().chain(numbers(row.deciding())).chain(others).chain(values).chain([remarks(row)]).collect()
    });
    let header = figures.iter().map(String::as_str).chain(knobs.iter().copied()).chain([""]);
    TextTable::new(header, rows).for_terminal(0..figures.len(), MOST_CELLS_SHOWN)
}

/// The time, its interval and the size.
fn numbers(means: Means) -> [String; 3] {
    let Some(size) = means.size_ratio else { return ["-"; 3].map(String::from) };
    let [time, bounds] = match means.time_ratio {
        None => ["not measured".into(), "-".into()],
        Some(time) if time == Ratio::ONE => [percent(time.estimate, 1), "same code".into()],
        Some(time) => [percent(time.estimate, 1), interval(time)],
    };
    [time, bounds, percent(size, 2)]
}

fn remarks(row: &CellRow) -> String {
    let is_failed = row.status == CellStatus::Failed;
    let remarks = [(row.cell == 0, "baseline"), (row.deciding().on_frontier, "frontier"), (is_failed, "FAILED")];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).join(", ")
}

fn legend(report: &Report) -> Option<String> {
    let best = report.cells.first().filter(|cell| cell.deciding().size_ratio.is_some())?;
    let over = match (best.benchmarks_ok, best.benchmarks_failed) {
        (1, 0) => "1 benchmark".into(),
        (all, 0) => format!("{all} benchmarks"),
        (some, left_out) => format!("only {some} of {} benchmarks", some + left_out),
    };
    let over = match &report.groups[..] {
        [first, _, ..] => format!("{over}, group by group.\nThe first columns are for {first}"),
        _ => over,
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
