//! An axis written as a range: `{ from = 1, to = 9, step = 2 }`, or `{ from = 16, to = 256, factor = 2 }`.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use toml::{Table, Value};

pub(super) const MAX_CELLS: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    from: f64,
    to: f64,
    step: Option<f64>,
    factor: Option<f64>,
}

/// Includes `to`, if a step lands on it.
pub(super) fn values(table: &Table) -> Result<Vec<Value>> {
    let Range { from, to, step, factor } = table.clone().try_into()?;
    ensure!(from.is_finite() && from <= to, "a range's `from` must be a number, and at most its `to`");
    let value = |index: i32| match (step, factor) {
        (Some(_), Some(_)) => bail!("a range takes a `step` or a `factor`, not both"),
        (None, Some(factor)) if factor > 1.0 && from > 0.0 => Ok(from * factor.powi(index)),
        (None, Some(_)) => bail!("a range's `factor` must be above 1, and its `from` above 0"),
        (Some(..=0.0), None) => bail!("a range's `step` must be above 0"),
        (step, None) => Ok(from + step.unwrap_or(1.0) * f64::from(index)),
    };
    let mut values = Vec::new();
    for index in 0..=MAX_CELLS as i32 {
        // Twelve digits hide the rounding that makes three tenths more than 0.3.
        let value: f64 = format!("{:.11e}", value(index)?).parse()?;
        if value > to {
            return Ok(values);
        }
        values.push(if value.fract() == 0.0 { Value::Integer(value as i64) } else { Value::Float(value) });
    }
    bail!("the range has more than {MAX_CELLS} values, which is the limit on cells")
}
