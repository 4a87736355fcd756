//! Times one fresh process of a binary that has given a benchmark's right result.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use pgoc_contract::record::TieringRecord;

use crate::benchmark::{Benchmark, Form};
use crate::driver::{Request, Server, Timed};
use crate::expected::Observed;
use crate::journal::Side;
use crate::launcher::{Kind, Launch, Launcher};
use crate::process::Finished;
use crate::reference::Reference;
use crate::schedule::LAYOUTS;
use crate::{Failure, Status, old_driver, plain};

/// A binary that has given a benchmark's right result. Only [`Reference::check`] makes one, and nothing else is timed.
#[derive(Clone, Copy)]
pub(crate) struct Verified<'a> {
    pub reference: &'a Reference<'a>,
    pub launcher: &'a Launcher,
    pub binary: &'a str,
}

/// Where a sample's stack, heap and code lie.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    /// Below [`LAYOUTS`]. It moves the stack down by this many bytes, even where addresses are not randomized, and the
    /// heap on by that share of a cycle of the collector.
    pub padding: u32,
    /// Seeds the order of the methods. Without it they stay as they were linked.
    pub code_order: Option<u64>,
}

impl Placement {
    /// The sides get different orders, as different binaries would, so that a control shows that noise too.
    pub fn in_pair(layout: u32, side: Side) -> Self {
        Self { padding: layout, code_order: Some(2 * u64::from(layout) + side as u64) }
    }

    pub fn wear(self) -> Request {
        Request::Wear { thousandths: self.padding * 1000 / LAYOUTS }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Sample {
    pub operations: u64,
    pub elapsed: Duration,
    pub allocated_bytes: Option<u64>,
    /// Nanoseconds for one operation, in the quickest of the batches that open a long run.
    pub quickest_ns: Option<f64>,
    /// How many bytes its process allocates between two collections.
    pub collection_cycle: Option<u64>,
    /// From the start of the program until the benchmark first returned.
    pub first_result: Option<Duration>,
    pub tiering: Option<TieringRecord>,
    /// How long it took to get.
    pub cost: Duration,
    pub was_suspended: bool,
}

impl Sample {
    pub fn nanoseconds_per_operation(&self) -> f64 {
        self.elapsed.as_nanos() as f64 / self.operations as f64
    }

    pub fn allocation(&self) -> Option<pgolab_stats::Allocation> {
        Some(pgolab_stats::Allocation { bytes: self.allocated_bytes?, operations: self.operations })
    }
}

/// Measures again if we were suspended meanwhile. A machine that stalls every time is taken as it is.
pub(crate) fn without_suspension<T>(measure: impl Fn() -> Result<T>, was_suspended: fn(&T) -> bool) -> Result<T> {
    const MOST_RETAKES: usize = 5;
    let mut measured = measure()?;
    for _ in 0..MOST_RETAKES {
        if was_suspended(&measured) {
            measured = measure()?;
        }
    }
    Ok(measured)
}

impl<'a> Verified<'a> {
    pub(crate) fn new(reference: &'a Reference<'a>, launcher: &'a Launcher, binary: &'a str) -> Self {
        Self { reference, launcher, binary }
    }

    pub fn benchmark(&self) -> &'a Benchmark {
        self.reference.benchmark
    }

    pub fn is_relinkable(&self) -> bool {
        matches!(self.launcher.kind, Kind::Relinkable)
    }

    /// A driver makes `calls` calls to warm up, and as many on the clock. For a plain program, see [`plain::sample`].
    pub fn sample(&self, calls: u64, placement: Placement) -> Result<Sample> {
        let measure = || match self.benchmark().form {
            Form::Whole => plain::sample(self, calls, self.launch(placement)?),
            Form::Case { index, .. } if self.benchmark().has_old_driver => self.sample_old(index, calls, placement),
            Form::Case { .. } => self.sample_case(calls, placement),
        };
        let sample = without_suspension(measure, |sample| sample.was_suspended)?;
        if sample.elapsed.is_zero() && (calls > 1 || !self.benchmark().is_repeatable()) {
            bail!(Failure::new(Status::Crashed, "its clock gave a time of zero or less"));
        }
        Ok(sample)
    }

    fn sample_case(&self, calls: u64, placement: Placement) -> Result<Sample> {
        let mut process = self.start(placement)?;
        let timed = process.ask(&[placement.wear(), Request::Warm { calls }, self.request_to_time(calls)])?;
        process.end(calls, timed)
    }

    fn sample_old(&self, case: usize, calls: u64, placement: Placement) -> Result<Sample> {
        let mut launch = self.launch(placement)?;
        let (finished, timed) =
            old_driver::time(&mut launch.command, case, calls, placement.padding, self.reference.timeout)?;
        Ok(self.sample_of(calls, timed, &finished))
    }

    fn sample_of(&self, calls: u64, timed: Timed, finished: &Finished) -> Sample {
        Sample {
            operations: calls * self.benchmark().operations_per_call(),
            elapsed: timed.elapsed,
            allocated_bytes: Some(timed.allocated_bytes),
            cost: finished.elapsed,
            was_suspended: finished.was_suspended,
            ..Sample::default()
        }
    }

    /// A benchmark with an `[IterationSetup]` gets an iteration for each call.
    pub fn request_to_time(&self, calls: u64) -> Request {
        if self.benchmark().is_repeatable() {
            Request::Time { calls, iterations: 1 }
        } else {
            Request::Time { calls: 1, iterations: calls }
        }
    }

    fn launch(&self, Placement { padding, code_order }: Placement) -> Result<Launch> {
        let mut launch = self.launcher.launch(code_order)?;
        launch.command.env("PGOLAB_PADDING", "x".repeat(padding as usize));
        launch.command.current_dir(&self.benchmark().working_folder);
        Ok(launch)
    }

    /// Requires a class benchmark with today's driver.
    pub fn start(&self, placement: Placement) -> Result<LiveProcess<'a>> {
        let Form::Case { index, .. } = self.benchmark().form else { bail!("a plain program has no driver") };
        let mut launch = self.launch(placement)?;
        let server = Server::start(&mut launch.command, index, self.reference.timeout)?;
        Ok(LiveProcess { verified: *self, server, launch, is_judged: true })
    }

    /// Takes a count of whole processes, and leaves out of it a class benchmark's start-up, set-up and first call.
    pub fn count_per_operation(&self, count: impl Fn(Command, Duration) -> Result<(Finished, u64)>) -> Result<f64> {
        let benchmark = self.benchmark();
        let run = |arguments: Vec<String>| {
            let mut command = self.launcher.command();
            command.args(arguments).current_dir(&benchmark.working_folder);
            count(command, self.reference.timeout)
        };
        let (finished, busy) = run(benchmark.busy_arguments())?;
        let Some(idle_arguments) = benchmark.idle_arguments() else {
            self.reference.compare(&Observed { finished, returned: Vec::new() }, self.launcher)?;
            return Ok(busy as f64);
        };
        let (idle_finished, idle) = run(idle_arguments)?;
        finished.successful().and(idle_finished.successful())?;
        Ok(busy.saturating_sub(idle) as f64 / (benchmark.untimed_calls() * benchmark.operations_per_call()) as f64)
    }
}

/// A running driver of a verified binary. Its failures are put to CoreCLR before the binary is blamed.
pub(crate) struct LiveProcess<'a> {
    verified: Verified<'a>,
    server: Server,
    launch: Launch,
    is_judged: bool,
}

impl LiveProcess<'_> {
    /// For runs whose failure is of no consequence.
    pub fn unjudged(self) -> Self {
        Self { is_judged: false, ..self }
    }

    pub fn id(&self) -> u32 {
        self.server.process_id()
    }

    pub fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        self.server.ask(requests).map_err(|error| self.assign_blame(error))
    }

    /// Ends it, and makes a sample of `calls` calls that cost this much.
    pub fn end(mut self, calls: u64, timed: Timed) -> Result<Sample> {
        let finished = self.server.end().map_err(|error| self.assign_blame(error))?;
        Ok(Sample {
            collection_cycle: self.server.collection_cycle,
            first_result: self.server.first_result,
            tiering: self.launch.tiering()?,
            ..self.verified.sample_of(calls, timed, &finished)
        })
    }

    fn assign_blame(&self, error: anyhow::Error) -> anyhow::Error {
        if !self.is_judged {
            return error;
        }
        self.verified.reference.assign_blame(error, &self.server.history, self.verified.launcher)
    }
}
