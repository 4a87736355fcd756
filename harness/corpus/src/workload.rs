//! The untimed runs that train a profile on a program, or make a JIT compile it.

use std::ops::Range;

use crate::benchmark::Benchmark;
use crate::program::Program;

/// Untimed runs of some of a program's benchmarks. Each has a process to itself, as it does when it is timed.
pub struct Workload<'a> {
    pub program: &'a Program,
    /// The arguments of each run.
    pub runs: Vec<Vec<String>>,
    pub exit_codes: Range<i32>,
}

impl<'a> Workload<'a> {
    pub fn of<'b>(program: &'a Program, benchmarks: impl IntoIterator<Item = &'b Benchmark>) -> Self {
        let runs = benchmarks.into_iter().map(Benchmark::busy_arguments).collect();
        Self { program, runs, exit_codes: program.benchmarks[0].form.exit_codes() }
    }
}
