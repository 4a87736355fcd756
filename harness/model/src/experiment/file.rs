//! An experiment file as it is written.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::measurement::Measurement;
use crate::gate::{GateSettings, Margin};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExperimentFile {
    pub corpus: Spanned<Value>,
    #[serde(default)]
    pub groups: AxisTable,
    pub backend: Option<Spanned<String>>,
    pub runtime: Option<Spanned<String>>,
    #[serde(default)]
    pub toolchains: IndexMap<String, Spanned<ToolchainTable>>,
    pub baseline: Option<AxisTable>,
    #[serde(default)]
    pub grid: AxisTable,
    #[serde(default)]
    pub cells: IndexMap<String, AxisTable>,
    #[serde(default)]
    pub measurement: Measurement,
    #[serde(default)]
    pub exclude: Vec<Spanned<AxisTable>>,
    #[serde(default)]
    pub gate: GateSettings,
    #[serde(default)]
    pub tune: TuneTable,
}

/// One value or more for each of some axes.
pub(super) type AxisTable = IndexMap<String, Spanned<Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolchainTable {
    pub backend: Option<String>,
    pub runtime: Option<String>,
    pub pgoc: Option<String>,
    pub rev: Option<String>,
    pub ilc: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TuneTable {
    pub objective: Option<Spanned<String>>,
    pub max_code_growth: Option<Margin>,
    pub max_slowdown: Option<Margin>,
    pub budget: Option<Spanned<Value>>,
    pub sampler: Option<Spanned<String>>,
    pub trials: Option<Spanned<i64>>,
    pub holdout: Option<Spanned<Value>>,
    pub defaults: AxisTable,
    pub knobs: AxisTable,
}

/// The text of an experiment file.
#[derive(Clone, Copy)]
pub(super) struct Source<'a>(pub &'a str);

impl Source<'_> {
    /// Interprets a value, and gives any error the value's line.
    pub fn at<T, R>(self, value: &Spanned<T>, interpret: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let line = || self.0[..value.span().start].matches('\n').count() + 1;
        interpret(value.get_ref()).with_context(|| format!("line {}", line()))
    }

    /// Likewise, if there is a value.
    pub fn at_any<T, R>(
        self,
        value: &Option<Spanned<T>>,
        interpret: impl FnOnce(&T) -> Result<R>,
    ) -> Result<Option<R>> {
        value.as_ref().map(|value| self.at(value, interpret)).transpose()
    }
}

pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
