//! Long runs, which price the mean call. A short sample prices the typical one, and misses a cost that comes only once
//! in many calls, such as a collection or a resize.
//!
//! In a *long pair* both sides stay alive and take *turns* of a few milliseconds, so that the machine's drift cancels.
//! Each side's time is the sum of its turns, with nothing discarded.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use pgolab_backend::{Placement, Sample};
use pgolab_corpus::{Request, Timed};
use pgolab_model::{Failure, Side};

use super::short_pair::{self, PairOutcome, Runner};
use super::verified::{LiveProcess, Verified, without_suspension};

/// A cost that comes once in this many calls is within the reach of a gate's long runs, and of a sweep's survey.
pub(crate) const RARE_CALLS: u64 = 10_000;

/// Long enough that refilling the processor's caches after the other side's turn costs little.
const TURN: Duration = Duration::from_millis(5);

/// A long run opens with this many turns of a short sample's size. The quickest shows its pace without rare costs.
const OPENING_TURNS: u64 = 8;

/// When a long run ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Length {
    /// Each side runs for at least this long, and makes at least this many calls.
    pub least: Duration,
    pub calls: u64,
    /// Both stop, all the same, once either has run for this long.
    pub most: Duration,
    /// The base takes a turn in one of this many rounds, and so makes that share of the calls.
    pub rounds_per_base_turn: u64,
}

/// Runs a long pair, in which the first runner takes the first turn. `warm_up` is the calls of a short sample.
pub(super) fn pair(runners: [Runner<'_>; 2], warm_up: u64, length: Length) -> Result<PairOutcome> {
    if !short_pair::can_take_turns(runners) {
        return one_after_the_other(runners, warm_up, length);
    }
    short_pair::with_both_alive(|current| Ok(by_turns(runners, warm_up, length, current)?.map(|(sample, _)| sample)))
}

/// Runs one binary for this long. If rare costs are a noticeable part of its time, gives how many calls it made.
pub(super) fn survey(binary: &Verified, warm_up: u64, length: Length) -> Result<Option<u64>> {
    let runner = Runner { side: Side::Base, binary, placement: Placement::default() };
    let measure = || by_turns([runner], warm_up, length, &mut Side::Base);
    let [(sample, turns)] = without_suspension(measure, |[(sample, _)]| sample.was_suspended)?;
    Ok(pgolab_stats::has_rare_costs(&turns).then_some(sample.operations / binary.benchmark().operations_per_call()))
}

/// Gives each side's sample, with the seconds of each turn after the opening ones. `current` follows the side that is
/// running, and so names one that fails.
fn by_turns<const SIDES: usize>(
    runners: [Runner<'_>; SIDES],
    warm_up: u64,
    length: Length,
    current: &mut Side,
) -> Result<[(Sample, Vec<f64>); SIDES]> {
    let (mut runs, mut warm_up_time) = (Vec::new(), Duration::MAX);
    for runner in runners {
        *current = runner.side;
        let (run, time) = Run::start(runner, warm_up)?;
        warm_up_time = warm_up_time.min(time);
        runs.push(run);
    }
    let turn = TURN.min(length.least / 4);
    let calls_per_turn = (warm_up as f64 * turn.div_duration_f64(warm_up_time)).ceil().max(1.0) as u64;

    let rounds_per_turn = |run: &Run<'_>| if run.runner.side == Side::Base { length.rounds_per_base_turn } else { 1 };
    let is_over = |runs: &[Run<'_>]| {
        runs.iter().all(|run| run.waited >= length.least && run.calls * rounds_per_turn(run) >= length.calls)
            || runs.iter().any(|run| run.waited >= length.most)
    };
    let mut round = 0;
    while !is_over(&runs) {
        for run in &mut runs {
            *current = run.runner.side;
            if round < OPENING_TURNS {
                run.quickest = run.take_turn(warm_up)?.min(run.quickest);
            } else if round % rounds_per_turn(run) == 0 {
                let elapsed = run.take_turn(calls_per_turn)?;
                run.turns.push(elapsed.as_secs_f64());
            }
        }
        round += 1;
    }
    let mut ended = Vec::new();
    for run in runs {
        *current = run.runner.side;
        let sample = run.process.end(run.calls, run.total)?;
        let operations = warm_up * run.runner.binary.benchmark().operations_per_call();
        let quickest_ns = Some(run.quickest.as_nanos() as f64 / operations as f64);
        // The sides lived at the same time.
        ended.push((Sample { cost: sample.cost / SIDES as u32, quickest_ns, ..sample }, run.turns));
    }
    Ok(ended.into_iter().collect_array().expect("each side has ended"))
}

/// Has each side make all its calls in one sample, for a driver that cannot take turns.
fn one_after_the_other(runners: [Runner<'_>; 2], warm_up: u64, length: Length) -> Result<PairOutcome> {
    let Runner { side, binary, placement } = runners[0];
    let call_time = match Failure::contain(binary.sample(warm_up, placement))? {
        Ok(sample) => sample.elapsed.as_secs_f64() / warm_up as f64,
        Err(failure) => return Ok(Err((side, failure))),
    };
    let calls_within = |time: Duration| (time.as_secs_f64() / call_time).ceil() as u64;
    // Its warm-up is as long again.
    let calls = calls_within(length.least).max(length.calls).min(calls_within(length.most / 4));
    short_pair::run(runners, if binary.benchmark().is_repeatable() { calls } else { 1 })
}

/// One side's process, and its turns so far.
struct Run<'a> {
    runner: Runner<'a>,
    process: LiveProcess<'a>,
    calls: u64,
    total: Timed,
    /// The time of the quickest of its opening turns.
    quickest: Duration,
    /// The seconds of each later turn.
    turns: Vec<f64>,
    /// How long we have waited for its turns, which includes any `[IterationSetup]`.
    waited: Duration,
}

impl<'a> Run<'a> {
    /// Starts the process, and also gives how long `warm_up` calls take once it is warm.
    fn start(runner: Runner<'a>, warm_up: u64) -> Result<(Self, Duration)> {
        let (benchmark, mut process) = (runner.binary.benchmark(), runner.binary.start(runner.placement)?);
        process.ask(&[runner.placement.wear(), Request::Warm { calls: 1 }, benchmark.request_to_time(warm_up)])?;
        // These calls are the ones that a short sample would have timed.
        let turn = process.take_turn(warm_up)?;
        let time = if benchmark.is_repeatable() { turn.timed.elapsed } else { turn.waited };
        let (total, turns, waited) = Default::default();
        let run = Self { runner, process, calls: 0, total, quickest: turn.timed.elapsed, turns, waited };
        Ok((run, time.max(Duration::from_nanos(1))))
    }

    fn take_turn(&mut self, calls: u64) -> Result<Duration> {
        let turn = self.process.take_turn(calls)?;
        self.waited += turn.waited;
        self.calls += calls;
        self.total.elapsed += turn.timed.elapsed;
        self.total.allocated_bytes += turn.timed.allocated_bytes;
        Ok(turn.timed.elapsed)
    }
}
