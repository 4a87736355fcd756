//! A history: toolchains or commits in order, each timed against one anchor. docs/reference/history.md gives the rules.
//!
//! Its folder is a results folder, whose cells are the points that have been measured, and whose baseline is the anchor.

mod points;
mod steps;

pub use points::{Commit, Confirmation, History, Point, State};
pub use steps::{Change, LEAST_TIME_STEP, Reading, Series, Timeline};
