//! Runs the binaries in a baseline of format 1. Their driver has no channel: it prints results and times on stdout.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use pgoc_contract::record::{BuildRecord, MethodRecord};
use pgolab_corpus::{Benchmark, Form, Observed, Request, Timed};
use pgolab_host::InstructionCounter;
use pgolab_host::process::{self, Finished};
use pgolab_model::{Failure, Status};

use crate::executable::{Executable, Placement, Process, ProgramRun, Sample, Traits};
use crate::launcher::{Launcher, sample_of_process};

const RETURNED: &[u8] = b"returned ";

/// A binary of class benchmarks with that driver.
pub(crate) struct OldDriver(Launcher);

impl OldDriver {
    pub fn new(mut launcher: Launcher) -> Self {
        launcher.traits.times_once = true;
        Self(launcher)
    }
}

impl Executable for OldDriver {
    fn traits(&self) -> &Traits {
        self.0.traits()
    }

    fn observe(&self, benchmark: &Benchmark) -> Result<Observed> {
        let finished = run(&self.0, benchmark, Placement::default(), "check", &[])?;
        let (stdout, returned) = separate(&finished.stdout);
        Ok(Observed { finished: Finished { stdout, ..finished }, returned })
    }

    fn time_program(&self, benchmark: &Benchmark, calls: u64, placement: Placement) -> Result<ProgramRun> {
        self.0.time_program(benchmark, calls, placement)
    }

    fn start(&self, benchmark: &Benchmark, placement: Placement) -> Result<Box<dyn Process>> {
        Ok(Box::new(OneTiming { launcher: self.0.clone(), benchmark: benchmark.clone(), placement, sample: None }))
    }

    fn count_instructions(&self, benchmark: &Benchmark, counter: &InstructionCounter) -> Result<f64> {
        self.0.count_instructions(benchmark, counter)
    }
}

/// A process that starts when it is asked for a time. It wears the heap and warms up by itself.
struct OneTiming {
    launcher: Launcher,
    benchmark: Benchmark,
    placement: Placement,
    sample: Option<Sample>,
}

impl Process for OneTiming {
    fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        let Some(&Request::Time { calls, .. }) = requests.last() else { bail!("that driver can only be timed") };
        let numbers = [calls, self.placement.padding.into()];
        let finished = run(&self.launcher, &self.benchmark, self.placement, "time", &numbers)?.successful()?;
        self.sample = Some(sample_of_process(&finished));

        let text = String::from_utf8_lossy(&finished.stdout);
        let numbers = text.lines().next_back().unwrap_or_default().split(' ').map_while(|number| number.parse().ok());
        let missing = || Failure::new(Status::WrongOutput, "ended without printing its timing");
        let (nanoseconds, allocated_bytes) = numbers.take(2).collect_tuple().ok_or_else(missing)?;
        Ok(Timed { elapsed: Duration::from_nanos(nanoseconds), allocated_bytes })
    }

    fn end(&mut self) -> Result<Sample> {
        Ok(self.sample.take().unwrap_or_default())
    }
}

fn run(
    launcher: &Launcher,
    benchmark: &Benchmark,
    placement: Placement,
    verb: &str,
    numbers: &[u64],
) -> Result<Finished> {
    let Form::Case { index, .. } = benchmark.form else { bail!("a plain program has no driver") };
    let mut launch = launcher.launch(&benchmark.working_folder, placement)?;
    launch.command.arg(verb).arg(index.to_string()).args(numbers.iter().map(u64::to_string));
    process::run(&mut launch.command, launcher.limits)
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
