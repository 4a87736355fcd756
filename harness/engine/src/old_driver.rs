//! Runs the binaries in a baseline of format 1. Their driver has no channel: it prints results and times on stdout.

use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::record::{BuildRecord, MethodRecord};

use crate::driver::Timed;
use crate::process::{self, Finished};
use crate::{Failure, Status};

const RETURNED: &[u8] = b"returned ";

/// As [`crate::driver::check`].
pub(crate) fn check(command: &mut Command, case: usize, timeout: Duration) -> Result<(Finished, Vec<String>)> {
    let finished = process::run(command.arg("check").arg(case.to_string()), timeout)?;
    let (stdout, returned) = separate(&finished.stdout);
    Ok((Finished { stdout, ..finished }, returned))
}

/// Splits what `check` printed into the benchmark's own output and its results.
pub(crate) fn separate(printed: &[u8]) -> (Vec<u8>, Vec<String>) {
    let (mut own, mut returned) = (Vec::new(), Vec::new());
    for line in printed.split_inclusive(|&byte| byte == b'\n') {
        let start = line.windows(RETURNED.len()).position(|window| window == RETURNED).unwrap_or(line.len());
        let result = String::from_utf8_lossy(line.get(start + RETURNED.len()..).unwrap_or_default());
        let is_result = result.trim_end().rsplit_once(" #").is_some_and(|(_, hash)| hash.parse::<u64>().is_ok());
        own.extend(if is_result { &line[..start] } else { line });
        returned.extend(is_result.then(|| result.trim_end().to_owned()));
    }
    (own, returned)
}

/// Makes `calls` calls to warm up, and as many on the clock.
pub(crate) fn time(
    command: &mut Command,
    case: usize,
    calls: u64,
    padding: u32,
    timeout: Duration,
) -> Result<(Finished, Timed)> {
    command.arg("time").args([case.to_string(), calls.to_string(), padding.to_string()]);
    let finished = process::run(command, timeout)?.successful()?;
    let text = String::from_utf8_lossy(&finished.stdout);
    let numbers = text.lines().next_back().unwrap_or_default().split(' ').map_while(|number| number.parse().ok());
    let (nanoseconds, allocated_bytes) = numbers
        .take(2)
        .collect_tuple()
        .ok_or_else(|| Failure::new(Status::WrongOutput, "ended without printing its timing"))?;
    Ok((finished, Timed { elapsed: Duration::from_nanos(nanoseconds), allocated_bytes }))
}

/// The code bytes of two builds whose drivers differ. Each driver brings other methods of the class library, so of those
/// only the ones that both builds have are counted.
pub(crate) fn comparable_bytes(records: [&BuildRecord; 2]) -> [u64; 2] {
    let [one, other] = records.map(|record| record.methods.iter().map(|it| &it.method).collect::<HashSet<_>>());
    let is_comparable = |method: &&MethodRecord| {
        let is_users =
            !["System", "Microsoft", "Pgoc", "Driver"].contains(&method.assembly.split('.').next().unwrap_or_default());
        is_users || (one.contains(&method.method) && other.contains(&method.method))
    };
    records.map(|record| record.methods.iter().filter(is_comparable).map(|it| u64::from(it.code_bytes)).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_told_from_the_benchmarks_own_output() {
        let (own, returned) = separate(b"returned home\nhalf a linereturned a #b #12\nreturned 1 #3\nbye");
        assert_eq!(own, b"returned home\nhalf a linebye");
        assert_eq!(returned, ["a #b #12", "1 #3"]);
    }
}
