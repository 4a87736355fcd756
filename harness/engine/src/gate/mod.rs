//! The regression gate: is the *head* worse than the *base*? docs/reference/gate.md gives the rules.
//!
//! A gate is two cells of the pipeline, and a schedule that stops as soon as it has an answer.

mod calibration;
mod checks;
mod run;
mod sequential;
mod slowdown;

pub use calibration::{Calibration, Tally, calibrate};
pub use run::Gate;
pub(crate) use sequential::{Purpose, SequentialSchedule};
