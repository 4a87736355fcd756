//! The values of one knob that a search may try, laid out along a coordinate from 0 up to 1.

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgolab_stats::sampler::Dimension;
use serde::{Deserialize, Serialize};
use toml::Value;

use super::axis::Axis;
use super::scope;
use crate::dotnet;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Values {
    /// In their canonical spellings.
    Listed(Vec<String>),
    Between(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Span {
    from: f64,
    to: f64,
    #[serde(default)]
    log: bool,
    #[serde(skip_deserializing)]
    kind: Kind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
enum Kind {
    #[default]
    Real,
    Whole,
}

impl Values {
    /// A range with no `step` or `factor` is all that lies between its ends. Anything else is read as in a grid.
    pub(super) fn read(axis: &Axis<'_>, value: &Value) -> Result<Self> {
        let Some(table) = value.as_table().filter(|it| !it.contains_key("step") && !it.contains_key("factor")) else {
            return scope::values_of(axis, value).map(Self::Listed);
        };
        let span @ Span { from, to, log, .. } = table.clone().try_into()?;
        ensure!(from < to, "a range's `from` must be below its `to`");
        ensure!(!log || from > 0.0, "with `log`, a range's `from` must be above 0");
        for end in [from, to] {
            axis.canonical(&if end.fract() == 0.0 { Value::Integer(end as i64) } else { Value::Float(end) })?;
        }
        let kind = match axis {
            Axis::Knob(_) if axis.canonical(&Value::Float(0.5)).is_ok() => Kind::Real,
            _ => Kind::Whole,
        };
        Ok(Self::Between(Span { kind, ..span }))
    }

    pub fn dimension(&self) -> Dimension {
        let is_in_order = |values: &[String]| {
            let numbers: Option<Vec<_>> = values.iter().map(|value| number_in(value)).collect();
            values.len() > 2 && numbers.is_some_and(|numbers| numbers.is_sorted())
        };
        match self {
            Self::Listed(values) if !is_in_order(values) => Dimension::Choices(values.len()),
            _ => Dimension::Ordered,
        }
    }

    pub fn at(&self, coordinate: f64) -> String {
        match self {
            Self::Listed(values) => values[(coordinate * values.len() as f64) as usize].clone(),
            Self::Between(span) => span.at(coordinate),
        }
    }

    /// NaN for a value that is not among them.
    pub fn coordinate_of(&self, value: &str) -> f64 {
        let found = match self {
            Self::Listed(values) => values
                .iter()
                .find_position(|it| *it == value)
                .map(|(index, _)| (index as f64 + 0.5) / values.len() as f64),
            Self::Between(span) => number_in(value).and_then(|number| span.coordinate_of(number)),
        };
        found.unwrap_or(f64::NAN)
    }
}

impl Span {
    fn scaled(self, number: f64) -> f64 {
        if self.log { number.ln() } else { number }
    }

    /// On its scale. Whole numbers get half a step more at each end, or the ends would be drawn half as often.
    fn ends(self) -> [f64; 2] {
        let margin = if self.kind == Kind::Real { 0.0 } else { 0.5 };
        [self.from - margin, self.to + margin].map(|end| self.scaled(end))
    }

    fn at(self, coordinate: f64) -> String {
        let [low, high] = self.ends();
        let scaled = low + coordinate * (high - low);
        let number = if self.log { scaled.exp() } else { scaled };
        // No search can tell apart numbers much closer than this, and people must read the winner.
        let magnitude = if self.log { number.min(self.to - self.from) } else { self.to - self.from };
        let decimals = if self.kind == Kind::Real { (2.0 - magnitude.log10().floor()).max(0.0) as usize } else { 0 };
        // Adding 0 turns -0 into 0.
        let number = format!("{number:.decimals$}").parse().unwrap_or(number).clamp(self.from, self.to) + 0.0;
        number.to_string()
    }

    fn coordinate_of(self, number: f64) -> Option<f64> {
        let [low, high] = self.ends();
        (self.from..=self.to).contains(&number).then(|| (self.scaled(number) - low) / (high - low))
    }
}

fn number_in(value: &str) -> Option<f64> {
    dotnet::number_in(value).map(|number| number as f64).or(value.parse().ok())
}
