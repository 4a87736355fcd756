//! A build that is ready to run, and what a run of it gives.

use std::time::Duration;

use anyhow::{Result, bail};
use pgoc_contract::record::TieringRecord;
use pgolab_corpus::{Benchmark, Environment, Observed, Request, Timed};
use pgolab_host::InstructionCounter;
use pgolab_model::{Attempt, Side, Stack};

/// The number of layouts. As bytes of stack they span a page. They also divide a cycle of the collector among them.
pub const LAYOUTS: u32 = 4096;

/// One build of a program, which starts a new process for each run.
pub trait Executable: Send + Sync {
    fn traits(&self) -> &Traits;

    /// Runs a benchmark for its result.
    fn observe(&self, benchmark: &Benchmark) -> Result<Observed>;

    /// Times a plain program. With [`Traits::repeats_main`], `Main` is called `calls` times and the last call is timed.
    fn time_program(&self, benchmark: &Benchmark, calls: u64, placement: Placement) -> Result<ProgramRun>;

    /// Starts the driver of a class benchmark.
    fn start(&self, benchmark: &Benchmark, placement: Placement) -> Result<Box<dyn Process>>;

    /// Counts the instructions of one operation. For a class benchmark that leaves out start-up, set-up and the first call.
    fn count_instructions(&self, benchmark: &Benchmark, counter: &InstructionCounter) -> Result<f64>;

    /// Samples the stack of one process. A driver is asked for `calls` calls again and again, until `time` has passed. A
    /// plain program runs to its end.
    fn sample_stacks(&self, _benchmark: &Benchmark, _calls: u64, _time: Duration) -> Result<Vec<Stack>> {
        bail!("this back end's stacks cannot be sampled")
    }
}

/// What must be allowed for in timing an executable.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// Whether it compiles or interprets as it runs, so that a process is slow to start and its first calls cost more.
    pub compiles_as_it_runs: bool,
    pub repeats_main: bool,
    /// Whether each process of its driver answers only one request for a time.
    pub times_once: bool,
    pub environment: Environment,
}

/// A running driver that has set up one benchmark.
pub trait Process {
    /// Sends the requests together, and gives the last time among their answers.
    fn ask(&mut self, requests: &[Request]) -> Result<Timed>;

    /// As [`Self::ask`], without the time for which other processes held it up.
    fn take_turn(&mut self, request: Request) -> Result<Turn> {
        self.ask(&[request]).map(|timed| Turn { timed, waited: timed.elapsed })
    }

    /// Ends it. The sample has all that is known of the process, and lacks its calls.
    fn end(&mut self) -> Result<Sample>;
}

pub struct Turn {
    pub timed: Timed,
    /// How long the answer took to come, which includes any `[IterationSetup]`.
    pub waited: Duration,
}

/// A timed run of a plain program. Its sample counts only if its result is right.
pub struct ProgramRun {
    pub observed: Observed,
    pub calls_of_main: u64,
    pub sample: Attempt<Sample>,
}

/// Where a sample's stack, heap and code lie.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    /// Below [`LAYOUTS`]. It moves the stack down by this many bytes, even where addresses are not randomized, and the
    /// heap on by that share of a cycle of the collector.
    pub padding: u32,
    /// Seeds the order of the methods. Without it they stay as they were linked.
    pub code_order: Option<u64>,
}

impl Placement {
    /// The placement of one side. The sides get different orders, as different binaries would, so that a control shows
    /// that noise too.
    pub fn in_pair(layout: u32, side: Side) -> Self {
        Self { padding: layout, code_order: Some(2 * u64::from(layout) + side as u64) }
    }

    pub fn wear(self) -> Request {
        Request::Wear { thousandths: self.padding * 1000 / LAYOUTS }
    }
}

/// What one timed process did.
#[derive(Clone, Default)]
pub struct Sample {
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
