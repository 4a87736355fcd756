//! One benchmark, and the untimed runs that train a profile on it or make a JIT compile it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::expected::Observed;
use crate::program::Program;
use crate::{Failure, driver, old_driver, process};

/// Enough that what a benchmark does once passes the default of `min_measured_runs`. A fixed number keeps trained builds
/// and counts reproducible.
const UNTIMED_CALLS: u64 = 32;

#[derive(Clone)]
pub(crate) struct Benchmark {
    pub name: String,
    pub form: Form,
    /// Why its driver was made without it.
    pub refusal: Option<Failure>,
    /// Whether it comes from a baseline of format 1, and so has the driver of [`old_driver`].
    pub has_old_driver: bool,
    pub working_folder: PathBuf,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Form {
    /// A plain program, timed from start to exit.
    Whole,
    /// A `[Benchmark]` method, timed by its driver. csharp/driver/Driver.cs gives the command lines.
    Case { index: usize, operations_per_call: u64, repeatable: bool },
}

impl Form {
    /// A program may choose its exit code. Those from 128 up are how `dotnet` says that it could not run it.
    pub fn exit_codes(self) -> Range<i32> {
        if matches!(self, Self::Whole) { 0..128 } else { 0..1 }
    }
}

/// Untimed runs of some of a program's benchmarks. Each has a process to itself, as it does when it is timed.
pub(crate) struct Workload<'a> {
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

impl Benchmark {
    pub fn new(name: String, working_folder: &Path, form: Form) -> Self {
        Self { name, form, refusal: None, has_old_driver: false, working_folder: working_folder.into() }
    }

    pub fn is_plain_program(&self) -> bool {
        matches!(self.form, Form::Whole)
    }

    /// Whether calls can follow each other with no `[IterationSetup]` between them.
    pub fn is_repeatable(&self) -> bool {
        matches!(self.form, Form::Case { repeatable: true, .. })
    }

    pub fn operations_per_call(&self) -> u64 {
        if let Form::Case { operations_per_call, .. } = self.form { operations_per_call } else { 1 }
    }

    /// How many more calls a run with [`Self::busy_arguments`] makes than one with [`Self::idle_arguments`].
    pub fn untimed_calls(&self) -> u64 {
        if self.is_repeatable() { UNTIMED_CALLS } else { 1 }
    }

    /// Those of its run in a [`Workload`].
    pub fn busy_arguments(&self) -> Vec<String> {
        self.run_arguments(self.untimed_calls()).unwrap_or_default()
    }

    /// Those of a run that does all the same, but for the benchmark's own work. A plain program has no such run.
    pub fn idle_arguments(&self) -> Option<Vec<String>> {
        self.run_arguments(0)
    }

    fn run_arguments(&self, calls: u64) -> Option<Vec<String>> {
        let Form::Case { index, .. } = self.form else { return None };
        Some(vec!["run".into(), index.to_string(), calls.to_string()])
    }

    /// Runs it for its result.
    pub fn observe(&self, command: &mut Command, timeout: Duration) -> Result<Observed> {
        command.current_dir(&self.working_folder);
        let (finished, returned) = match self.form {
            Form::Whole => (process::run(command, timeout)?, Vec::new()),
            Form::Case { index, .. } if self.has_old_driver => old_driver::check(command, index, timeout)?,
            Form::Case { index, .. } => driver::check(command, index, timeout)?,
        };
        Ok(Observed { finished, returned })
    }
}
