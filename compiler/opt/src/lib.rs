//! From IL to optimized IR: the importer, the passes, the inliner and guards. It knows nothing of Cranelift.
//!
//! [`Scan::new`] imports everything that the entry point can reach. It reads no knobs. [`Scan::optimize`] then inlines
//! under one setting of the knobs, and finds again what is still needed.

mod bodies;
mod convention;
mod import;
mod inline;
mod needs;
mod passes;
mod program;
mod startup;

pub use inline::Optimized;
pub use passes::Verify;
pub use program::{Program, Refusal, Scan};
