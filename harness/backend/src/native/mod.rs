//! The `native` back end: pgoc's own code.

mod backend;
mod cache;
mod counts;
mod jobs;

pub(crate) use backend::Native;
