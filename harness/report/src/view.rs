//! Looks at a finished sweep another way: against another baseline, or over some of its benchmarks.

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgolab_model::{NamePattern, Status};

use crate::diff::find_cell;
use crate::report::Report;
use crate::summary::SummaryRow;

impl Report {
    /// Keeps the benchmarks that match a pattern.
    pub fn filtered(mut self, patterns: &[NamePattern]) -> Result<Self> {
        for pattern in patterns {
            ensure!(
                self.summary.iter().any(|row| pattern.matches(&row.benchmark)),
                "--filter `{pattern}` matches no benchmark"
            );
        }
        self.summary.retain(|row| patterns.iter().any(|pattern| pattern.matches(&row.benchmark)));
        self.origin.push(format!("Filter: only the benchmarks that match {}.", patterns.iter().join(" or ")));
        Ok(self.ranked())
    }

    /// Makes another cell the baseline. A time is then the quotient of two that were each paired with the old one.
    pub fn against(mut self, wanted: &str) -> Result<Self> {
        let name = find_cell(&self.experiment, wanted)?.name.clone();
        let cells = &mut self.experiment.cells;
        let place = cells.iter().position(|cell| cell.name == name).expect("it is one of them");
        cells[..=place].rotate_right(1);
        for rows in self.summary.chunks_mut(cells.len()) {
            rows[..=place].rotate_right(1);
            let baseline = rows[0].clone();
            rows.iter_mut().enumerate().for_each(|(cell, row)| *row = SummaryRow { cell, ..compared(row, &baseline) });
        }
        self.origin.push(format!("Baseline: {name}, in place of the one that every cell was timed with."));
        Ok(self.ranked())
    }
}

fn compared(row: &SummaryRow, baseline: &SummaryRow) -> SummaryRow {
    let over = |own: Option<f64>, other: Option<f64>| Some(own? / other.filter(|&it| it > 0.0)?);
    let misses = |row: &SummaryRow| row.hit_rate.map(|rate| 1.0 - rate);
    let is_orphaned = row.status.is_usable() && !baseline.status.is_usable();
    SummaryRow {
        status: if is_orphaned { Status::BaselineFailed } else { row.status },
        size_ratio: over(row.size_ratio, baseline.size_ratio),
        time_ratio: row.time_over(baseline),
        hit_rate: over(misses(row), misses(baseline)).map(|left| 1.0 - left),
        ..row.clone()
    }
}
