//! Long runs, which price the mean call. A short sample prices the typical one, and misses a cost that comes only once
//! in many calls, such as a collection or a resize.
//!
//! In a *long pair* both sides stay alive and take *turns* of a few milliseconds, so that the machine's drift cancels.
//! Each side's time is the sum of its turns, with nothing discarded.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use crate::Failure;
use crate::driver::{Request, Timed};
use crate::sample::{LiveProcess, Placement, Sample, Verified, without_suspension};
use crate::scheduler::SchedulerTimes;
use crate::slowdown::Slowdown;

/// A cost that comes once in this many calls is within the reach of a gate's long runs, and of a sweep's survey.
pub(crate) const RARE_CALLS: u64 = 10_000;

/// Long enough that refilling the processor's caches after the other side's turn costs little.
const TURN: Duration = Duration::from_millis(5);

/// A long run opens with this many turns of a short sample's size. The quickest shows its pace without rare costs.
const OPENING_TURNS: u64 = 8;

/// When a long run ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Length {
    /// Each side runs for at least this long, and makes at least this many calls.
    pub least: Duration,
    pub calls: u64,
    /// Both stop, all the same, once either has run for this long.
    pub most: Duration,
}

/// One side of a long pair.
#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    pub binary: Verified<'a>,
    pub placement: Placement,
    pub slowdown: Slowdown,
    /// It takes a turn in one of this many rounds, and so makes that share of the calls.
    pub rounds_per_turn: u64,
}

impl<'a> Runner<'a> {
    pub fn new(binary: Verified<'a>, placement: Placement) -> Self {
        Self { binary, placement, slowdown: Slowdown::None, rounds_per_turn: 1 }
    }
}

/// What each side did, or which side failed and how.
pub(crate) type LongPair = Result<[Sample; 2], (usize, Failure)>;

/// The first side takes the first turn. `warm_up` is a number of calls, as in a short sample.
pub(crate) fn pair(sides: [Runner<'_>; 2], warm_up: u64, length: Length) -> Result<LongPair> {
    let was_suspended = |pair: &LongPair| pair.iter().flatten().any(|sample| sample.was_suspended);
    let measure = || {
        let mut at_fault = 0;
        let outcome = if sides.iter().any(|side| side.binary.benchmark().has_old_driver) {
            one_after_the_other(sides, warm_up, length, &mut at_fault)
        } else {
            by_turns(sides, warm_up, length, &mut at_fault).map(|runs| runs.map(|(sample, _)| sample))
        };
        Ok(Failure::contain(outcome)?.map_err(|failure| (at_fault, failure)))
    };
    without_suspension(measure, was_suspended)
}

/// Runs one binary for this long. If rare costs are a noticeable part of its time, gives how many calls it made.
pub(crate) fn survey(binary: Verified<'_>, warm_up: u64, length: Length) -> Result<Option<u64>> {
    let runner = Runner::new(binary, Placement::default());
    let measure = || by_turns([runner], warm_up, length, &mut 0);
    let [(sample, turns)] = without_suspension(measure, |[(sample, _)]| sample.was_suspended)?;
    Ok(pgolab_stats::has_rare_costs(&turns).then_some(sample.operations / binary.benchmark().operations_per_call()))
}

/// Also gives the seconds of each turn after the opening ones. `current` follows the side that is running, and so names one that fails.
fn by_turns<const SIDES: usize>(
    runners: [Runner<'_>; SIDES],
    warm_up: u64,
    length: Length,
    current: &mut usize,
) -> Result<[(Sample, Vec<f64>); SIDES]> {
    let (mut runs, mut warm_up_time) = (Vec::new(), Duration::MAX);
    for (side, runner) in runners.into_iter().enumerate() {
        *current = side;
        let (run, time) = Run::start(runner, warm_up)?;
        warm_up_time = warm_up_time.min(time);
        runs.push(run);
    }
    let turn = TURN.min(length.least / 4);
    let calls_per_turn = (warm_up as f64 * turn.div_duration_f64(warm_up_time)).ceil().max(1.0) as u64;

    let is_over = |runs: &[Run<'_>]| {
        runs.iter().all(|run| run.waited >= length.least && run.calls * run.runner.rounds_per_turn >= length.calls)
            || runs.iter().any(|run| run.waited >= length.most)
    };
    let mut round = 0;
    while !is_over(&runs) {
        for (side, run) in runs.iter_mut().enumerate() {
            *current = side;
            if round < OPENING_TURNS {
                run.take_opening_turn(warm_up)?;
            } else if round % run.runner.rounds_per_turn == 0 {
                run.take_usual_turn(calls_per_turn)?;
            }
        }
        round += 1;
    }
    let mut ended = Vec::new();
    for (side, run) in runs.into_iter().enumerate() {
        *current = side;
        let sample = run.process.end(run.calls, run.total)?;
        let operations = warm_up * run.runner.binary.benchmark().operations_per_call();
        let quickest_ns = Some(run.quickest.as_nanos() as f64 / operations as f64);
        // The sides lived at the same time.
        ended.push((Sample { cost: sample.cost / SIDES as u32, quickest_ns, ..sample }, run.turns));
    }
    Ok(ended.into_iter().collect_array().expect("each side has ended"))
}

/// The driver in a baseline of format 1 cannot take turns, so each side makes all its calls in one sample.
fn one_after_the_other(
    sides: [Runner<'_>; 2],
    warm_up: u64,
    length: Length,
    current: &mut usize,
) -> Result<[Sample; 2]> {
    let mut sample = |side: usize, calls| {
        *current = side;
        sides[side].binary.sample(calls, sides[side].placement)
    };
    let call_time = sample(0, warm_up)?.elapsed.as_secs_f64() / warm_up as f64;
    let calls_within = |time: Duration| (time.as_secs_f64() / call_time).ceil() as u64;
    // Its warm-up is as long again.
    let calls = calls_within(length.least).max(length.calls).min(calls_within(length.most / 4));
    let calls = if sides[0].binary.benchmark().is_repeatable() { calls } else { 1 };
    Ok([sample(0, calls)?, sample(1, calls)?])
}

/// One side's process, and its turns so far.
struct Run<'a> {
    runner: Runner<'a>,
    process: LiveProcess<'a>,
    calls: u64,
    total: Timed,
    /// Of its opening turns.
    quickest: Duration,
    /// The later ones, in seconds.
    turns: Vec<f64>,
    /// How long we have waited for its turns, which includes any `[IterationSetup]`.
    waited: Duration,
}

impl<'a> Run<'a> {
    /// Also gives how long `warm_up` calls take once it is warm.
    fn start(runner: Runner<'a>, warm_up: u64) -> Result<(Self, Duration)> {
        let mut process = runner.binary.start(runner.placement)?;
        let again = runner.binary.request_to_time(warm_up);
        process.ask(&[runner.placement.wear(), Request::Warm { calls: 1 }, again])?;
        let start = Instant::now();
        let timed = process.ask(&[again])?;
        let time = if runner.binary.benchmark().is_repeatable() { timed.elapsed } else { start.elapsed() };
        let (total, turns, waited) = Default::default();
        // These calls are the ones that a short sample would have timed.
        let quickest = timed.elapsed.mul_f64(runner.slowdown.work(warm_up, warm_up) / warm_up as f64);
        Ok((Self { runner, process, calls: 0, total, quickest, turns, waited }, time.max(Duration::from_nanos(1))))
    }

    fn take_opening_turn(&mut self, calls: u64) -> Result<()> {
        self.quickest = self.take_turn(calls)?.min(self.quickest);
        Ok(())
    }

    fn take_usual_turn(&mut self, calls: u64) -> Result<()> {
        let elapsed = self.take_turn(calls)?;
        self.turns.push(elapsed.as_secs_f64());
        Ok(())
    }

    fn take_turn(&mut self, calls: u64) -> Result<Duration> {
        let work = self.runner.slowdown.work(self.calls, calls);
        let calls_made = work.round() as u64;

        let (before, start) = (SchedulerTimes::of(self.process.id()), Instant::now());
        let timed = self.process.ask(&[self.runner.binary.request_to_time(calls_made)])?;
        self.waited += start.elapsed();
        let elapsed = SchedulerTimes::of(self.process.id()).since(before).without_other_processes(timed.elapsed);
        let elapsed = elapsed.mul_f64(work / calls_made as f64);

        self.calls += calls;
        self.total.elapsed += elapsed;
        self.total.allocated_bytes += timed.allocated_bytes;
        Ok(elapsed)
    }
}
