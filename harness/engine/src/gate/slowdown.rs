//! A regression that calibration makes on purpose, out of extra calls.

use std::sync::Arc;

use anyhow::Result;
use pgolab_backend::{Executable, Placement, Process, ProgramRun, Sample, Traits, Turn};
use pgolab_corpus::{Benchmark, Observed, Request, Timed};
use pgolab_host::InstructionCounter;

use crate::timing::RARE_CALLS;

/// A kind of slowdown, with the share by which the mean call grows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slowdown {
    /// Every call is slower.
    Even(f64),
    /// One call in [`RARE_CALLS`] bears it all.
    Rare(f64),
}

impl Slowdown {
    /// How many calls' worth of work a process does in `calls` calls, when it has made `earlier` ones.
    fn work(self, earlier: u64, calls: u64) -> f64 {
        let slowed_calls = match self {
            Self::Even(share) => share * calls as f64,
            Self::Rare(share) => share * (((earlier + calls) / RARE_CALLS - earlier / RARE_CALLS) * RARE_CALLS) as f64,
        };
        calls as f64 + slowed_calls
    }
}

/// An executable with a slowdown. Whatever part of that is less than a call goes on the clock.
pub(super) struct Slowed {
    pub inner: Arc<dyn Executable>,
    pub slowdown: Slowdown,
}

impl Executable for Slowed {
    fn traits(&self) -> &Traits {
        self.inner.traits()
    }

    fn observe(&self, benchmark: &Benchmark) -> Result<Observed> {
        self.inner.observe(benchmark)
    }

    fn time_program(&self, benchmark: &Benchmark, calls: u64, placement: Placement) -> Result<ProgramRun> {
        let mut run = self.inner.time_program(benchmark, calls, placement)?;
        run.sample.iter_mut().for_each(|sample| sample.elapsed = sample.elapsed.mul_f64(self.slowdown.work(0, 1)));
        Ok(run)
    }

    fn start(&self, benchmark: &Benchmark, placement: Placement) -> Result<Box<dyn Process>> {
        let (inner, is_repeatable) = (self.inner.start(benchmark, placement)?, benchmark.is_repeatable());
        Ok(Box::new(SlowedProcess { inner, slowdown: self.slowdown, is_repeatable, calls: 0 }))
    }

    fn count_instructions(&self, benchmark: &Benchmark, counter: &InstructionCounter) -> Result<f64> {
        self.inner.count_instructions(benchmark, counter)
    }
}

struct SlowedProcess {
    inner: Box<dyn Process>,
    slowdown: Slowdown,
    is_repeatable: bool,
    /// How many calls it has been asked for.
    calls: u64,
}

impl SlowedProcess {
    /// The request with its extra calls, and the factor by which its time is still short.
    fn slow_down(&mut self, request: Request) -> (Request, f64) {
        match request {
            Request::Time { calls, iterations } => {
                let work = self.slowdown.work(self.calls, calls * iterations);
                self.calls += calls * iterations;
                let made = work.round() as u64;
                let (calls, iterations) = if self.is_repeatable { (made, 1) } else { (1, made) };
                (Request::Time { calls, iterations }, work / made as f64)
            }
            Request::Warm { calls } => {
                self.calls += calls;
                (request, 1.0)
            }
            _ => (request, 1.0),
        }
    }
}

impl Process for SlowedProcess {
    fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        let (requests, factors): (Vec<_>, Vec<_>) = requests.iter().map(|&request| self.slow_down(request)).unzip();
        let timed = self.inner.ask(&requests)?;
        Ok(Timed { elapsed: timed.elapsed.mul_f64(factors.last().copied().unwrap_or(1.0)), ..timed })
    }

    fn take_turn(&mut self, request: Request) -> Result<Turn> {
        let (request, factor) = self.slow_down(request);
        let mut turn = self.inner.take_turn(request)?;
        turn.timed.elapsed = turn.timed.elapsed.mul_f64(factor);
        Ok(turn)
    }

    fn end(&mut self) -> Result<Sample> {
        self.inner.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_slowdown_falls_on_one_call_and_has_the_same_mean() {
        let work = |slowdown: Slowdown| [0, 9_990, 10_000].map(|earlier| slowdown.work(earlier, 10));
        assert_eq!(work(Slowdown::Even(0.5)), [15.0; 3]);
        assert_eq!(work(Slowdown::Rare(0.5)), [10.0, 5010.0, 10.0]);
        assert_eq!(Slowdown::Rare(0.5).work(0, 40_000), Slowdown::Even(0.5).work(0, 40_000));
    }
}
