//! The compilers and runtimes that pgolab drives, behind the [`Backend`] trait.
//!
//! This crate knows nothing of journals or of how long to time anything. Nothing outside it asks which back end it has.

mod backend;
mod baseline;
mod build_cache;
mod executable;
pub mod git;
mod launcher;
mod listing;
mod mono;
mod native;
mod nativeaot;
mod old_driver;
mod pgoc;
mod revision;
mod ryujit;
mod stacks;
mod stored;
mod symbols;
mod tiers;
mod toolchains;

pub use backend::{Backend, Capabilities, CountJob};
pub use baseline::{Baseline, SavedProgram};
pub use executable::{Executable, LAYOUTS, Placement, Process, ProgramRun, Sample, Traits, Turn};
pub use listing::listings;
pub use toolchains::Toolchains;
