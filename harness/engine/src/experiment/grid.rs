//! The `[baseline]`, `[grid]`, `[[exclude]]` and `[cells]` tables, and the cells that they stand for.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::{Backend, KNOBS, Knobs, Mode, Profile};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::axis::{Axis, SETTING_PREFIX};
use super::{ExperimentFile, KnobTable, Source, one_or_many, range};

pub(super) const MAX_CELLS: usize = 10_000;

pub(super) const REPLAY_FILE: &str = "replay_file";

/// The knobs that a measured profile ignores.
const SYNTHESIS_AXES: [&str; 3] = ["max_candidates", "likelihood_split", "matching"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub name: String,
    /// The value of every knob, in its canonical spelling. Then that of each `DOTNET_` setting that any cell has, which
    /// is empty where it is not set.
    pub knobs: IndexMap<String, String>,
}

impl Cell {
    pub fn new(name: &str, knobs: &Knobs) -> Self {
        Self { name: name.into(), knobs: KNOBS.iter().map(|knob| (knob.name.into(), knob.get(knobs))).collect() }
    }

    pub fn is_measured(&self) -> bool {
        self.knobs.get("profile").is_some_and(|profile| profile == "measured")
    }

    pub fn mode(&self) -> Mode {
        self.knobs.get("mode").and_then(|mode| mode.parse().ok()).unwrap_or(Mode::Aot)
    }

    /// Its values, without those that its profile or the interpreter ignores. Cells that agree on these give the same build.
    pub fn effective_knobs(&self) -> Vec<(&str, &str)> {
        let knobs = self.knobs.iter().map(|(knob, value)| (knob.as_str(), value.as_str()));
        if self.mode() == Mode::Interp {
            return knobs.filter(|&(knob, _)| knob == "mode").collect();
        }
        knobs.filter(|(knob, _)| !self.is_measured() || !SYNTHESIS_AXES.contains(knob)).collect()
    }

    /// Of its values, and of what the file that one of them may name holds.
    pub(crate) fn hash(&self) -> Result<String> {
        let part = |(knob, value): (&str, &str)| match knob {
            REPLAY_FILE if !value.is_empty() => fs::read(value).with_context(|| format!("cannot read {value}")),
            _ => Ok(format!("{knob}={value}").into_bytes()),
        };
        Ok(crate::short_hash(self.effective_knobs().into_iter().map(part).collect::<Result<Vec<_>>>()?))
    }

    pub(crate) fn compiler_knobs(&self) -> impl Iterator<Item = (&String, &String)> {
        self.knobs.iter().filter(|(name, _)| !name.starts_with(SETTING_PREFIX))
    }

    pub(crate) fn runtime_settings(&self) -> impl Iterator<Item = (&String, &String)> {
        self.knobs.iter().filter(|(name, value)| name.starts_with(SETTING_PREFIX) && !value.is_empty())
    }
}

/// Each knob or setting that a table mentions, with its values.
pub(super) type Axes = IndexMap<String, Vec<String>>;

/// The baseline, every combination of the grid's values, and the named cells. All start from the knobs' defaults.
pub(super) fn cells(source: Source<'_>, file: &ExperimentFile, backend: Backend, folder: &Path) -> Result<Vec<Cell>> {
    let read = |table| read_axes(source, table, backend);
    let mut cells = vec![match &file.baseline {
        Some(table) => single_cell("baseline", "the baseline", read(table)?)?,
        None => Cell::new("baseline", &Knobs { profile: Profile::None, ..Knobs::default() }),
    }];

    let axes = read(&file.grid)?;
    let count = axes.values().fold(1usize, |count, values| count.saturating_mul(values.len()));
    ensure!(count <= MAX_CELLS, "the grid has {count} cells, and the limit is {MAX_CELLS}");
    let mut exclusions = Vec::new();
    for table in &file.exclude {
        let excluded = read(table.get_ref())?;
        source.at(table, |_| ensure_within(&excluded, &axes))?;
        exclusions.push(excluded);
    }
    if !axes.is_empty() || file.cells.is_empty() {
        let grid = axes.values().multi_cartesian_product().map(|values| grid_cell(&axes, &values));
        cells.extend(grid.filter(|cell| !exclusions.iter().any(|excluded| covers(excluded, cell))));
        ensure!(cells.len() > 1, "every cell of the grid is excluded");
    }
    for (name, table) in &file.cells {
        let is_plain = name.starts_with(char::is_alphanumeric) && !name.contains(char::is_control);
        ensure!(is_plain, "the name of the cell `{name}` must be one line that starts with a letter or a digit");
        ensure!(cells.iter().all(|cell| &cell.name != name), "there is already a cell called `{name}`");
        cells.push(single_cell(name, &format!("`{name}`"), read(table)?)?);
    }

    let names = cells.iter().flat_map(|cell| cell.knobs.keys()).unique().cloned().collect_vec();
    for cell in &mut cells {
        cell.knobs =
            names.iter().map(|name| (name.clone(), cell.knobs.get(name).cloned().unwrap_or_default())).collect();
        find_replay_file(&mut cell.knobs[REPLAY_FILE], folder)?;
    }
    Ok(cells)
}

pub(super) fn covers(excluded: &Axes, cell: &Cell) -> bool {
    excluded.iter().all(|(knob, values)| values.contains(&cell.knobs[knob]))
}

/// An exclusion that can match nothing is surely a slip.
fn ensure_within(excluded: &Axes, grid: &Axes) -> Result<()> {
    ensure!(!excluded.is_empty(), "an exclusion must name a knob");
    for (knob, values) in excluded {
        let axis = grid.get(knob).with_context(|| format!("{knob} is no axis of the grid, so it excludes nothing"))?;
        ensure!(values.iter().any(|value| axis.contains(value)), "the grid has no cell with {knob}={}", values[0]);
    }
    Ok(())
}

pub(super) fn single_cell(name: &str, description: &str, axes: Axes) -> Result<Cell> {
    let mut cell = Cell::new(name, &Knobs::default());
    for (knob, mut values) in axes {
        ensure!(values.len() == 1, "{description} is one cell, so it takes one value of {knob}");
        cell.knobs.insert(knob, values.remove(0));
    }
    Ok(cell)
}

/// A cell is named by the assignments that tell it from the others.
fn grid_cell(axes: &Axes, values: &[&String]) -> Cell {
    let is_alone = axes.values().all(|axis| axis.len() == 1);
    let telling = axes.iter().zip(values).filter(|((_, axis), _)| is_alone || axis.len() > 1);
    let name = telling.map(|((knob, _), value)| format!("{knob}={value}")).join(",");

    let mut cell = Cell::new(if name.is_empty() { "defaults" } else { &name }, &Knobs::default());
    cell.knobs.extend(axes.keys().cloned().zip(values.iter().copied().cloned()));
    cell
}

/// Like the corpus, it is relative to the experiment file.
pub(super) fn find_replay_file(value: &mut String, folder: &Path) -> Result<()> {
    if !value.is_empty() {
        let path = folder.join(value.replace('\\', "/"));
        ensure!(path.is_file(), "the replay_file {} is no file", path.display());
        *value = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?.into();
    }
    Ok(())
}

pub(super) fn read_axes(source: Source<'_>, table: &KnobTable, backend: Backend) -> Result<Axes> {
    read_table(source, table, backend, values_of)
}

pub(super) fn read_table<T>(
    source: Source<'_>,
    table: &KnobTable,
    backend: Backend,
    read: fn(&Axis, &Value) -> Result<T>,
) -> Result<IndexMap<String, T>> {
    let mut axes = IndexMap::new();
    for (name, values) in table {
        source.at(values, |values| {
            let axis = Axis::find(name, backend)?;
            ensure!(axes.insert(axis.name().into(), read(&axis, values)?).is_none(), "{} is given twice", axis.name());
            Ok(())
        })?;
    }
    Ok(axes)
}

pub(super) fn values_of(axis: &Axis, written: &Value) -> Result<Vec<String>> {
    let expand = |value: &Value| value.as_table().map_or_else(|| Ok(vec![value.clone()]), range::values);
    let values: Vec<_> = one_or_many(written).iter().map(expand).flatten_ok().try_collect()?;
    let values: Vec<_> = values.iter().map(|value| axis.canonical(value)).try_collect()?;
    ensure!(!values.is_empty(), "{} has no values", axis.name());
    if let Some(repeated) = values.iter().duplicates().next() {
        bail!("{} has the value `{repeated}` twice", axis.name());
    }
    Ok(values)
}
