//! The compiler from end to end: an input file in, an executable and the record of its decisions out.

mod build;
mod counts;
mod input;
mod likelihoods;
mod support;

pub use build::{Analysis, Build, Compiler, Training, record_of};
pub use counts::{CountedRun, Instrumented, has_crashed};
pub use input::{BaseDirectory, Input};
pub use likelihoods::{is_unedited_candidates, write_candidates};
pub use support::load_framework;
