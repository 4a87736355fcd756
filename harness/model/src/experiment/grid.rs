//! The `[baseline]`, `[grid]`, `[[exclude]]` and `[cells]` tables, and the cells that they stand for.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::cell::{Assignments, Cell, PROFILE};
use super::file::ExperimentFile;
use super::range::MAX_CELLS;
use super::scope::{Axes, Scope};

/// The baseline, every combination of the grid's values, and the named cells.
pub(super) fn cells(scope: Scope<'_>, file: &ExperimentFile) -> Result<Vec<Cell>> {
    let mut cells = vec![match &file.baseline {
        Some(table) => scope.read_cell("baseline", "the baseline", table)?,
        None => scope.cell("baseline", [(PROFILE.into(), "none".into())].into())?,
    }];

    let axes = scope.read_axes(&file.grid)?;
    let count = axes.values().fold(1usize, |count, values| count.saturating_mul(values.len()));
    ensure!(count <= MAX_CELLS, "the grid has {count} cells, and the limit is {MAX_CELLS}");
    let mut exclusions = Vec::new();
    for table in &file.exclude {
        let excluded = scope.read_axes(table.get_ref())?;
        scope.source.at(table, |_| ensure_within(&excluded, &axes))?;
        exclusions.push(excluded);
    }
    if !axes.is_empty() || file.cells.is_empty() {
        for values in axes.values().cloned().multi_cartesian_product() {
            let assignments: Assignments = axes.keys().cloned().zip(values).collect();
            if !exclusions.iter().any(|excluded| covers(excluded, &assignments)) {
                cells.push(scope.cell(&name_in_grid(&axes, &assignments), assignments)?);
            }
        }
        ensure!(cells.len() > 1, "every cell of the grid is excluded");
    }
    for (name, table) in &file.cells {
        let is_plain = name.starts_with(char::is_alphanumeric) && !name.contains(char::is_control);
        ensure!(is_plain, "the name of the cell `{name}` must be one line that starts with a letter or a digit");
        ensure!(cells.iter().all(|cell| &cell.name != name), "there is already a cell called `{name}`");
        cells.push(scope.read_cell(name, &format!("`{name}`"), table)?);
    }
    Ok(cells)
}

pub(super) fn covers(excluded: &Axes, assignments: &Assignments) -> bool {
    excluded.iter().all(|(axis, values)| assignments.get(axis).is_some_and(|value| values.contains(value)))
}

/// Refuses an exclusion that can match nothing, which is surely a slip.
fn ensure_within(excluded: &Axes, grid: &Axes) -> Result<()> {
    ensure!(!excluded.is_empty(), "an exclusion must name a knob");
    for (knob, values) in excluded {
        let axis = grid.get(knob).with_context(|| format!("{knob} is no axis of the grid, so it excludes nothing"))?;
        ensure!(values.iter().any(|value| axis.contains(value)), "the grid has no cell with {knob}={}", values[0]);
    }
    Ok(())
}

/// The assignments that tell a cell from the others.
fn name_in_grid(axes: &Axes, assignments: &Assignments) -> String {
    let is_alone = axes.values().all(|values| values.len() == 1);
    let telling = assignments.iter().filter(|&(axis, _)| is_alone || axes[axis].len() > 1);
    let name = telling.map(|(axis, value)| format!("{axis}={value}")).join(",");
    if name.is_empty() { "defaults".into() } else { name }
}
