//! The [`Executable`] that starts real processes.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_contract::record::TieringRecord;
use pgolab_corpus::{Benchmark, Environment, Form, ONE_PROCESSOR, Observed, Request, Server, Timed};
use pgolab_host::process::{self, Finished};
use pgolab_host::{CommandLine, InstructionCounter, Limits, SchedulerTimes};
use pgolab_model::{Attempt, Failure, Stack, Status, files};
use rustix::fs::{MemfdFlags, memfd_create};
use tempfile::NamedTempFile;

use crate::executable::{Executable, Placement, Process, ProgramRun, Sample, Traits, Turn};
use crate::stacks;

/// The variable that gives pgoc's code its `AppContext.BaseDirectory`.
pub(crate) const BASE_DIRECTORY: &str = "PGOC_BASE_DIRECTORY";

/// These make CoreCLR list the code that it compiles, under names that are the same in every tier.
const PERF_MAP: [(&str, &str); 2] = [("DOTNET_PerfMapEnabled", "3"), ("DOTNET_PerfMapShowOptimizationTiers", "0")];

#[derive(Clone)]
pub(crate) struct Launcher {
    pub line: CommandLine,
    pub kind: Kind,
    pub traits: Traits,
    pub limits: Limits,
}

#[derive(Clone)]
pub(crate) enum Kind {
    /// The command line is all there is to it.
    Plain,
    /// A binary whose methods can be put in another order.
    Relinkable,
    /// .NET, with csharp/jit/StartupHook.cs, by which a plain program times itself and instructions are counted.
    Jit { hook: PathBuf },
    /// `pgoc run`, with `mode=interp` or `mode=tiered`.
    Tiers,
}

/// A command, with the files that must last until it has run.
pub(crate) struct Launch {
    pub command: Command,
    _relinked: Option<File>,
    pub tiering: TieringFile,
}

/// Where a process leaves the record of its tiers, if it has any.
pub(crate) struct TieringFile(Option<NamedTempFile>);

impl Launcher {
    /// Runs a binary that pgoc made of an assembly, with the base directory that the assembly has on CoreCLR.
    pub fn of_binary(binary: &Path, assembly: &Path, limits: Limits) -> Self {
        let is_relinkable = fs::read(binary).is_ok_and(|bytes| pgoc_layout::is_relinkable(&bytes));
        let line = CommandLine::new(binary).with_variable(BASE_DIRECTORY, assembly.with_file_name(""));
        Self::of_pgoc_code(line, if is_relinkable { Kind::Relinkable } else { Kind::Plain }, limits)
    }

    pub fn of_pgoc_code(line: CommandLine, kind: Kind, limits: Limits) -> Self {
        // pgoc's code takes the paths that are meant for a processor with no vector instructions.
        let visible_settings = vec![("DOTNET_EnableHWIntrinsic".into(), "0".into())];
        let traits = Traits { environment: Environment { visible_settings, is_tiered: false }, ..Traits::default() };
        Self { line: line.with_variables([ONE_PROCESSOR]), kind, traits, limits }
    }

    /// The command for one run in a folder. The program's own arguments can be added to it.
    pub fn launch(&self, folder: &Path, placement: Placement) -> Result<Launch> {
        let (mut line, mut relinked, mut record) = (self.line.clone(), None, None);
        match (&self.kind, placement.code_order) {
            (Kind::Relinkable, Some(seed)) => {
                let file = self.relink(seed).with_context(|| format!("cannot relink {}", line.executable.display()))?;
                line.executable = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into();
                relinked = Some(file);
            }
            (Kind::Tiers, _) => {
                let file = record.insert(scratch_file()?);
                line = line.with_arguments([Path::new("--record"), file.path(), Path::new("--")]);
            }
            _ => {}
        }
        let mut command = line.command();
        command.env("PGOLAB_PADDING", "x".repeat(placement.padding as usize)).current_dir(folder);
        Ok(Launch { command, _relinked: relinked, tiering: TieringFile(record) })
    }

    /// Relinks in memory, so that no write to a disk runs beside the timing, and a killed sweep leaves nothing.
    fn relink(&self, seed: u64) -> Result<File> {
        let mut file = File::from(memfd_create("relinked", MemfdFlags::CLOEXEC)?);
        file.write_all(&pgoc_layout::relink(&fs::read(&self.line.executable)?, seed)?)?;
        Ok(file)
    }

    fn time_under_jit(&self, mut command: Command, hook: &Path, calls: u64) -> Result<ProgramRun> {
        let file = scratch_file()?;
        add_clock(&mut command, hook, file.path(), calls);
        let finished = process::run(&mut command, self.limits)?;

        let clock: Option<(i64, i64, i64)> =
            fs::read_to_string(file.path())?.split(' ').flat_map(str::parse).collect_tuple();
        let duration = |nanoseconds: i64| Duration::from_nanos(nanoseconds.try_into().unwrap_or(0));
        let sample = clock.map(|(_, first, last)| program_sample(&finished, duration(first), duration(last)));
        Ok(ProgramRun {
            calls_of_main: clock.map_or(1, |(calls, ..)| calls as u64),
            sample: sample.ok_or_else(|| Failure::new(Status::Crashed, "ended without reading its clock")),
            observed: Observed { finished, returned: Vec::new() },
        })
    }

    /// Gives the instructions of a busy span and of an idle one. Start-up varies too much for two runs to be subtracted.
    fn count_under_jit(
        &self,
        mut command: Command,
        hook: &Path,
        benchmark: &Benchmark,
        counter: &InstructionCounter,
    ) -> Result<(u64, u64)> {
        const REFUSED: i32 = 200;
        let refusal =
            |why: &str| Failure::new(Status::Unsupported, format!("its instructions cannot be counted, since {why}"));
        ensure!(cfg!(target_arch = "x86_64"), refusal("this machine is no x86-64"));
        ensure!(!self.traits.environment.is_tiered, refusal("tiers and Dynamic PGO give other code in each run"));
        command.env("DOTNET_STARTUP_HOOKS", hook);
        let (finished, counts) = counter.run_in_spans(command, self.limits)?;
        ensure!(finished.status.code() != Some(REFUSED), refusal(&finished.stderr));
        ensure_ended_well(benchmark, &finished)?;
        let [idle_1, busy_1, idle_2, busy_2, idle_3, busy_3, ..] = counts[..] else {
            bail!(refusal("it ended too soon"))
        };
        // The runtime's own threads wake now and then, which can only add to a span.
        Ok((busy_1.min(busy_2).min(busy_3), idle_1.min(idle_2).min(idle_3)))
    }
}

impl Executable for Launcher {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn observe(&self, benchmark: &Benchmark) -> Result<Observed> {
        benchmark.observe(&mut self.launch(&benchmark.working_folder, Placement::default())?.command, self.limits)
    }

    fn time_program(&self, benchmark: &Benchmark, calls: u64, placement: Placement) -> Result<ProgramRun> {
        let mut launch = self.launch(&benchmark.working_folder, placement)?;
        if let Kind::Jit { hook } = &self.kind {
            return self.time_under_jit(launch.command, hook, calls);
        }
        let finished = process::run(&mut launch.command, self.limits)?;
        let sample = launch.tiering.read().map(|tiering| {
            let elapsed = tiering.as_ref().map_or(finished.elapsed, |record| Duration::from_micros(record.run_us));
            Sample { tiering, ..program_sample(&finished, elapsed, elapsed) }
        });
        Ok(ProgramRun { observed: Observed { finished, returned: Vec::new() }, calls_of_main: 1, sample })
    }

    fn start(&self, benchmark: &Benchmark, placement: Placement) -> Result<Box<dyn Process>> {
        let Form::Case { index, .. } = benchmark.form else { bail!("a plain program has no driver") };
        let mut launch = self.launch(&benchmark.working_folder, placement)?;
        Ok(Box::new(RunningDriver { server: Server::start(&mut launch.command, index, self.limits)?, launch }))
    }

    fn count_instructions(&self, benchmark: &Benchmark, counter: &InstructionCounter) -> Result<f64> {
        let command = |arguments: Vec<String>| {
            let mut command = self.line.command();
            command.args(arguments).current_dir(&benchmark.working_folder);
            command
        };
        let count = |arguments| -> Result<u64> {
            let (finished, count) = counter.run(command(arguments), self.limits)?;
            ensure_ended_well(benchmark, &finished).map(|()| count)
        };
        let (busy, idle) = match &self.kind {
            Kind::Jit { hook } => {
                self.count_under_jit(command(benchmark.busy_arguments()), hook, benchmark, counter)?
            }
            _ => (count(benchmark.busy_arguments())?, benchmark.idle_arguments().map_or(Ok(0), count)?),
        };
        Ok(busy.saturating_sub(idle) as f64 / (benchmark.untimed_calls() * benchmark.operations_per_call()) as f64)
    }

    fn sample_stacks(&self, benchmark: &Benchmark, calls: u64, time: Duration) -> Result<Vec<Stack>> {
        ensure!(!matches!(self.kind, Kind::Tiers), "code that pgoc makes as it runs has no symbols; use mode=aot");
        // The methods stay in their order, since a relinked binary has no DWARF.
        let (mut launch, scratch) = (self.launch(&benchmark.working_folder, Placement::default())?, files::scratch()?);
        let command = &mut launch.command;
        if let Kind::Jit { hook } = &self.kind {
            command.envs(PERF_MAP).env("DOTNET_PerfMapJitDumpPath", scratch.path());
            if benchmark.is_plain_program() {
                add_clock(command, hook, &scratch.path().join("clock"), calls);
            }
        }
        let (process, recording) = match benchmark.form {
            Form::Whole => stacks::record_program(command, benchmark, self.limits)?,
            Form::Case { index, .. } => {
                stacks::record_driver(Server::start(command, index, self.limits)?, benchmark, calls, time)?
            }
        };
        let perf_map = files::read_text(&scratch.path().join(format!("perf-{process}.map"))).unwrap_or_default();
        Ok(stacks::of_benchmark(benchmark, &recording, &perf_map))
    }
}

/// Has a plain program under a JIT call `Main` so many times, and write its times to a file.
fn add_clock(command: &mut Command, hook: &Path, file: &Path, calls: u64) {
    command.env("DOTNET_STARTUP_HOOKS", hook).env("PGOLAB_CLOCK", file).env("PGOLAB_MAIN_CALLS", calls.to_string());
}

fn ensure_ended_well(benchmark: &Benchmark, finished: &Finished) -> Result<()> {
    ensure!(finished.status.code().is_some_and(|code| benchmark.form.exit_codes().contains(&code)), finished.crash());
    Ok(())
}

impl TieringFile {
    /// What the tiers did, once the process has ended.
    pub fn read(&self) -> Attempt<Option<TieringRecord>> {
        let read = |file| fs::read(file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let missing = || Failure::new(Status::Crashed, "ended without a record of its tiers");
        self.0.as_ref().map(|file| read(file).ok_or_else(missing)).transpose()
    }
}

struct RunningDriver {
    server: Server,
    launch: Launch,
}

impl Process for RunningDriver {
    fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        self.server.ask(requests)
    }

    fn take_turn(&mut self, request: Request) -> Result<Turn> {
        let (before, start) = (SchedulerTimes::of(self.server.process_id()), Instant::now());
        let (timed, waited) = (self.ask(&[request])?, start.elapsed());
        let elapsed = SchedulerTimes::of(self.server.process_id()).since(before).without_other_processes(timed.elapsed);
        Ok(Turn { timed: Timed { elapsed, ..timed }, waited })
    }

    fn end(&mut self) -> Result<Sample> {
        let finished = self.server.end()?;
        Ok(Sample {
            collection_cycle: self.server.collection_cycle,
            first_result: self.server.first_result,
            tiering: self.launch.tiering.read()?,
            ..sample_of_process(&finished)
        })
    }
}

pub(crate) fn sample_of_process(finished: &Finished) -> Sample {
    Sample { cost: finished.elapsed, was_suspended: finished.was_suspended, ..Sample::default() }
}

fn program_sample(finished: &Finished, first: Duration, elapsed: Duration) -> Sample {
    Sample { operations: 1, elapsed, first_result: Some(first), ..sample_of_process(finished) }
}

fn scratch_file() -> Result<NamedTempFile> {
    NamedTempFile::new().context("cannot make a scratch file")
}
