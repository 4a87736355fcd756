//! A gate's settings and its outcome. docs/reference/gate.md gives the rules.

mod outcome;
mod settings;

pub use outcome::{Check, Metric, Outcome, Verdict};
pub use settings::{GateSettings, Margin};
