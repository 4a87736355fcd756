//! A gate's outcome for the terminal.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use pgolab_model::gate::{Outcome, Verdict};

use super::{COLUMNS, grown_methods, notable, remark, row, tally};
use crate::format::signed_count;

/// The verdict comes last, where a log is read from.
pub fn text(outcome: &Outcome, every_check: bool) -> String {
    let checks = if every_check { outcome.checks.iter().collect() } else { notable(outcome) };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(COLUMNS).add_rows(checks.iter().map(|check| row(check)));
    table.column_iter_mut().skip(2).take(4).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let remarks = checks.iter().filter(|check| check.verdict != Verdict::Pass).filter_map(|check| {
        Some(format!("{}, {}: {}", check.subject, check.metric, remark(check)?.replace('\n', "\n    ")))
    });
    let grown = grown_methods(outcome);
    let grown =
        grown.iter().map(|it| format!("\n{:>8}  {}  {}", signed_count(it.change), it.program, it.method)).join("");
    let paragraphs = [
        format!("base: {}\nhead: {}", outcome.base, outcome.head),
        if checks.is_empty() { String::new() } else { table.trim_fmt() },
        remarks.chain(outcome.notes.iter().cloned()).join("\n"),
        if grown.is_empty() { grown } else { format!("The methods that grew most, in bytes:{grown}") },
        format!("{}. {}.\n", outcome.verdict().to_string().to_uppercase(), tally(outcome)),
    ];
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).join("\n\n")
}
