//! Tests of the `pgoc` command, through the real SDK and the executables that it writes.

mod commands;
mod conformance;
mod program;
mod support;
mod synthesis;
