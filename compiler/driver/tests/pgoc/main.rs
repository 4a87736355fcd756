//! Tests of the `pgoc` command, through the real SDK and the executables that it writes.

mod carriers;
mod classes;
mod commands;
mod conformance;
mod corruption;
mod deployment;
mod export;
mod faults;
mod flow;
mod inlining;
mod layout;
mod libraries;
mod lines;
mod measured;
mod overwriting;
mod process;
mod program;
mod quality;
mod refusals;
mod rewrite;
mod snapshots;
mod support;
mod synthesis;
mod tiering;
mod tracing;
