//! One pipeline that builds, checks and times benchmarks in cells, and the workflows on it: sweeps, gates, searches,
//! histories and bisections.
//! docs/reference/glossary.md defines the terms.
//!
//! The engine records what it observes in a results folder. It does not know which back end it has, and knows nothing of
//! polars or of terminals.

pub mod bisect;
pub mod confirmation;
mod estimate;
#[cfg(test)]
mod fake;
pub mod gate;
pub mod history;
pub mod hotspots;
mod likelihoods;
mod pipeline;
mod plan;
mod rebuild;
mod recorder;
pub mod slurm;
pub mod sweep;
#[cfg(test)]
mod tests;
mod timing;
pub mod tune;
mod unsupported;

pub use estimate::Estimate;
pub use plan::Plan;
pub use rebuild::{Noted, Rebuild};
