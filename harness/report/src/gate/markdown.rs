//! A gate's outcome as GitHub's Markdown, for a pull request or a job summary.

use itertools::Itertools;
use pgolab_model::gate::{Check, Outcome, Verdict};

use super::{COLUMNS, grown_methods, notable, remark, row, tally};
use crate::format::signed_count;
use crate::markup::{cell, code, folded, line};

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
        folded("Every check", &table(&outcome.checks.iter().collect_vec())) + "\n",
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
