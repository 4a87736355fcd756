//! The `native` back end: pgoc's own code.

mod backend;
mod counts;
mod decisions;
mod importer;
mod jobs;

pub(crate) use backend::Native;
pub(crate) use importer::binary_id;
