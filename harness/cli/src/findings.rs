//! The text that closes a search.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::search::Search;
use pgolab_report::tuning::{Findings, SETTINGS};
use pgolab_report::{Formats, PAGE, Report, TextTable};

use crate::progress::StderrProgress;
use crate::{output, ranking};

/// Writes the settings, the tables and the page, and prints the findings. Gives the confirmation's tables.
pub fn publish(search: &Search, root: &Path, formats: Formats) -> Result<Report> {
    let results = Search::results_in(root)?;
    let confirmation = Report::write(&results, formats, &StderrProgress::new())?;
    let findings = Findings { search, confirmation: &confirmation };
    findings.write(root, &results)?;
    announce(findings, root).map(|()| confirmation)
}

/// Prints the findings.
pub fn announce(findings @ Findings { search, confirmation }: Findings<'_>, root: &Path) -> Result<()> {
    let failures =
        findings.failures().iter().map(|it| format!("\n  {}", it.lines().next().unwrap_or_default())).join("");
    let paragraphs = [
        Some(format!("{}.", findings.headline())),
        search.winner.map(|_| findings.assignments().lines().map(|line| format!("  {line}")).join("\n")),
        Some(findings.grounds().join("\n")),
        table(findings.finalist_table()),
        ranking::control(confirmation),
        (!failures.is_empty()).then(|| format!("Trials that failed, which trials.csv explains:{failures}")),
    ];
    let chosen = if search.winner.is_some() { "winner is" } else { "defaults are" };
    let settings = root.join(SETTINGS);
    let of_settings = if findings.are_settings_edited(root) {
        format!("{} has been edited, and is left as it is. If you remove it, it is written again.", settings.display())
    } else {
        format!("The {chosen} in {}, for `pgoc --settings` and `pgolab gate --head-settings`.", settings.display())
    };
    let places = format!("{of_settings}\nThe report is {}\n", root.join(PAGE).display());
    output::print(paragraphs.into_iter().flatten().chain(ranking::caveats(confirmation)).chain([places]).join("\n\n"))
}

fn table(table: TextTable) -> Option<String> {
    (!table.rows.is_empty()).then(|| table.for_terminal(1..table.header.len() - 1, usize::MAX))
}
