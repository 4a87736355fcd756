//! From IL to optimized IR: the importer, the passes, the inliner and guards. It knows nothing of Cranelift.
//!
//! [`Scan::new`] imports everything that the entry point can reach. It reads no knobs. [`Scan::optimize`] then inlines
//! under one setting of the knobs, and finds again what is still needed.

mod bodies;
mod convention;
mod counters;
mod import;
mod inline;
mod loop_entry;
mod needs;
mod passes;
mod prepared;
mod program;
mod read_only;
mod refusal;
mod startup;
mod trace;

pub use bodies::Purpose;
pub use counters::{Counter, Counters, Counts, Instrumentation, SiteEvent};
pub use inline::{Decision, EarlierCode, IndirectCall, Inliner, Motive, Optimized, Variant, describe_target};
pub use loop_entry::LoopEntry;
pub use program::{CodeIdentity, Program, Scan};
pub use refusal::Refusal;
pub use trace::{Step, Trace, Verify};
