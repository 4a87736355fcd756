//! The time by method, by compiled method and by source line, for a terminal.

use std::collections::BTreeMap;

use itertools::Itertools;
use pgolab_model::{Frame, Stack};

use super::cells::{Hotspots, Time, source_method};
use crate::format::{count, interval, percent};
use crate::text_table::TextTable;

const MOST_INLINES: usize = 4;

/// A row with less than this share of the time, or of a change, is left out.
const LEAST_SHOWN: f64 = 0.002;

/// The paths of generated sources start with this.
const GENERATED: &str = "/_";

impl Hotspots<'_> {
    /// Paragraphs, whose tables are cut at `top` entries.
    pub fn describe(&self, top: usize) -> Vec<String> {
        let by_method = self.times(|stack| vec![source_method(&innermost(stack).method)]);
        let by_line = self.times(|stack| Vec::from_iter(stack.iter().rev().find_map(own_line)));
        let rows = |times| self.ranked(times, top).into_iter().map(|(name, time): (&str, _)| self.row(time, name));
        let tables = [
            self.table("In each method's own code, whether it is inlined or called", "method", rows(by_method)),
            self.table("In each compiled method, and in the callees inlined there", "method", self.compiled_rows(top)),
            self.table("At each source line, with the library code that it calls", "line", rows(by_line)),
        ];
        [self.heading()].into_iter().chain(tables.into_iter().flatten()).collect()
    }

    fn heading(&self) -> String {
        let (benchmark, head) = (self.benchmark, self.head());
        let samples = self.cells.iter().map(|cell| count(cell.samples.total())).join(" and ");
        if !self.is_difference() {
            return format!(
                "benchmark: {benchmark}\ncell: {}\n\nShares of its time, from {samples} samples.",
                head.name
            );
        }
        format!(
            "benchmark: {benchmark}\nbase: {}\nhead: {}\n\n\
             The head's time differs from the base's by {} ({}).\n\
             Figures are in percent of the base's time, from {samples} samples, with the margin of a 95% interval.",
            self.cells[0].name,
            head.name,
            percent(head.time.estimate, 1),
            interval(head.time),
        )
    }

    fn compiled_rows(&self, top: usize) -> Vec<Vec<String>> {
        let inlines = self.times(|stack| {
            let frame = Some(innermost(stack)).filter(|frame| frame.is_inlined);
            Vec::from_iter(frame.map(|frame| (compiled_method(stack), frame.method.as_str())))
        });
        let mut rows = Vec::new();
        for (method, time) in self.ranked(self.times(|stack| vec![compiled_method(stack)]), top) {
            rows.push(self.row(time, method));
            let own =
                inlines.iter().filter(|((root, _), _)| *root == method).map(|(&(_, callee), &time)| (callee, time));
            let ranked = self.ranked(own.collect(), MOST_INLINES);
            rows.extend(ranked.into_iter().map(|(callee, time)| self.row(time, &format!("  inlined: {callee}"))));
        }
        rows
    }

    /// The greatest times first, or the greatest changes.
    fn ranked<'a>(&self, times: BTreeMap<&'a str, Time>, most: usize) -> Vec<(&'a str, Time)> {
        let weight = |time: &Time| if self.is_difference() { time.change().abs() } else { time.head };
        let shown = times.into_iter().filter(|(_, time)| weight(time) >= LEAST_SHOWN);
        shown.sorted_by(|(_, a), (_, b)| weight(b).total_cmp(&weight(a))).take(most).collect()
    }

    fn row(&self, time: Time, name: &str) -> Vec<String> {
        let share = |fraction: f64| format!("{:.1}%", fraction * 100.0);
        if !self.is_difference() {
            return vec![share(time.head), name.into()];
        }
        let margin = format!("{:.1}", time.margin * 100.0);
        vec![share(time.base), share(time.head), percent(1.0 + time.change(), 1), margin, name.into()]
    }

    fn table(&self, title: &str, subject: &str, rows: impl IntoIterator<Item = Vec<String>>) -> Option<String> {
        let figures: &[&str] = if self.is_difference() { &["base", "head", "change", "margin"] } else { &["time"] };
        let table = TextTable::new(figures.iter().copied().chain([subject]), rows);
        (!table.rows.is_empty()).then(|| format!("{title}:\n{}", table.for_terminal(0..figures.len(), usize::MAX)))
    }
}

fn innermost(stack: &Stack) -> &Frame {
    stack.last().expect("a stack has a frame")
}

fn compiled_method(stack: &Stack) -> &str {
    &stack.iter().rfind(|frame| !frame.is_inlined).unwrap_or(&stack[0]).method
}

fn own_line(frame: &Frame) -> Option<&str> {
    frame.line.as_deref().filter(|line| !line.starts_with(GENERATED))
}

#[cfg(test)]
mod tests {
    use pgolab_model::StackSamples;
    use pgolab_stats::Ratio;

    use super::*;

    /// A frame that starts with `+` is inlined.
    fn samples(stacks: &[(&str, u64)]) -> StackSamples {
        let frame = |name: &str| Frame { method: name.replace('+', ""), is_inlined: name.starts_with('+'), line: None };
        StackSamples(stacks.iter().map(|&(stack, count)| (stack.split(' ').map(frame).collect(), count)).collect())
    }

    #[test]
    fn a_method_that_is_only_inlined_has_no_change_and_a_slower_one_has_all_of_it() {
        let base = samples(&[("Main Moved", 5000), ("Main Slower", 5000)]);
        let head = samples(&[("Main +Moved", 4000), ("Main Slower", 6000)]);
        let (both, ratio) = ([base, head], Ratio { estimate: 1.25, low: 1.25, high: 1.25 });
        let paragraphs = Hotspots::new("b", &["x", "y"], &both, Some(ratio)).describe(9);
        let rows = |text: &str| text.lines().skip(2).map(|row| row.split_whitespace().join(" ")).collect_vec();
        assert_eq!(rows(&paragraphs[1]), ["50.0% 75.0% +25.0% 1.5 Slower"]);
        assert!(rows(&paragraphs[2]).contains(&"0.0% 50.0% +50.0% 1.2 inlined: Moved".into()), "{}", paragraphs[2]);
    }
}
