//! The `[tune]` table: what `pgolab tune` searches, for what, and for how long.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use pgoc_contract::{Backend, Knobs};
use pgolab_stats::sampler::Sampler;
use pgolab_stats::selection::Objective;
use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use super::axis::Axis;
use super::grid::{self, Axes, REPLAY_FILE};
use super::space::Values;
use super::{Cell, ExperimentFile, KnobTable, Source, one_or_many};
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
    pub origin: Origin,
    exclusions: Vec<Axes>,
}

/// Where the knobs to search come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Origin {
    TuneTable,
    Grid,
    BuiltIn,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TuneTable {
    objective: Option<Spanned<String>>,
    max_code_growth: Option<Margin>,
    max_slowdown: Option<Margin>,
    budget: Option<Spanned<Value>>,
    sampler: Option<Spanned<String>>,
    trials: Option<Spanned<i64>>,
    holdout: Option<Spanned<Value>>,
    defaults: KnobTable,
    knobs: KnobTable,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            objective: Objective::Time { max_code_growth: DEFAULT_LIMIT },
            budget: Duration::from_mins(10),
            sampler: Sampler::default(),
            max_trials: grid::MAX_CELLS,
            holdout: None,
            defaults: Cell::new("defaults", &Knobs::default()),
            knobs: IndexMap::new(),
            origin: Origin::BuiltIn,
            exclusions: Vec::new(),
        }
    }
}

impl Tuning {
    /// Searches those knobs of corpora/tune.toml that the back end honours.
    pub(super) fn built_in(backend: Backend) -> Result<Self> {
        let mut table = toml::from_str::<ExperimentFile>(BUILT_IN)?.tune.knobs;
        table.retain(|name, _| Axis::find(name, backend).is_ok());
        Ok(Self { knobs: grid::read_table(Source(BUILT_IN), &table, backend, Values::read)?, ..Self::default() })
    }

    pub(super) fn read(source: Source<'_>, file: &ExperimentFile, backend: Backend, folder: &Path) -> Result<Self> {
        let table = &file.tune;
        let mut tuning = Self::space(source, file, backend)?;
        tuning.objective = objective(source, table)?;
        tuning.budget = source.at_any(&table.budget, |budget| parse_budget(&text_of(budget)))?.unwrap_or(tuning.budget);
        tuning.sampler = source.at_any(&table.sampler, |name| parse_sampler(name))?.unwrap_or_default();
        tuning.max_trials =
            source.at_any(&table.trials, |count| parse_trials(&count.to_string()))?.unwrap_or(tuning.max_trials);
        tuning.holdout = table.holdout.as_ref().map(|names| one_or_many(names.get_ref()).iter().map(text_of).collect());
        tuning.defaults =
            grid::single_cell("defaults", "[tune.defaults]", grid::read_axes(source, &table.defaults, backend)?)?;

        // Every cell has a value for each `DOTNET_` setting that any has.
        tuning.knobs.keys().for_each(|name| _ = tuning.defaults.knobs.entry(name.clone()).or_default());
        grid::find_replay_file(&mut tuning.defaults.knobs[REPLAY_FILE], folder)?;
        match tuning.knobs.get_mut(REPLAY_FILE) {
            Some(Values::Listed(files)) => {
                files.iter_mut().try_for_each(|file| grid::find_replay_file(file, folder))?
            }
            Some(Values::Between(_)) => bail!("{REPLAY_FILE} takes paths, and no range"),
            None => {}
        }
        Ok(tuning)
    }

    fn space(source: Source<'_>, file: &ExperimentFile, backend: Backend) -> Result<Self> {
        if !file.tune.knobs.is_empty() {
            let knobs = grid::read_table(source, &file.tune.knobs, backend, Values::read)?;
            return Ok(Self { knobs, origin: Origin::TuneTable, ..Self::default() });
        }
        let axes = grid::read_axes(source, &file.grid, backend)?;
        if axes.values().all(|values| values.len() == 1) {
            return Self::built_in(backend);
        }
        let exclusions = file.exclude.iter().map(|table| grid::read_axes(source, table.get_ref(), backend));
        Ok(Self {
            knobs: axes.into_iter().map(|(name, values)| (name, Values::Listed(values))).collect(),
            origin: Origin::Grid,
            exclusions: exclusions.collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    pub fn cell(&self, name: &str, values: &IndexMap<String, String>) -> Cell {
        let mut knobs = self.defaults.knobs.clone();
        knobs.extend(values.clone());
        Cell { name: name.into(), knobs }
    }

    pub(crate) fn excludes(&self, cell: &Cell) -> bool {
        self.exclusions.iter().any(|excluded| grid::covers(excluded, cell))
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
    let count = text.trim().parse().ok().filter(|count| (1..=grid::MAX_CELLS).contains(count));
    count.with_context(|| format!("the number of trials must be from 1 to {}", grid::MAX_CELLS))
}
