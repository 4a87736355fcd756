//! The pipeline: reference, build, check, count and time. Each phase ends before the next begins, so nothing competes with
//! the timing. Each adds only what the journal lacks, so the same steps resume a run that was stopped.

mod building;
mod counting;
mod phases;
mod subject;

pub(crate) use phases::Pipeline;
pub(crate) use subject::{ByCell, Case, Subject};
