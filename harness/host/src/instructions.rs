//! Counts the instructions that a process executes in user mode.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};
use pgolab_model::{Failure, Status, files};
use tempfile::NamedTempFile;

use crate::command_line::wrap;
use crate::process::{self, Finished, Limits};

const VALGRIND_SLOWDOWN: usize = 50;

pub enum InstructionCounter {
    Kernel,
    Valgrind(PathBuf),
}

impl InstructionCounter {
    pub fn find() -> Result<Self> {
        // Some virtual machines offer a counter that never moves.
        let probe = Self::Kernel.run(Command::new("true"), Limits::seconds(30));
        if probe.is_ok_and(|(_, count)| count > 0) {
            return Ok(Self::Kernel);
        }
        let valgrind = which::which("valgrind").ok();
        valgrind.map(Self::Valgrind).context("counting instructions needs the kernel's counters, or valgrind on PATH")
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Kernel => "the kernel's counters",
            Self::Valgrind(_) => "Valgrind",
        }
    }

    pub fn run(&self, mut command: Command, limits: Limits) -> Result<(Finished, u64)> {
        let Self::Valgrind(valgrind) = self else {
            let mut counter = count_in_children(Hardware::INSTRUCTIONS)?;
            return Ok((process::run(&mut command, limits)?, counter.read()?));
        };
        let options = ["--tool=cachegrind", "--cache-sim=no"];
        let (finished, counts) = under_valgrind(valgrind, &options, "--cachegrind-out-file=", &command, limits)?;
        let total = numbers_after("summary:", &counts).last();
        let total =
            total.ok_or_else(|| Failure::new(Status::Crashed, format!("under Valgrind: {}", finished.stderr)))?;
        Ok((finished, total))
    }

    /// Runs .NET with corpus/csharp/jit/Counting.cs, and gives the count of each span that it marked.
    pub fn run_in_spans(&self, mut command: Command, limits: Limits) -> Result<(Finished, Vec<u64>)> {
        let file = NamedTempFile::new()?;
        command.env("PGOLAB_COUNTER", self.name()).env("PGOLAB_COUNTS", file.path());
        let (finished, counts) = if let Self::Valgrind(valgrind) = self {
            // Valgrind misses code that is written through a second mapping.
            command.env("DOTNET_EnableWriteXorExecute", "0");
            // At Valgrind's usual low addresses the JIT fails on most calls, and falls back to unoptimized code.
            let options =
                ["--tool=callgrind", "--instr-atstart=no", "--combine-dumps=yes", "--aspace-minaddr=0x200000000"];
            under_valgrind(valgrind, &options, "--callgrind-out-file=", &command, limits)?
        } else {
            (process::run(&mut command, limits)?, files::read(file.path())?)
        };
        Ok((finished, numbers_after("totals:", &counts).collect()))
    }
}

/// Also gives what the tool wrote to the file that `file_option` names.
fn under_valgrind(
    valgrind: &Path,
    options: &[&str],
    file_option: &str,
    command: &Command,
    limits: Limits,
) -> Result<(Finished, Vec<u8>)> {
    let (counts, mut destination) = (NamedTempFile::new()?, OsString::from(file_option));
    destination.push(counts.path());
    let mut under = Command::new(valgrind);
    under.arg("--quiet").args(options).arg(destination);
    // .NET's collector would reserve more address space than Valgrind has.
    under.env("DOTNET_GCRegionRange", "0x400000000");
    Ok((process::run(&mut wrap(under, command), limits.times(VALGRIND_SLOWDOWN))?, files::read(counts.path())?))
}

fn numbers_after(label: &str, text: &[u8]) -> impl Iterator<Item = u64> {
    let lines = text.split(|&byte| byte == b'\n').flat_map(str::from_utf8);
    lines.filter_map(move |line| line.strip_prefix(label)?.trim().parse().ok())
}

/// A counter that stays off in this thread. Each child that the thread starts inherits it, and turns it on by its `exec`.
fn count_in_children(event: impl Event) -> std::io::Result<Counter> {
    Builder::new(event).inherit(true).enable_on_exec(true).build()
}
