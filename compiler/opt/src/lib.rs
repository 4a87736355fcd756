//! From IL to optimized IR: the importer, the passes, the inliner and guards. It knows nothing of Cranelift.
//!
//! [`Scan::new`] imports everything that the entry point can reach. It reads no knobs. [`Scan::optimize`] then inlines
//! under one setting of the knobs, and finds again what is still needed.

mod bodies;
mod convention;
mod counters;
mod import;
mod inline;
mod needs;
mod passes;
mod prepared;
mod program;
mod startup;
mod summary;

pub use bodies::Purpose;
pub use counters::{Counter, Instrumentation, SiteEvent};
pub use inline::{IndirectCall, Optimized};
pub use passes::Verify;
pub use pgoc_analysis::GuessedSite;
pub use program::{Choices, Program, Refusal, Scan};
