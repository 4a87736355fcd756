//! One benchmark, and the command lines that run it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use pgolab_host::{Limits, process};
use pgolab_model::Failure;
use serde::{Deserialize, Serialize};

use crate::driver::{self, Request};
use crate::expected::Observed;

/// The calls in an untimed run: enough that what a benchmark does once passes the default of `min_measured_runs`. A fixed number keeps trained builds
/// and counts reproducible.
const UNTIMED_CALLS: u64 = 32;

#[derive(Clone)]
pub struct Benchmark {
    pub name: String,
    pub form: Form,
    /// BenchmarkDotNet's.
    pub categories: Vec<String>,
    /// Why its driver was made without it.
    pub refusal: Option<Failure>,
    pub working_folder: PathBuf,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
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

impl Benchmark {
    pub fn new(name: String, working_folder: &Path, form: Form) -> Self {
        Self { name, form, categories: Vec::new(), refusal: None, working_folder: working_folder.into() }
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

    /// The arguments of its run in a workload.
    pub fn busy_arguments(&self) -> Vec<String> {
        self.run_arguments(self.untimed_calls()).unwrap_or_default()
    }

    /// The arguments of a run that does all the same, but for the benchmark's own work. A plain program has no such run.
    pub fn idle_arguments(&self) -> Option<Vec<String>> {
        self.run_arguments(0)
    }

    fn run_arguments(&self, calls: u64) -> Option<Vec<String>> {
        let Form::Case { index, .. } = self.form else { return None };
        Some(vec!["run".into(), index.to_string(), calls.to_string()])
    }

    /// The request for so many calls on the clock. With an `[IterationSetup]`, each call is an iteration.
    pub fn request_to_time(&self, calls: u64) -> Request {
        if self.is_repeatable() {
            Request::Time { calls, iterations: 1 }
        } else {
            Request::Time { calls: 1, iterations: calls }
        }
    }

    /// Runs it for its result.
    pub fn observe(&self, command: &mut Command, limits: Limits) -> Result<Observed> {
        command.current_dir(&self.working_folder);
        let (finished, returned) = match self.form {
            Form::Whole => (process::run(command, limits)?, Vec::new()),
            Form::Case { index, .. } => driver::check(command, index, limits)?,
        };
        Ok(Observed { finished, returned })
    }
}
