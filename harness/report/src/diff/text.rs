//! Differences, laid out for a terminal.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::decisions::DecisionChange;
use super::sizes::{Bytes, MethodChange, SizeDiff};
use crate::format::{count, percent, plural, signed_count};

/// From the total down to the methods. Each list is cut at `top` entries, and says what was cut.
pub fn describe_sizes(diff: &SizeDiff, top: usize) -> String {
    let Bytes { base, head } = diff.total;
    let total = format!(
        "Code bytes: {} in the base, {} in the head: {} ({}) over {}.",
        count(base),
        count(head),
        signed_count(diff.total.change()),
        relative(diff.total),
        plural(diff.programs.len(), "program"),
    );
    if diff.methods.is_empty() {
        return format!("{total}\nNo method changed its size.\n");
    }
    let paragraphs = [
        total,
        groups("By program", &diff.programs, top),
        groups("By assembly", &diff.assemblies, top),
        reconciliation(diff),
        methods("Top regressions", &diff.regressions(usize::MAX), top),
        methods("Top improvements", &diff.improvements(usize::MAX), top),
    ];
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).join("\n\n") + "\n"
}

fn relative(bytes: Bytes) -> String {
    match bytes {
        Bytes { base: 0, .. } => "head only".into(),
        Bytes { head: 0, .. } => "base only".into(),
        Bytes { base, head } => percent(head as f64 / base as f64, 2),
    }
}

fn groups(title: &str, groups: &BTreeMap<String, Bytes>, top: usize) -> String {
    let changed = groups.iter().filter(|(_, bytes)| bytes.change() != 0).map(|(name, &bytes)| (bytes, name.clone()));
    list(title, &changed.sorted_by_key(|(bytes, _)| -bytes.change().abs()).collect_vec(), top)
}

fn methods(title: &str, changes: &[MethodChange], top: usize) -> String {
    let entry = |MethodChange { program, method, base, head, .. }: &MethodChange| {
        (Bytes { base: base.unwrap_or(0), head: head.unwrap_or(0) }, format!("{program}  {method}"))
    };
    list(title, &changes.iter().map(entry).collect_vec(), top)
}

fn list(title: &str, entries: &[(Bytes, String)], top: usize) -> String {
    let (shown, rest) = entries.split_at(top.min(entries.len()));
    let line = |change, relative: &str, name: &str| format!("\n{:>10}  {relative:>9}  {name}", signed_count(change));
    let mut text = shown.iter().map(|(bytes, name)| line(bytes.change(), &relative(*bytes), name)).join("");
    if !rest.is_empty() {
        text += &line(rest.iter().map(|(bytes, _)| bytes.change()).sum(), "", &format!("in {} more", rest.len()));
    }
    if text.is_empty() { text } else { format!("{title}:{text}") }
}

fn reconciliation(diff: &SizeDiff) -> String {
    let kind = |method: &MethodChange| match (method.base, method.head) {
        (None, _) => "only in the head",
        (_, None) => "only in the base",
        _ if method.change > 0 => "larger",
        _ => "smaller",
    };
    let line = |change, methods, kind| format!("{:>10}  {:>9}  {kind}", signed_count(change), count(methods as u64));
    let by_kind = ["larger", "smaller", "only in the head", "only in the base"].map(|wanted| {
        let methods = diff.methods.iter().filter(|method| kind(method) == wanted).collect_vec();
        line(methods.iter().map(|method| method.change).sum(), methods.len(), wanted)
    });
    let same = line(0, diff.unchanged_methods, "the same size");
    format!("Bytes and methods, by what became of them:\n{}\n{same}", by_kind.join("\n"))
}

/// `what` is a plural, such as `Guards`.
pub fn describe_decisions(what: &str, changes: &[DecisionChange]) -> String {
    let side = |decision: &Option<String>| decision.as_deref().unwrap_or("absent").replace('\n', "\n            ");
    let entry = |DecisionChange { subject, base, head }: &DecisionChange| {
        format!("  {subject}\n    base: {}\n    head: {}\n", side(base), side(head))
    };
    match changes {
        [] => format!("{what} that differ: none.\n"),
        _ => format!("{what} that differ:\n{}", changes.iter().map(entry).join("")),
    }
}
