//! The `[baseline]` and `[grid]` tables, and the cells that they stand for.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::{KNOBS, Knob, Knobs, Profile};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::{KnobTable, Source, one_or_many};

const MAX_CELLS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub name: String,
    /// The value of every knob, in its canonical spelling.
    pub knobs: IndexMap<String, String>,
}

impl Cell {
    pub fn new(name: &str, knobs: &Knobs) -> Self {
        Self { name: name.into(), knobs: KNOBS.iter().map(|knob| (knob.name.into(), knob.get(knobs))).collect() }
    }

    fn set(&mut self, knob: &str, value: &str) {
        self.knobs[knob] = value.into();
    }
}

/// Each knob that a table mentions, with its values.
type Axes = IndexMap<&'static str, Vec<String>>;

/// The baseline, and then every combination of the grid's values. Both start from the knobs' defaults.
pub(super) fn cells(source: Source<'_>, baseline: Option<&KnobTable>, grid: &KnobTable) -> Result<Vec<Cell>> {
    let baseline = match baseline {
        Some(table) => read_baseline(source, table)?,
        None => Cell::new("baseline", &Knobs { profile: Profile::None, ..Knobs::default() }),
    };
    let axes = read_axes(source, grid)?;
    let count = axes.values().fold(1usize, |count, values| count.saturating_mul(values.len()));
    ensure!(count <= MAX_CELLS, "the grid has {count} cells, and the limit is {MAX_CELLS}");

    let combinations = axes.values().multi_cartesian_product();
    Ok([baseline].into_iter().chain(combinations.map(|values| grid_cell(&axes, &values))).collect())
}

fn read_baseline(source: Source<'_>, table: &KnobTable) -> Result<Cell> {
    let mut cell = Cell::new("baseline", &Knobs::default());
    for (knob, values) in read_axes(source, table)? {
        ensure!(values.len() == 1, "the baseline is one cell, so it takes one value of {knob}");
        cell.set(knob, &values[0]);
    }
    Ok(cell)
}

/// A cell is named by the assignments that tell it from the others.
fn grid_cell(axes: &Axes, values: &[&String]) -> Cell {
    let is_alone = axes.values().all(|axis| axis.len() == 1);
    let telling = axes.iter().zip(values).filter(|((_, axis), _)| is_alone || axis.len() > 1);
    let name = telling.map(|((knob, _), value)| format!("{knob}={value}")).join(",");

    let mut cell = Cell::new(if name.is_empty() { "defaults" } else { &name }, &Knobs::default());
    for (knob, value) in axes.keys().zip(values) {
        cell.set(knob, value);
    }
    cell
}

fn read_axes(source: Source<'_>, table: &KnobTable) -> Result<Axes> {
    let mut axes = Axes::new();
    for (name, values) in table {
        source.at(values, |values| {
            let knob = Knob::find(name)?;
            ensure!(axes.insert(knob.name, read_axis(knob, values)?).is_none(), "{} is given twice", knob.name);
            Ok(())
        })?;
    }
    Ok(axes)
}

fn read_axis(knob: &Knob, values: &Value) -> Result<Vec<String>> {
    let values: Vec<_> = one_or_many(values).iter().map(|value| canonical(knob, value)).try_collect()?;
    ensure!(!values.is_empty(), "{} has no values", knob.name);
    if let Some(repeated) = values.iter().duplicates().next() {
        bail!("{} has the value `{repeated}` twice", knob.name);
    }
    Ok(values)
}

fn canonical(knob: &Knob, value: &Value) -> Result<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Boolean(truth) => truth.to_string(),
        other => bail!("{} takes {}, but is given a TOML {}", knob.name, knob.accepts(), other.type_str()),
    };
    let mut knobs = Knobs::default();
    knob.set(&mut knobs, &text)?;
    Ok(knob.get(&knobs))
}
