//! Runs programs on the real RyuJIT, and sees what it does with them.

pub(crate) mod names;
mod nettrace;
pub(crate) mod runtime;
pub(crate) mod trace;
