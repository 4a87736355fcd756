//! Whether two sweeps, usually on different back ends, see each effect go the same way.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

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
    pub backends: [String; 2],
    pub effects: Vec<Effect>,
}

#[derive(Deserialize)]
struct Row {
    benchmark: String,
    cell: String,
    baseline: bool,
    backend: String,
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
    /// Rows are matched by the names of their benchmark and cell.
    pub fn of(first: &Path, second: &Path) -> Result<Self> {
        let (ours, theirs) = (read_summary(first)?, read_summary(second)?);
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
        Ok(Self { backends: [ours[0].backend.clone(), theirs[0].backend.clone()], effects })
    }
}

fn read_summary(folder: &Path) -> Result<Vec<Row>> {
    let path = folder.join("summary.csv");
    let rows = csv::Reader::from_path(&path).and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| format!("cannot read {}", path.display()))
}
