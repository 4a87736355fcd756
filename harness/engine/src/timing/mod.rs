//! Times treatments in pairs. docs/reference/measurement.md gives the reasons.

pub(crate) mod effort;
pub(crate) mod first_calls;
mod fixed;
mod long_run;
pub(crate) mod schedule;
mod short_pair;
mod timer;
mod treatment;
mod verified;

pub(crate) use fixed::FixedSchedule;
pub(crate) use long_run::{Length, RARE_CALLS};
pub(crate) use timer::Timer;
pub(crate) use treatment::Treatment;
pub(crate) use verified::Verified;
