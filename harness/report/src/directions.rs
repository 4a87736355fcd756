//! Whether two toolchains see each effect go the same way, in one sweep or in two.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgolab_model::{Cell, ResultsFolder};
use pgolab_stats::Ratio;
use serde::Deserialize;

use crate::report::Report;

/// A benchmark in a cell other than the baseline, that is `ok` in both sweeps. `Less` is faster, or smaller.
pub struct Effect {
    pub benchmark: String,
    pub cell: String,
    /// `Equal` where the interval covers 1.
    pub time: [Ordering; 2],
    /// By the estimate alone.
    pub estimated_time: [Ordering; 2],
    pub size: [Ordering; 2],
}

pub struct Directions {
    pub toolchains: [String; 2],
    pub effects: Vec<Effect>,
}

#[derive(Deserialize)]
struct Row {
    benchmark: String,
    cell: String,
    baseline: bool,
    backend: String,
    /// The first release wrote no such column.
    toolchain: Option<String>,
    size_ratio: Option<f64>,
    time_ratio: Option<f64>,
    time_ratio_low: Option<f64>,
    time_ratio_high: Option<f64>,
}

impl Row {
    /// Of the time by its interval, of the time by its estimate, and of the size.
    fn directions(&self) -> Option<[Ordering; 3]> {
        let sign = |ratio: Option<f64>| ratio?.partial_cmp(&1.0);
        let (low, high) = (sign(self.time_ratio_low)?, sign(self.time_ratio_high)?);
        Some([if low == high { low } else { Ordering::Equal }, sign(self.time_ratio)?, sign(self.size_ratio)?])
    }
}

impl Directions {
    pub fn of_two_sweeps(first: &Path, second: &Path) -> Result<Self> {
        Self::of(&read_summary(first)?, &read_summary(second)?)
    }

    /// Compares the first two toolchains of one sweep.
    pub fn of_one_sweep(folder: &ResultsFolder) -> Result<Self> {
        let report = Report::read(folder)?;
        let toolchains = report.experiment.cells.iter().map(|cell| &cell.toolchain).unique().next_tuple();
        let (first, second) = toolchains.context("this sweep has one toolchain; give a second results folder")?;
        Self::of(&rows_on(&report, first)?, &rows_on(&report, second)?)
    }

    /// Rows are matched by the names of their benchmark and cell.
    fn of(ours: &[Row], theirs: &[Row]) -> Result<Self> {
        let by_name: HashMap<_, _> = theirs.iter().map(|row| ((&row.benchmark, &row.cell), row)).collect();
        let effect = |row: &Row| {
            let (a, b) = (row.directions()?, by_name.get(&(&row.benchmark, &row.cell))?.directions()?);
            let [time, estimated_time, size] = [0, 1, 2].map(|index| [a[index], b[index]]);
            Some(Effect { benchmark: row.benchmark.clone(), cell: row.cell.clone(), time, estimated_time, size })
        };
        let effects: Vec<_> = ours.iter().filter(|row| !row.baseline).filter_map(effect).collect();
        ensure!(
            !effects.is_empty(),
            "no benchmark is ok in a cell of the same name in both sweeps, but for the baseline"
        );
        Ok(Self {
            toolchains: [&ours[0], &theirs[0]].map(|row| row.toolchain.as_ref().unwrap_or(&row.backend).clone()),
            effects,
        })
    }
}

/// The rows of one toolchain, each against the cell that has the baseline's settings there. A cell is named without its
/// toolchain.
fn rows_on(report: &Report, toolchain: &str) -> Result<Vec<Row>> {
    let cells = &report.experiment.cells;
    let is_like_baseline = |cell: &Cell| cell.toolchain == toolchain && cell.settings == cells[0].settings;
    let own_baseline = cells.iter().position(is_like_baseline);
    let own_baseline = own_baseline.with_context(|| format!("no cell has the baseline's settings on {toolchain}"))?;

    let mut rows = Vec::new();
    for in_cells in report.summary.chunks(cells.len()) {
        let base = &in_cells[own_baseline];
        for (row, cell) in in_cells.iter().zip(cells).filter(|(_, cell)| cell.toolchain == toolchain) {
            let is_same_code = row.binary() == base.binary();
            let time = row
                .time_ratio
                .zip(base.time_ratio)
                .map(|(own, base)| if is_same_code { Ratio::ONE } else { own.over(base) });
            rows.push(Row {
                benchmark: row.benchmark.clone(),
                cell: cell.name_without_toolchain(),
                baseline: is_like_baseline(cell),
                backend: toolchain.into(),
                toolchain: None,
                size_ratio: row.size_ratio.zip(base.size_ratio).map(|(own, base)| own / base),
                time_ratio: time.map(|ratio| ratio.estimate),
                time_ratio_low: time.map(|ratio| ratio.low),
                time_ratio_high: time.map(|ratio| ratio.high),
            });
        }
    }
    Ok(rows)
}

fn read_summary(folder: &Path) -> Result<Vec<Row>> {
    let path = folder.join("summary.csv");
    let rows = csv::Reader::from_path(&path).and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| format!("cannot read {}", path.display()))
}
