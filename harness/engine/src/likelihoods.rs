//! Reads the tables of `profile=external` before any build, and reports their rows that match nothing.
//!
//! A table may hold the rows of many programs, so a row is reported only if it matches in none of those that get it.

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::record::TableCheck;
use pgolab_backend::Toolchains;
use pgolab_corpus::{Corpus, Program};
use pgolab_host::in_parallel;
use pgolab_model::{Cell, Experiment, Failure, Progress};

const MOST_LINES_SHOWN: usize = 10;

/// Gives the hash of each table. A command's may change with a file that only the command knows of.
///
/// A table that cannot be had is passed over, since its builds will fail for the same reason.
pub(crate) fn check_tables(
    experiment: &Experiment,
    corpus: &Corpus,
    toolchains: &Toolchains,
    progress: &dyn Progress,
) -> Result<Vec<String>> {
    let external = experiment.cells.iter().filter(|cell| cell.settings.likelihood_source().is_some());
    let cells = external.unique_by(|&cell| (&cell.toolchain, cell.settings.likelihood_source(), cell.scan_values()));
    let jobs = cells.cartesian_product(&corpus.programs).collect_vec();
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let check = |&(cell, program): &(&Cell, &Program)| {
        Ok(Failure::contain(toolchains.of(cell).check_likelihoods(program, &cell.settings))?.ok().flatten())
    };
    let checks = in_parallel("Matching tables", &jobs, progress, check)?;

    let mut tables: IndexMap<_, Table<'_>> = IndexMap::new();
    for (&(cell, program), check) in jobs.iter().zip(checks) {
        let Some(check) = check else { continue };
        let key = (cell.effective_values(), check.hash.clone());
        let table = tables.entry(key).or_insert_with(|| Table { cell, programs: Vec::new(), check: check.clone() });
        table.programs.push(&program.name);
        table.check.unmatched_lines.retain(|line| check.unmatched_lines.binary_search(line).is_ok());
    }
    for table in tables.values().filter(|table| !table.check.unmatched_lines.is_empty()) {
        progress.warn(&table.warning());
    }
    Ok(tables.into_values().map(|table| table.check.hash).collect())
}

/// One table, with the programs that get it.
struct Table<'a> {
    cell: &'a Cell,
    programs: Vec<&'a str>,
    /// Its unmatched lines are those that match in none of the programs.
    check: TableCheck,
}

impl Table<'_> {
    fn warning(&self) -> String {
        let source = self.cell.settings.likelihood_source().expect("only external cells have tables").display();
        let TableCheck { rows, unmatched_lines: lines, .. } = &self.check;
        let programs = match self.programs[..] {
            [only] => only.into(),
            _ => format!("any of {} programs", self.programs.len()),
        };
        format!(
            "{source}: {} of {rows} rows match nothing in {programs} on {}, at line {}{}",
            lines.len(),
            self.cell.toolchain,
            lines.iter().take(MOST_LINES_SHOWN).join(", "),
            if lines.len() > MOST_LINES_SHOWN { " and more" } else { "" }
        )
    }
}
