//! Turns C# into programs with benchmarks, and knows their right results. Each file is compiled once, whatever the
//! number of cells.
//!
//! This crate knows nothing of back ends.

mod benchmark;
mod classes;
mod compiled;
mod compiler_server;
mod content;
mod coreclr;
mod csharp;
mod data_files;
mod discovery;
mod driver;
mod embedded;
mod expected;
pub mod folders;
mod groups;
mod loader;
mod path_map;
mod program;
mod project_cache;
mod projects;
mod reference;
mod runtime_settings;
mod standalone;
mod workload;

pub use benchmark::{Benchmark, Form};
pub use compiled::Corpus;
pub use coreclr::{Conditions, CoreClr, Environment, ONE_PROCESSOR, VECTOR_WIDTH, tiered_if};
pub use driver::{Request, Server, Timed};
pub use expected::{Expected, Observed};
pub use loader::Loader;
pub use program::{Program, input_files};
pub use reference::{Judge, Reference};
pub use standalone::Standalone;
pub use workload::Workload;
