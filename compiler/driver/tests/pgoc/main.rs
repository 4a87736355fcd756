//! Tests of the `pgoc` command, through the real SDK and the executables that it writes.

mod classes;
mod commands;
mod conformance;
mod flow;
mod inlining;
mod measured;
mod program;
mod support;
mod synthesis;
