//! A gate's outcome as GitHub's Markdown, for a pull request or a job summary.

use itertools::Itertools;
use pgolab_model::gate::{Check, Outcome, Verdict};

use super::{COLUMNS, grown_methods, notable, remark, row, tally};
use crate::format::signed_count;

pub fn markdown(outcome: &Outcome) -> String {
    let notable = notable(outcome);
    let remarks = notable
        .iter()
        .filter(|check| check.verdict != Verdict::Pass)
        .filter_map(|check| Some(format!("- {}, {}: {}", code(&check.subject), check.metric, code(&remark(check)?))));
    let grown = grown_methods(outcome);
    let grown = grown.iter().map(|it| line([signed_count(it.change), cell(&it.program), cell(&it.method)])).join("\n");
    let paragraphs = [
        format!("### pgolab gate: {}", outcome.verdict()),
        format!("{}.", tally(outcome)),
        format!("- Base: {}\n- Head: {}", code(&outcome.base), code(&outcome.head)),
        table(&notable),
        remarks.chain(outcome.notes.iter().map(|note| format!("- {}", code(note)))).join("\n"),
        if grown.is_empty() {
            grown
        } else {
            format!("| bytes | program | method that grew |\n|--:|---|---|\n{grown}")
        },
        format!(
            "<details><summary>Every check</summary>\n\n{}\n\n</details>\n",
            table(&outcome.checks.iter().collect_vec())
        ),
    ];
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).join("\n\n")
}

fn table(checks: &[&Check]) -> String {
    let of_check = |check: &&Check| {
        let mut cells = row(check);
        cells[COLUMNS.len() - 1] = cell(&check.subject);
        if check.verdict > Verdict::Waived {
            cells[0] = format!("**{}**", check.verdict);
        }
        line(cells)
    };
    match checks {
        [] => String::new(),
        _ => format!("{}\n|---|---|--:|--:|--:|--:|---|\n{}", line(COLUMNS), checks.iter().map(of_check).join("\n")),
    }
}

fn line(cells: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("| {} |", cells.into_iter().join(" | "))
}

/// A code span is the one place where no text becomes markup, a link or a mention.
fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let room = if longest_run > 0 { " " } else { "" };
    format!("{fence}{room}{}{room}{fence}", text.replace(char::is_control, " "))
}

/// A table's cells are split before its code spans are read.
fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}
