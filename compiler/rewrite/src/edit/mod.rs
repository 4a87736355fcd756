//! Adds to an assembly's file. Every old row, token and address stays as it is.

mod metadata;
mod module;
mod pe;
mod references;

pub(crate) use metadata::compressed;
pub(crate) use module::Module;
pub(crate) use references::{References, can_name};
