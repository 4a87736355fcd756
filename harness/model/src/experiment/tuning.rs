//! The `[tune]` table: what `pgolab tune` searches, for what, and for how long.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use pgolab_stats::sampler::Sampler;
use pgolab_stats::selection::Objective;
use serde::Serialize;
use toml::Value;

use super::axis::Axis;
use super::cell::{Assignments, Cell, FILE_KNOBS, SOURCE_KNOBS};
use super::file::{ExperimentFile, Source, TuneTable, one_or_many};
use super::grid;
use super::range::MAX_CELLS;
use super::scope::{Axes, Scope};
use super::space::Values;
use crate::gate::Margin;

const BUILT_IN: &str = include_str!("../../../../corpora/tune.toml");

const DEFAULT_LIMIT: f64 = 0.02;
const LONGEST_BUDGET: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tuning {
    pub objective: Objective,
    pub budget: Duration,
    pub sampler: Sampler,
    pub max_trials: usize,
    /// The families that are held out. If absent, the seed chooses them.
    pub holdout: Option<Vec<String>>,
    /// What every trial starts from, and is compared with.
    pub defaults: Cell,
    pub knobs: IndexMap<String, Values>,
    pub origin: KnobSource,
    exclusions: Vec<Axes>,
}

/// Where the knobs to search come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum KnobSource {
    TuneTable,
    Grid,
    BuiltIn,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            objective: Objective::Time { max_code_growth: DEFAULT_LIMIT },
            budget: Duration::from_mins(10),
            sampler: Sampler::default(),
            max_trials: MAX_CELLS,
            holdout: None,
            defaults: Cell::default(),
            knobs: IndexMap::new(),
            origin: KnobSource::BuiltIn,
            exclusions: Vec::new(),
        }
    }
}

impl Tuning {
    /// Searches those knobs of corpora/tune.toml that the back end honours.
    pub(super) fn built_in(scope: Scope<'_>) -> Result<Self> {
        let mut table = toml::from_str::<ExperimentFile>(BUILT_IN)?.tune.knobs;
        let backend = scope.toolchains[scope.default_toolchain].backend;
        table
            .retain(|name, _| Axis::find(name, scope.toolchains).and_then(|it| it.ensure_honoured_by(backend)).is_ok());
        let knobs = Scope { source: Source(BUILT_IN), ..scope }.read_table(&table, Values::read)?;
        let mut defaults = scope.cell("defaults", Assignments::new())?;
        defaults.settings.fill_in_defaults();
        Ok(Self { knobs, defaults, ..Self::default() })
    }

    pub(super) fn read(scope: Scope<'_>, file: &ExperimentFile) -> Result<Self> {
        let (source, table) = (scope.source, &file.tune);
        let mut defaults = scope.read_cell("defaults", "[tune.defaults]", &table.defaults)?;
        defaults.settings.fill_in_defaults();
        let mut tuning = Self::space(Scope { default_toolchain: &defaults.toolchain, ..scope }, file)?;
        tuning.defaults = defaults;
        tuning.objective = objective(source, table)?;
        tuning.budget = source.at_any(&table.budget, |budget| parse_budget(&text_of(budget)))?.unwrap_or(tuning.budget);
        tuning.sampler = source.at_any(&table.sampler, |name| parse_sampler(name))?.unwrap_or_default();
        tuning.max_trials =
            source.at_any(&table.trials, |count| parse_trials(&count.to_string()))?.unwrap_or(tuning.max_trials);
        tuning.holdout = table.holdout.as_ref().map(|names| one_or_many(names.get_ref()).iter().map(text_of).collect());
        for knob in FILE_KNOBS {
            match tuning.knobs.get_mut(knob) {
                Some(Values::Listed(files)) => files.iter_mut().try_for_each(|file| scope.find_file(knob, file))?,
                Some(Values::Between(_)) => bail!("{knob} takes paths, and no range"),
                None => {}
            }
        }
        Ok(tuning)
    }

    fn space(scope: Scope<'_>, file: &ExperimentFile) -> Result<Self> {
        if !file.tune.knobs.is_empty() {
            let knobs = scope.read_table(&file.tune.knobs, Values::read)?;
            return Ok(Self { knobs, origin: KnobSource::TuneTable, ..Self::default() });
        }
        let axes = scope.read_axes(&file.grid)?;
        if axes.values().all(|values| values.len() == 1) {
            return Self::built_in(scope);
        }
        Ok(Self {
            knobs: axes.into_iter().map(|(name, values)| (name, Values::Listed(values))).collect(),
            origin: KnobSource::Grid,
            exclusions: file.exclude.iter().map(|table| scope.read_axes(table.get_ref())).collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    pub fn cell(&self, name: &str, values: &Assignments) -> Cell {
        self.defaults.clone().with(name, values)
    }

    pub fn excludes(&self, values: &Assignments) -> bool {
        self.exclusions.iter().any(|excluded| grid::covers(excluded, values))
    }

    /// The cells that a search must be prepared for: the defaults, and one for each axis and each listed value. A `mode`
    /// shapes the drivers, a `replay_file` the search's identity, and a `DOTNET_` setting may be unknown. The knobs
    /// that say where likelihoods come from make sense only together, so each combination of those has a cell.
    pub fn representative_cells(&self) -> Vec<Cell> {
        let (mut alone, mut together) = (Vec::new(), Vec::new());
        for (axis, values) in &self.knobs {
            let values = if let Values::Listed(listed) = values { listed.clone() } else { vec![values.at(0.0)] };
            let assignments = values.into_iter().map(|value| (axis.clone(), value)).collect_vec();
            if SOURCE_KNOBS.contains(&axis.as_str()) { together.push(assignments) } else { alone.extend(assignments) }
        }
        let combinations = together.into_iter().multi_cartesian_product().map(Assignments::from_iter);
        let combinations = combinations.filter(|values| !values.is_empty() && !self.excludes(values));
        let cell = |values: Assignments| {
            self.cell(&values.iter().map(|(axis, value)| format!("{axis}={value}")).join(","), &values)
        };
        let trials = alone.into_iter().map(|one| Assignments::from([one])).chain(combinations).map(cell);
        [self.defaults.clone()].into_iter().chain(trials).collect()
    }
}

fn objective(source: Source<'_>, table: &TuneTable) -> Result<Objective> {
    let is_size = |name: &String| match name.trim().to_lowercase().as_str() {
        "time" => Ok(false),
        "size" | "code" => Ok(true),
        _ => bail!("there is no objective `{name}`; the objectives are: time, size"),
    };
    let limit = |margin: Option<Margin>| margin.map_or(DEFAULT_LIMIT, |margin| margin.0);
    if source.at_any(&table.objective, is_size)?.unwrap_or(false) {
        ensure!(table.max_code_growth.is_none(), "the objective `size` takes `max_slowdown`, not `max_code_growth`");
        Ok(Objective::Size { max_slowdown: limit(table.max_slowdown) })
    } else {
        ensure!(table.max_slowdown.is_none(), "the objective `time` takes `max_code_growth`, not `max_slowdown`");
        Ok(Objective::Time { max_code_growth: limit(table.max_code_growth) })
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        other => format!("a TOML {}", other.type_str()),
    }
}

/// A bare number is seconds.
pub fn parse_budget(text: &str) -> Result<Duration> {
    let unit = if text.trim().parse::<f64>().is_ok() { "s" } else { "" };
    let budget = humantime::parse_duration(&(text.trim().to_lowercase() + unit)).ok();
    budget
        .filter(|&budget| !budget.is_zero() && budget <= LONGEST_BUDGET)
        .with_context(|| format!("`{text}` is no budget; write a time of up to 30 days, such as 90s, 6m or 2h"))
}

pub fn parse_sampler(name: &str) -> Result<Sampler> {
    name.trim().parse().map_err(|_| anyhow!("there is no sampler `{name}`; the samplers are: tpe, random"))
}

pub fn parse_trials(text: &str) -> Result<usize> {
    let count = text.trim().parse().ok().filter(|count| (1..=MAX_CELLS).contains(count));
    count.with_context(|| format!("the number of trials must be from 1 to {}", MAX_CELLS))
}
