//! One benchmark: what it should give, whether a binary gives that, and how long the binary takes.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgoc_contract::record::TieringRecord;
use pgoc_sdk::Sdk;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::expected::Expected;
use crate::journal::Side;
use crate::launcher::{Kind, Launch, Launcher};
use crate::process::{self, Finished};
use crate::program::Program;
use crate::{Failure, Status};

/// Enough that what a benchmark does once passes the default of `min_measured_runs`. A fixed number keeps trained builds
/// and counts reproducible.
const UNTIMED_CALLS: u64 = 32;

#[derive(Clone)]
pub(crate) struct Benchmark {
    pub name: String,
    pub form: Form,
    /// Why its driver was made without it.
    pub refusal: Option<Failure>,
    working_folder: PathBuf,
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
    fn exit_codes(self) -> Range<i32> {
        if matches!(self, Self::Whole) { 0..128 } else { 0..1 }
    }
}

/// One untimed run through some of a program's benchmarks, which trains a profile or makes a JIT compile them.
pub(crate) struct Workload<'a> {
    pub program: &'a Program,
    pub arguments: Vec<String>,
    pub exit_codes: Range<i32>,
}

impl<'a> Workload<'a> {
    pub fn of<'b>(program: &'a Program, benchmarks: impl IntoIterator<Item = &'b Benchmark>) -> Self {
        let cases = benchmarks
            .into_iter()
            .flat_map(|benchmark| benchmark.case_and_calls(UNTIMED_CALLS))
            .flatten()
            .collect_vec();
        let arguments = if cases.is_empty() { cases } else { [vec!["run".into()], cases].concat() };
        Self { program, arguments, exit_codes: program.benchmarks[0].form.exit_codes() }
    }
}

/// A benchmark, with what CoreCLR made of it.
pub(crate) struct Reference<'a> {
    pub benchmark: &'a Benchmark,
    pub expected: Expected,
    timeout: Duration,
    /// How to ask CoreCLR again, and whether it then gave another result.
    coreclr: Option<(Sdk, PathBuf)>,
    is_unsteady: OnceLock<bool>,
}

/// A binary that has given a benchmark's right result. Only [`Reference::check`] makes one, and nothing else is timed.
#[derive(Clone, Copy)]
pub(crate) struct Verified<'a> {
    reference: &'a Reference<'a>,
    launcher: &'a Launcher,
    pub binary: &'a str,
}

/// Where a sample's stack, heap and code lie.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    /// Moves the stack down by this many bytes, even where addresses are not randomized, and the heap on by as many KiB.
    pub padding: u32,
    /// Seeds the order of the methods. Without it they stay as they were linked.
    pub code_order: Option<u64>,
}

impl Placement {
    /// The sides get different orders, as different binaries would, so that a control shows that noise too.
    pub fn in_pair(layout: u32, side: Side) -> Self {
        Self { padding: layout, code_order: Some(2 * u64::from(layout) + side as u64) }
    }
}

pub(crate) struct Sample {
    pub operations: u64,
    pub elapsed: Duration,
    pub allocated_bytes: Option<u64>,
    /// From the start of the program until the benchmark first returned.
    pub first_result: Option<Duration>,
    pub tiering: Option<TieringRecord>,
    /// The whole life of the process.
    pub cost: Duration,
}

impl Sample {
    pub fn nanoseconds_per_operation(&self) -> f64 {
        self.elapsed.as_nanos() as f64 / self.operations as f64
    }

    pub fn bytes_per_operation(&self) -> Option<f64> {
        Some(self.allocated_bytes? as f64 / self.operations as f64)
    }
}

impl Benchmark {
    pub fn new(name: String, working_folder: &Path, form: Form) -> Self {
        Self { name, form, refusal: None, working_folder: working_folder.into() }
    }

    pub fn reports_allocation(&self) -> bool {
        matches!(self.form, Form::Case { .. })
    }

    /// Whether a sample can be lengthened by making more calls.
    pub fn is_repeatable(&self) -> bool {
        matches!(self.form, Form::Case { repeatable: true, .. })
    }

    /// Those of a run that does all that its [`Workload`] does, but for the benchmark's own work. A plain program has
    /// no such run.
    pub fn idle_arguments(&self) -> Option<Vec<String>> {
        self.run_arguments(0)
    }

    fn run_arguments(&self, calls: u64) -> Option<Vec<String>> {
        self.case_and_calls(calls).map(|case| ["run".into()].into_iter().chain(case).collect())
    }

    /// Its part of the driver's `run` command. One that cannot be repeated gets one call at most.
    fn case_and_calls(&self, calls: u64) -> Option<[String; 2]> {
        let Form::Case { index, repeatable, .. } = self.form else { return None };
        Some([index.to_string(), if repeatable { calls } else { calls.min(1) }.to_string()])
    }

    /// Runs it on CoreCLR, twice: a result that varies by itself would be blamed on the compiler.
    pub fn reference(&self, sdk: &Sdk, assembly: &Path, timeout: Duration) -> Result<Reference<'_>> {
        if let Some(refusal) = &self.refusal {
            bail!(refusal.clone());
        }
        let run = || {
            let finished = self.run_for_result(&mut sdk.coreclr(assembly), timeout)?;
            let exit_code = finished.status.code().filter(|code| self.form.exit_codes().contains(code));
            Ok((exit_code.ok_or_else(|| finished.crash())?, finished.stdout))
        };
        let run = || run().map_err(|error| Failure::restate(error, |_| Status::ReferenceFailed));
        let (first, second) = (run()?, run()?);
        let expected =
            if first == second { Expected::new(first.0, first.1) } else { Expected::unchecked(first.0.max(second.0)) };
        Ok(Reference { coreclr: Some((sdk.clone(), assembly.into())), ..Reference::new(self, expected, timeout) })
    }

    fn run_for_result(&self, command: &mut Command, timeout: Duration) -> Result<Finished> {
        if let Form::Case { index, .. } = self.form {
            command.arg("check").arg(index.to_string());
        }
        process::run(command.current_dir(&self.working_folder), timeout)
    }
}

impl<'a> Reference<'a> {
    pub fn new(benchmark: &'a Benchmark, expected: Expected, timeout: Duration) -> Self {
        Self { benchmark, expected, timeout, coreclr: None, is_unsteady: OnceLock::new() }
    }

    pub fn has_proved_unsteady(&self) -> bool {
        self.is_unsteady.get() == Some(&true)
    }

    pub fn check(&'a self, binary: &'a str, launcher: &'a Launcher) -> Result<Verified<'a>> {
        self.run_and_compare(&mut launcher.command())?;
        Ok(Verified { reference: self, launcher, binary })
    }

    fn run_and_compare(&self, command: &mut Command) -> Result<Finished> {
        let finished = self.benchmark.run_for_result(command, self.timeout)?;
        match self.expected.compare(&finished) {
            Err(Failure { status: Status::WrongOutput, .. }) if *self.is_unsteady.get_or_init(|| self.varies()) => {}
            outcome => outcome?,
        }
        Ok(finished)
    }

    /// Two runs can agree by luck, or by falling in the same second. So CoreCLR is asked again before a binary is blamed.
    fn varies(&self) -> bool {
        const RUNS: usize = 10;
        let Some((sdk, assembly)) = &self.coreclr else { return false };
        let runs =
            (0..RUNS).map_while(|_| self.benchmark.run_for_result(&mut sdk.coreclr(assembly), self.timeout).ok());
        runs.filter_map(|finished| self.expected.compare(&finished).err()).any(|it| it.status == Status::WrongOutput)
    }
}

impl Verified<'_> {
    pub fn benchmark(&self) -> &Benchmark {
        self.reference.benchmark
    }

    pub fn is_relinkable(&self) -> bool {
        matches!(self.launcher.kind, Kind::Relinkable)
    }

    /// Times a fresh process. A driver makes `calls` calls to warm up, and as many on the clock.
    pub fn sample(&self, calls: u64, Placement { padding, code_order }: Placement) -> Result<Sample> {
        let mut launch = self.launcher.launch(code_order)?;
        launch.command.env("PGOLAB_PADDING", "x".repeat(padding as usize));
        let Form::Case { index, operations_per_call, .. } = self.benchmark().form else {
            return self.sample_whole(launch);
        };

        launch.command.arg("time").args([index.to_string(), calls.to_string(), padding.to_string()]);
        launch.command.current_dir(&self.benchmark().working_folder);
        let finished = process::run(&mut launch.command, self.reference.timeout)?.successful()?;
        let (nanoseconds, bytes, first_result) = parse_timing(&finished.stdout)
            .ok_or_else(|| Failure::new(Status::WrongOutput, "ended without printing its timing"))?;
        Ok(Sample {
            operations: calls * operations_per_call,
            // A ratio needs both of its times above zero, however coarse the clock.
            elapsed: Duration::from_nanos(nanoseconds.max(1)),
            allocated_bytes: Some(bytes),
            first_result: first_result.map(Duration::from_nanos),
            tiering: launch.tiering()?,
            cost: finished.elapsed,
        })
    }

    /// Takes a count of whole processes, and leaves out of it a class benchmark's start-up, set-up and first call.
    pub fn count_per_operation(&self, count: impl Fn(Command, Duration) -> Result<(Finished, u64)>) -> Result<f64> {
        let Reference { benchmark, expected, timeout, .. } = self.reference;
        let run = |calls| {
            let mut command = self.launcher.command();
            command.args(benchmark.run_arguments(calls).unwrap_or_default()).current_dir(&benchmark.working_folder);
            count(command, *timeout)
        };
        let (finished, busy) = run(UNTIMED_CALLS)?;
        let Form::Case { operations_per_call, repeatable, .. } = benchmark.form else {
            return Ok(expected.compare(&finished).map(|()| busy as f64)?);
        };
        let (idle_finished, idle) = run(0)?;
        finished.successful().and(idle_finished.successful())?;
        let calls = if repeatable { UNTIMED_CALLS } else { 1 };
        Ok(busy.saturating_sub(idle) as f64 / (calls * operations_per_call) as f64)
    }

    fn sample_whole(&self, mut launch: Launch) -> Result<Sample> {
        let mut reading = None;
        if let Kind::Jit { clock } = &self.launcher.kind {
            let file = reading.insert(NamedTempFile::new().context("cannot make a scratch file")?);
            launch.command.env("DOTNET_STARTUP_HOOKS", clock).env("PGOLAB_CLOCK", file.path());
        }
        let cost = self.reference.run_and_compare(&mut launch.command)?.elapsed;
        let read = |file| {
            let nanoseconds = fs::read_to_string(file).ok().and_then(|text| text.parse::<i64>().ok());
            nanoseconds.map(|it| Duration::from_nanos(it.max(1) as u64))
        };
        let tiering = launch.tiering()?;
        let outside = tiering.as_ref().map_or(cost, |record| Duration::from_micros(record.run_us.max(1)));
        let elapsed = reading.map_or(Some(outside), read);
        let elapsed = elapsed.ok_or_else(|| Failure::new(Status::Crashed, "ended without reading its clock"))?;
        Ok(Sample { operations: 1, elapsed, allocated_bytes: None, first_result: Some(elapsed), tiering, cost })
    }
}

fn parse_timing(stdout: &[u8]) -> Option<(u64, u64, Option<u64>)> {
    let text = String::from_utf8_lossy(stdout);
    let numbers: Vec<u64> = text.lines().next_back()?.split(' ').map(str::parse).try_collect().ok()?;
    Some((*numbers.first()?, *numbers.get(1)?, numbers.get(2).copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timing_follows_whatever_the_benchmark_prints() {
        assert_eq!(parse_timing(b"1 2\nhello\n500 24\n"), Some((500, 24, None)));
        assert_eq!(parse_timing(b"500 24 9000\n"), Some((500, 24, Some(9000))));
        assert_eq!(parse_timing(b"hello world\n"), None);
    }
}
