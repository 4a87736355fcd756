//! A gate's outcome in its four forms: a table for the terminal, Markdown for a pull request, JSON and JUnit XML.

mod junit;
mod markdown;
#[cfg(test)]
mod tests;
mod text;

use itertools::Itertools;
pub use junit::junit;
pub use markdown::markdown;
use pgolab_model::gate::{Check, Metric, Outcome, Verdict};
use serde_json::json;
pub use text::text;

use crate::diff::{MethodChange, SizeDiff};
use crate::format::{count, percent, plural};

/// Of the JSON form. It rises when a key is removed or changes its meaning.
const FORMAT_VERSION: u32 = 1;

const METHODS_SHOWN: usize = 5;
const COLUMNS: [&str; 7] = ["verdict", "metric", "base", "head", "change", "margin", "subject"];

pub fn json(outcome: &Outcome) -> String {
    let document = json!({
        "format_version": FORMAT_VERSION,
        "verdict": outcome.verdict(),
        "base": outcome.base,
        "head": outcome.head,
        "checks": outcome.checks,
        "grown_methods": grown_methods(outcome),
        "notes": outcome.notes,
    });
    format!("{document:#}\n")
}

/// What grew most in each program that grew too much.
fn grown_methods(outcome: &Outcome) -> Vec<MethodChange> {
    let diffs = outcome.grown.iter().map(|(program, [base, head])| SizeDiff::of(program, base, head));
    diffs.flat_map(|diff| diff.regressions(METHODS_SHOWN)).collect()
}

/// Such as `1 regressed, 2 waived, 40 passed`.
fn tally(outcome: &Outcome) -> String {
    let counts = outcome.checks.iter().counts_by(|check| check.verdict);
    let part = |(verdict, count)| match verdict {
        Verdict::Pass => format!("{count} passed"),
        other => format!("{count} {other}"),
    };
    format!("{}: {}", plural(outcome.checks.len(), "check"), counts.into_iter().sorted().rev().map(part).join(", "))
}

/// What a reader should see without asking, worst first: whatever did not pass, clear gains, and the mean.
fn notable(outcome: &Outcome) -> Vec<&Check> {
    let is_gain = |check: &Check| {
        let beyond_margin = check.ratio.zip(check.margin).is_some_and(|(ratio, margin)| ratio < 1.0 - margin);
        beyond_margin && check.at_most.is_none_or(|bound| bound < 1.0)
    };
    let is_notable = |check: &&Check| check.verdict != Verdict::Pass || check.subject == Check::MEAN || is_gain(check);
    outcome.checks.iter().filter(is_notable).sorted_by_key(|check| std::cmp::Reverse(check.verdict)).collect()
}

/// A value for each of [`COLUMNS`].
fn row(check: &Check) -> [String; 7] {
    let [base, head] =
        [check.base, check.head].map(|value| value.map(|it| amount(check.metric, it)).unwrap_or_default());
    let margin = check.margin.map(|margin| format!("{}%", (margin * 1e6).round() / 1e4)).unwrap_or_default();
    [check.verdict.to_string(), check.metric.to_string(), base, head, change(check), margin, check.subject.clone()]
}

fn amount(metric: Metric, value: f64) -> String {
    let number = |value: f64| match value {
        ..1000.0 if value.fract() != 0.0 => format!("{value:.1}"),
        _ => count(value.round() as u64),
    };
    match metric {
        Metric::Time if value >= 1e6 => format!("{} ms", number(value / 1e6)),
        Metric::Time if value >= 1e3 => format!("{} us", number(value / 1e3)),
        Metric::Time => format!("{} ns", number(value)),
        Metric::CodeSize | Metric::Allocation => format!("{} B", number(value)),
        Metric::Instructions | Metric::Result => number(value),
    }
}

/// A time comes with the bound that its verdict rests on.
fn change(check: &Check) -> String {
    match (check.ratio, check.at_least, check.at_most) {
        (None, ..) => if check.base == Some(0.0) { "from nothing" } else { "" }.into(),
        (Some(1.0), _, None | Some(1.0)) => "none".into(),
        (Some(ratio), Some(least), _) if check.verdict == Verdict::Regressed => {
            format!("{} (at least {})", percent(ratio, 1), percent(least, 1))
        }
        (Some(ratio), _, Some(most)) => format!("{} (at most {})", percent(ratio, 1), percent(most, 1)),
        (Some(ratio), _, None) => percent(ratio, 2),
    }
}

/// Why a check came out as it did, where its numbers do not say.
fn remark(check: &Check) -> Option<String> {
    let waiver = check.waiver.as_ref().map(|reason| format!("waived: {reason}"));
    Some(check.detail.iter().chain(&waiver).join("; ")).filter(|remark| !remark.is_empty())
}
