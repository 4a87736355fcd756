//! Hunts miscompiles: generates C# programs from seeds, compares what they print on CoreCLR with what they print when
//! pgoc builds them under random knob values, and shrinks those that differ.
//!
//! It runs pgoc as a subprocess, and knows nothing of it but the knob table.

mod assembly;
pub mod ast;
mod compare;
mod dice;
mod finding;
mod generate;
mod hunt;
mod print;
mod process;
mod settings;
mod shrink;

pub use assembly::source;
pub use compare::{Batch, Kind, Symptom, Tools};
pub use finding::Finding;
pub use generate::{Topic, generate};
pub use hunt::Hunt;
pub use settings::Settings;
pub use shrink::shrink;
