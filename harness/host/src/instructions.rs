//! Counts the instructions that a process executes in user mode.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use perf_event::events::{Event, Hardware};
use perf_event::{Builder, Counter};
use pgolab_model::{Failure, Status};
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
        let counts = NamedTempFile::new()?;
        let mut destination = OsString::from("--cachegrind-out-file=");
        destination.push(counts.path());
        let mut under = Command::new(valgrind);
        under.args(["--quiet", "--tool=cachegrind", "--cache-sim=no"]).arg(destination);

        let finished = process::run(&mut wrap(under, &command), limits.times(VALGRIND_SLOWDOWN))?;
        let text = String::from_utf8_lossy(&std::fs::read(counts.path())?).into_owned();
        let total = text.lines().rev().find_map(|line| line.strip_prefix("summary:")?.trim().parse().ok());
        let total =
            total.ok_or_else(|| Failure::new(Status::Crashed, format!("under Valgrind: {}", finished.stderr)))?;
        Ok((finished, total))
    }
}

/// A counter that stays off in this thread. Each child that the thread starts inherits it, and turns it on by its `exec`.
fn count_in_children(event: impl Event) -> std::io::Result<Counter> {
    Builder::new(event).inherit(true).enable_on_exec(true).build()
}
