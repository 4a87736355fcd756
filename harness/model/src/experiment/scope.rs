//! Reads assignments to axes, from the tables of a file or from a command line, and makes cells of them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::KnobError;
use toml::Value;

use super::axis::Axis;
use super::cell::{Assignments, Cell, FILE_KNOBS, TOOLCHAIN, is_bare_command};
use super::file::{AxisTable, Source, one_or_many};
use super::range;
use super::toolchain::{self, Toolchains};

/// Each axis that a table mentions, with its values.
pub(super) type Axes = IndexMap<String, Vec<String>>;

/// What gives names and paths their meaning.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub source: Source<'a>,
    pub folder: &'a Path,
    pub toolchains: &'a Toolchains,
    /// The toolchain of a cell that names none.
    pub default_toolchain: &'a str,
}

impl Scope<'_> {
    pub fn read_axes(self, table: &AxisTable) -> Result<Axes> {
        self.read_table(table, values_of)
    }

    /// Each of the table's toolchains must honour each of its axes.
    pub fn read_table<T>(
        self,
        table: &AxisTable,
        read: fn(&Axis<'_>, &Value) -> Result<T>,
    ) -> Result<IndexMap<String, T>> {
        let mut toolchains = named_toolchains(self.source, table, self.toolchains)?;
        toolchains.extend(toolchains.is_empty().then(|| self.default_toolchain.into()));
        let mut axes = IndexMap::new();
        for (name, values) in table {
            self.source.at(values, |values| {
                let axis = Axis::find(name, self.toolchains)?;
                toolchains.iter().try_for_each(|name| axis.ensure_honoured_by(self.toolchains[name].backend))?;
                let is_new = axes.insert(axis.name().into(), read(&axis, values)?).is_none();
                ensure!(is_new, "{} is given twice", axis.name());
                Ok(())
            })?;
        }
        Ok(axes)
    }

    /// The cell of a table with one value on each axis.
    pub fn read_cell(self, name: &str, description: &str, table: &AxisTable) -> Result<Cell> {
        let only = |(axis, mut values): (String, Vec<String>)| {
            ensure!(values.len() == 1, "{description} is one cell, so it takes one value of {axis}");
            Ok((axis, values.remove(0)))
        };
        self.cell(name, self.read_axes(table)?.into_iter().map(only).try_collect()?)
    }

    /// The cell of some `AXIS=VALUE`s from a command line. Of two for one axis, the last counts.
    pub fn parse_cell(self, name: &str, texts: &[String]) -> Result<Cell> {
        let (mut axes, mut assignments) = (Vec::new(), Assignments::new());
        for text in texts {
            let (name, value) = text.split_once('=').ok_or_else(|| KnobError::NotAnAssignment(text.clone()))?;
            let axis = Axis::find(name, self.toolchains)?;
            assignments.insert(axis.name().into(), axis.canonical_of_text(value.trim())?);
            axes.push(axis);
        }
        let cell = self.cell(name, assignments)?;
        let backend = self.toolchains[&cell.toolchain].backend;
        axes.iter().try_for_each(|axis| axis.ensure_honoured_by(backend)).map(|()| cell)
    }

    pub fn cell(self, name: &str, mut assignments: Assignments) -> Result<Cell> {
        for knob in FILE_KNOBS {
            assignments.get_mut(knob).map(|value| self.find_file(knob, value)).transpose()?;
        }
        Ok(Cell { toolchain: self.default_toolchain.into(), ..Cell::default() }.with(name, &assignments))
    }

    /// Makes a knob's path absolute. The bare name of a command stays as it is, if only the `PATH` has it.
    pub fn find_file(self, knob: &str, value: &mut String) -> Result<()> {
        let is_on_path =
            is_bare_command(knob, value) && !self.folder.join(&value).is_file() && which::which(&value).is_ok();
        if !value.is_empty() && !is_on_path {
            let path = toolchain::find_file(self.folder, knob, value)?;
            *value = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?.into();
        }
        Ok(())
    }
}

/// The values of a table's `toolchain` axis, if it has one.
pub(super) fn named_toolchains(source: Source<'_>, table: &AxisTable, all: &Toolchains) -> Result<Vec<String>> {
    let written = table.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case(TOOLCHAIN));
    written.map_or(Ok(Vec::new()), |(_, values)| source.at(values, |values| values_of(&Axis::Toolchain(all), values)))
}

pub(super) fn values_of(axis: &Axis<'_>, written: &Value) -> Result<Vec<String>> {
    let expand = |value: &Value| value.as_table().map_or_else(|| Ok(vec![value.clone()]), range::values);
    let values: Vec<_> = one_or_many(written).iter().map(expand).flatten_ok().try_collect()?;
    let values: Vec<_> = values.iter().map(|value| axis.canonical(value)).try_collect()?;
    ensure!(!values.is_empty(), "{} has no values", axis.name());
    if let Some(repeated) = values.iter().duplicates().next() {
        bail!("{} has the value `{repeated}` twice", axis.name());
    }
    Ok(values)
}
