//! Times a plain program. Under a JIT, csharp/jit/StartupHook.cs holds the clock.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use tempfile::NamedTempFile;

use crate::expected::Observed;
use crate::launcher::{Kind, Launch};
use crate::sample::{Placement, Sample, Verified};
use crate::{Failure, Status, process};

/// How often `Main` is called, if it can be called again. Only the last call is timed.
pub(crate) const REPEATED_MAIN_CALLS: u64 = 3;

/// The first call of a small `Main` spends up to this long in the runtime, loading types and linking calls.
const FIRST_CALL_OVERHEAD: Duration = Duration::from_millis(25);

/// Under a JIT, `Main` is called `calls` times, and the time is that of the last call. Otherwise it is called once.
pub(crate) fn sample(binary: &Verified<'_>, calls: u64, mut launch: Launch) -> Result<Sample> {
    if let Kind::Jit { clock } = &binary.launcher.kind {
        return sample_under_jit(binary, calls, clock, launch);
    }
    let finished = process::run(&mut launch.command, binary.reference.timeout)?;
    let observed = Observed { finished, returned: Vec::new() };
    binary.reference.compare(&observed, binary.launcher)?;
    let tiering = launch.tiering()?;
    let elapsed = tiering.as_ref().map_or(observed.finished.elapsed, |record| Duration::from_micros(record.run_us));
    Ok(Sample { tiering, ..sample_of(&observed, elapsed, elapsed) })
}

fn sample_under_jit(binary: &Verified<'_>, calls: u64, hook: &Path, mut launch: Launch) -> Result<Sample> {
    let reference = binary.reference;
    let file = NamedTempFile::new().context("cannot make a scratch file")?;
    launch.command.env("DOTNET_STARTUP_HOOKS", hook).env("PGOLAB_CLOCK", file.path());
    let finished = process::run(launch.command.env("PGOLAB_MAIN_CALLS", calls.to_string()), reference.timeout)?;
    let observed = Observed { finished, returned: Vec::new() };

    let text = fs::read_to_string(file.path())?;
    let clock: Option<(i64, i64, i64)> = text.split(' ').flat_map(str::parse).collect_tuple();
    match clock {
        Some((made @ 2.., ..)) => reference.expected.repeated(made as usize).compare(&observed)?,
        _ => reference.compare(&observed, binary.launcher)?,
    }
    let (_, first, last) = clock.ok_or_else(|| Failure::new(Status::Crashed, "ended without reading its clock"))?;
    let [first, last] = [first, last].map(|time| Duration::from_nanos(time.try_into().unwrap_or(0)));
    Ok(sample_of(&observed, first, last))
}

fn sample_of(Observed { finished, .. }: &Observed, first: Duration, elapsed: Duration) -> Sample {
    let (cost, was_suspended) = (finished.elapsed, finished.was_suspended);
    Sample { operations: 1, elapsed, first_result: Some(first), cost, was_suspended, ..Sample::default() }
}

/// How often a sample should call `Main`. A later call is better, since it has no compiling to take off. But it must
/// print what the first did, and do as much work: a program may keep its results in statics, or exit by itself.
pub(crate) fn calls_of_main(binary: &Verified<'_>) -> Result<u64> {
    if !binary.launcher.is_jit() {
        return Ok(1);
    }
    let repeats_its_work = |sample: Sample| {
        let saved = sample.first_result.unwrap_or_default().saturating_sub(sample.elapsed);
        saved < FIRST_CALL_OVERHEAD.max(sample.elapsed / 4)
    };
    // A second try keeps a disturbed first call from deciding.
    for _ in 0..2 {
        if Failure::contain(binary.sample(REPEATED_MAIN_CALLS, Placement::default()))?.is_ok_and(repeats_its_work) {
            return Ok(REPEATED_MAIN_CALLS);
        }
    }
    Ok(1)
}
