//! Times processes of a binary that has given a benchmark's right result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use pgolab_backend::{Executable, Placement, Process, ProgramRun, Sample, Traits, Turn};
use pgolab_corpus::{Benchmark, Reference, Request, Timed};
use pgolab_host::InstructionCounter;
use pgolab_model::{Failure, Status};

/// How often `Main` is called, if it can be called again. Only the last call is timed.
pub(super) const REPEATED_MAIN_CALLS: u64 = 3;

/// The first call of a small `Main` spends up to this long in the runtime, loading types and linking calls.
const FIRST_CALL_OVERHEAD: Duration = Duration::from_millis(25);

/// A binary that has given a benchmark's right result. Only [`Self::check`] makes one, and nothing else is timed.
#[derive(Clone)]
pub(crate) struct Verified {
    pub reference: Arc<Reference>,
    pub executable: Arc<dyn Executable>,
    pub binary: String,
    _is_checked: (),
}

/// Measures again if we were suspended meanwhile. A machine that stalls every time is taken as it is.
pub(super) fn without_suspension<T>(measure: impl Fn() -> Result<T>, was_suspended: fn(&T) -> bool) -> Result<T> {
    const MOST_RETAKES: usize = 5;
    let mut measured = measure()?;
    for _ in 0..MOST_RETAKES {
        if was_suspended(&measured) {
            measured = measure()?;
        }
    }
    Ok(measured)
}

impl Verified {
    pub fn check(reference: Arc<Reference>, executable: Arc<dyn Executable>, binary: &str) -> Result<Self> {
        reference.compare(&executable.observe(&reference.benchmark)?, &executable.traits().environment)?;
        Ok(Self { reference, executable, binary: binary.into(), _is_checked: () })
    }

    pub fn benchmark(&self) -> &Benchmark {
        &self.reference.benchmark
    }

    pub fn traits(&self) -> &Traits {
        self.executable.traits()
    }

    /// Whether its driver is slow to start, so that each process should be timed many times.
    pub fn is_kept_alive(&self) -> bool {
        self.traits().compiles_as_it_runs && !self.benchmark().is_plain_program()
    }

    /// Whether a later call of `Main` prints what the first did, and does as much work. A program may keep its results in
    /// statics, or exit by itself.
    pub(super) fn can_repeat_main(&self) -> Result<bool> {
        let repeats_its_work = |sample: Sample| {
            let saved = sample.first_result.unwrap_or_default().saturating_sub(sample.elapsed);
            saved < FIRST_CALL_OVERHEAD.max(sample.elapsed / 4)
        };
        let attempt = || Failure::contain(self.sample(REPEATED_MAIN_CALLS, Placement::default()));
        // A second try keeps a disturbed first call from deciding.
        Ok(attempt()?.is_ok_and(repeats_its_work) || attempt()?.is_ok_and(repeats_its_work))
    }

    /// Counts the instructions of one operation. Under a JIT, those of a first call of `Main` would be mostly the JIT's own.
    pub fn count_instructions(&self, counter: &InstructionCounter) -> Result<f64> {
        if self.benchmark().is_plain_program() && self.traits().repeats_main {
            let reason = "its instructions cannot be counted, since a second call of Main does not repeat the first";
            ensure!(self.can_repeat_main()?, Failure::new(Status::Unsupported, reason));
        }
        self.executable.count_instructions(self.benchmark(), counter)
    }

    /// Times one process. A driver makes `calls` calls to warm up, and as many on the clock.
    pub fn sample(&self, calls: u64, placement: Placement) -> Result<Sample> {
        let benchmark = self.benchmark();
        let measure = || {
            if benchmark.is_plain_program() {
                return self.sample_program(calls, placement);
            }
            let mut process = self.start(placement)?;
            let timed = process.ask(&[placement.wear(), Request::Warm { calls }, benchmark.request_to_time(calls)])?;
            process.end(calls, timed)
        };
        let sample = without_suspension(measure, |sample| sample.was_suspended)?;
        if sample.elapsed.is_zero() && (calls > 1 || !benchmark.is_repeatable()) {
            bail!(Failure::new(Status::Crashed, "its clock gave a time of zero or less"));
        }
        Ok(sample)
    }

    /// Every run of a plain program is checked too.
    fn sample_program(&self, calls: u64, placement: Placement) -> Result<Sample> {
        let ProgramRun { observed, calls_of_main, sample } =
            self.executable.time_program(self.benchmark(), calls, placement)?;
        match calls_of_main {
            2.. => self.reference.expected.repeated(calls_of_main as usize).compare(&observed)?,
            _ => self.reference.compare(&observed, &self.traits().environment)?,
        }
        Ok(sample?)
    }

    /// Starts the driver of a class benchmark.
    pub fn start(&self, placement: Placement) -> Result<LiveProcess<'_>> {
        Ok(LiveProcess {
            verified: self,
            process: self.executable.start(self.benchmark(), placement)?,
            history: Vec::new(),
        })
    }
}

/// A running driver of a verified binary. Its failures are put to CoreCLR before the binary is blamed.
pub(crate) struct LiveProcess<'a> {
    verified: &'a Verified,
    process: Box<dyn Process>,
    /// Every request so far, in order.
    history: Vec<Request>,
}

impl LiveProcess<'_> {
    pub fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        self.history.extend(requests);
        self.process.ask(requests).map_err(|error| self.assign_blame(error))
    }

    /// Makes so many calls on the clock.
    pub fn take_turn(&mut self, calls: u64) -> Result<Turn> {
        let request = self.verified.benchmark().request_to_time(calls);
        self.history.push(request);
        self.process.take_turn(request).map_err(|error| self.assign_blame(error))
    }

    /// Ends it, and makes a sample of `calls` calls that cost this much.
    pub fn end(mut self, calls: u64, timed: Timed) -> Result<Sample> {
        Ok(Sample {
            operations: calls * self.verified.benchmark().operations_per_call(),
            elapsed: timed.elapsed,
            allocated_bytes: Some(timed.allocated_bytes),
            ..self.process.end().map_err(|error| self.assign_blame(error))?
        })
    }

    fn assign_blame(&self, error: anyhow::Error) -> anyhow::Error {
        self.verified.reference.assign_blame(error, &self.history, &self.verified.traits().environment)
    }
}
