//! What the compiler and the harness agree on: the knob table, stable names, the record of a build, and what
//! either may write over or print.
//!
//! Everything here leaves the process, in flags, experiment files or results, so it only ever grows.

pub mod decision;
mod knobs;
pub mod names;
pub mod outputs;
pub mod record;
pub mod refusal;
pub mod settings;
mod table;
pub mod terminal;
mod values;

pub use knobs::{KNOBS, Knobs};
pub use table::{Backend, Knob, KnobError, Stage};
pub use values::{
    Bounded, Factor, FileName, InlinePolicy, KnobValue, LikelihoodSplit, Limit, Matching, Mode, Profile, RareGcStruct,
    Real, Switch, Text, Trust, Weight,
};
