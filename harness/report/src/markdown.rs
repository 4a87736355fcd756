//! A sweep's report as GitHub's Markdown: one screen for a pull request, with the details folded.

use itertools::Itertools;

use crate::format::{percent, with_interval};
use crate::markup::{cell, folded, line, prose};
use crate::recommendation::Advice;
use crate::report::Report;
use crate::text_table::TextTable;

/// Every such document starts with this, and is known by it.
pub const MARKDOWN_START: &str = "### pgolab sweep";

/// These keep the first screen short, and the whole within the size of a comment.
const MOST_SLOWER_SHOWN: usize = 5;
const MOST_ROWS: usize = 100;

impl Report {
    pub fn markdown(&self) -> String {
        let (advice, mut paragraphs) = (Advice::of(self), Vec::new());
        paragraphs.push(format!("{MARKDOWN_START} {}", prose(&self.experiment.name)).trim_end().into());
        paragraphs.push(bullets(self.context()));
        match &advice {
            Some(advice) => paragraphs.extend(describe(advice)),
            None => paragraphs.push(prose(&self.missing_time().unwrap_or("Nothing could be compared.".into()))),
        }
        let failures = self.distinct_failures();
        let failed = (!failures.is_empty())
            .then(|| "Some builds or runs failed. A cell that breaks a benchmark is not ranked.".into());
        let control = self.control().map(|control| format!("As a control, {control}"));
        paragraphs.push(bullets(failed.into_iter().chain(self.mixed_backends()).chain(control)));

        let failures =
            failures.iter().map(|(row, cells)| vec![row.benchmark.clone(), row.status.to_string(), cells.to_string()]);
        let details = [
            ("Benchmarks that no axis changes", advice.as_ref().map(|it| it.unmoved.clone())),
            (
                "Each benchmark in the winner",
                advice.filter(|it| it.winner != 0).map(|it| self.benchmark_table(it.winner)),
            ),
            ("Each cell", Some(self.cell_table())),
            ("Failures", Some(TextTable::new(["benchmark", "status", "cells"], failures))),
        ];
        for (title, rows) in details {
            paragraphs.extend(rows.filter(|it| !it.rows.is_empty()).map(|it| folded(title, &table(&it, MOST_ROWS))));
        }
        paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).join("\n\n") + "\n"
    }

    fn benchmark_table(&self, place: usize) -> TextTable {
        let rows = self.by_benchmark().map(|rows| &rows[place]).map(|row| {
            let (time, size) = (row.time_ratio.map(with_interval), row.size_ratio.map(|size| percent(size, 2)));
            vec![
                row.benchmark.clone(),
                row.group.clone(),
                time.unwrap_or(row.status.to_string()),
                size.unwrap_or_default(),
            ]
        });
        TextTable::new(["benchmark", "group", "time", "code"], rows)
    }

    fn cell_table(&self) -> TextTable {
        let figures = self.groups.iter().flat_map(|group| ["time", "code"].map(|figure| format!("{group} {figure}")));
        let rows = self.cells.iter().map(|row| {
            let means = row
                .means
                .iter()
                .flat_map(|it| [it.time_ratio.map(with_interval), it.size_ratio.map(|it| percent(it, 2))]);
            let start = [
                row.rank.map_or(row.status.to_string(), |rank| rank.to_string()),
                self.experiment.cells[row.cell].name.clone(),
            ];
            start.into_iter().chain(means.map(Option::unwrap_or_default)).collect()
        });
        TextTable::new(["rank".to_owned(), "cell".to_owned()].into_iter().chain(figures), rows)
    }
}

fn describe(advice: &Advice) -> Vec<String> {
    let slower = match advice.slower.rows.is_empty() {
        true if advice.winner == 0 => String::new(),
        true => "No benchmark is measurably slower in the winner.".into(),
        false => format!("Slower in the winner:\n\n{}", table(&advice.slower, MOST_SLOWER_SHOWN)),
    };
    vec![
        format!("**{}.** {}", prose(&advice.headline), prose(&advice.grounds.join(" "))),
        table(&advice.comparisons, MOST_ROWS),
        bullets(advice.axes.clone()),
        slower,
    ]
}

fn bullets(sentences: impl IntoIterator<Item = String>) -> String {
    sentences.into_iter().map(|sentence| format!("- {}", prose(&sentence))).join("\n")
}

/// Names go in code spans, and figures to the right.
fn table(TextTable { header, rows }: &TextTable, most: usize) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let is_name = |title: &String| ["benchmark", "cell"].contains(&title.as_str());
    let is_figure = |title: &String| title.contains("time") || title.contains("code") || title == "rank";
    let rule = header.iter().map(|title| if is_figure(title) { "--:" } else { "---" }).join("|");
    let of_row = |row: &Vec<String>| {
        line(row.iter().zip(header).map(|(text, title)| if is_name(title) { cell(text) } else { prose(text) }))
    };
    let more = if rows.len() > most { format!("\n\nThere are {} more.", rows.len() - most) } else { String::new() };
    format!(
        "{}\n|{rule}|\n{}{more}",
        line(header.iter().map(|title| prose(title))),
        rows.iter().take(most).map(of_row).join("\n")
    )
}
