//! One benchmark's base and head in a gate, and what has been seen of them.

use std::time::Duration;

use anyhow::Result;
use pgolab_stats::gate::{Kind, Series};
use pgolab_stats::{Allocation, Pair, bytes_per_operation};

use crate::journal::Side;
use crate::long_run::{self, Length, RARE_CALLS, Runner};
use crate::sample::{Placement, Sample, Verified};
use crate::schedule::PlannedPair;
use crate::slowdown::Slowdown;
use crate::{Failure, effort};

/// A head this many times slower than the base shortens the samples, lest it use up the time.
const MUCH_SLOWER: f64 = 4.0;

/// A long run goes on until it has made [`RARE_CALLS`] calls, if the base makes those within this many times its least
/// time.
const REACH: u32 = 20;

/// A base that takes turns less often than this would no longer follow the machine's drift.
const MOST_ROUNDS_PER_TURN: u64 = 6;

#[derive(Clone)]
pub(super) struct Duel<'a> {
    pub sides: [Verified<'a>; 2],
    pub series: Series,
    /// What calibration does to the head.
    pub slowdown: Slowdown,
    /// A side that fails takes no further part.
    pub failure: Option<(usize, Failure)>,
    /// For a sample. 0 if the sides are not to be run.
    pub calls: u64,
    /// Absent if it gets no long pairs.
    pub long_run: Option<Length>,
    /// For the base of its first long pair.
    rounds_per_base_turn: u64,
    short: Tally,
    long: Tally,
}

/// What its pairs of one kind have cost and allocated.
#[derive(Clone, Default)]
struct Tally {
    spent: Duration,
    allocation: [Vec<Allocation>; 2],
}

impl Tally {
    fn add(&mut self, samples: &[Sample; 2]) {
        for (side, sample) in samples.iter().enumerate() {
            self.spent += sample.cost;
            self.allocation[side].extend(sample.allocation());
        }
    }
}

impl<'a> Duel<'a> {
    pub fn new(sides: [Verified<'a>; 2], margin: f64, waived: bool) -> Self {
        let series = Series { margin, waived, ..Series::default() };
        let (short, long) = Default::default();
        Self {
            sides,
            series,
            slowdown: Slowdown::None,
            failure: None,
            calls: 0,
            long_run: None,
            rounds_per_base_turn: 1,
            short,
            long,
        }
    }

    pub fn is_same_code(&self) -> bool {
        self.sides[0].binary == self.sides[1].binary
    }

    /// How long its pairs of this kind have taken.
    pub fn spent(&self, kind: Kind) -> Duration {
        if kind == Kind::Short { self.short.spent } else { self.long.spent }
    }

    pub fn bytes_per_operation(&self) -> [Option<f64>; 2] {
        [0, 1].map(|side| bytes_per_operation(&self.short.allocation[side], &self.long.allocation[side]))
    }

    /// Finds how many calls fill a sample, and so enters it in the race. It also sees one sample's allocation.
    pub fn warm_up(&mut self, sample_time: Duration, long_run_time: Option<Duration>) -> Result<()> {
        let Some((calls, base)) = self.attempt(0, |base| effort::fill_sample(base, sample_time))? else {
            return Ok(());
        };
        let Some(head) = self.attempt(1, |head| head.sample(calls, Placement::default()))? else { return Ok(()) };
        let benchmark = self.sides[0].benchmark();
        let excess =
            if benchmark.is_repeatable() { head.elapsed.div_duration_f64(base.elapsed) / MUCH_SLOWER } else { 1.0 };
        self.calls = (calls as f64 / excess.max(1.0)).ceil() as u64;

        let time_for_rare_calls = base.elapsed.mul_f64(RARE_CALLS as f64 / calls as f64);
        self.long_run = long_run_time.filter(|_| !benchmark.is_plain_program()).map(|least| {
            let is_in_reach = benchmark.is_repeatable() && time_for_rare_calls <= least * REACH;
            Length { least, calls: RARE_CALLS, most: least * if is_in_reach { 3 * REACH } else { 4 } }
        });
        if let Some(Length { least, most, .. }) = self.long_run.filter(|_| benchmark.is_repeatable()) {
            let spare = time_for_rare_calls.min(most).div_duration_f64(least);
            self.rounds_per_base_turn = (spare as u64).clamp(1, MOST_ROUNDS_PER_TURN);
        }
        self.short.add(&[base, head]);
        self.short.spent = Duration::ZERO;
        Ok(())
    }

    fn attempt<T>(&mut self, side: usize, run: impl FnOnce(&Verified<'a>) -> Result<T>) -> Result<Option<T>> {
        let outcome = Failure::contain(run(&self.sides[side]))?;
        Ok(outcome.map_err(|failure| self.fail(side, failure)).ok())
    }

    fn fail(&mut self, side: usize, failure: Failure) {
        self.failure = Some((side, failure));
        self.series = Series { waived: true, ..Series::default() };
        (self.calls, self.long_run) = (0, None);
    }

    pub fn run_pair(&mut self, kind: Kind, planned: PlannedPair) -> Result<()> {
        // A rare cost that only the base has is no regression. So at first only the head makes all its calls.
        if kind == Kind::Long && self.series.pairs.long.is_empty() && self.rounds_per_base_turn > 1 {
            let Some(samples) = self.measure(kind, planned, self.rounds_per_base_turn)? else { return Ok(()) };
            if !self.seem_to_differ(&samples) {
                self.record(kind, samples);
                return Ok(());
            }
            self.long.spent += samples[0].cost + samples[1].cost;
        }
        if let Some(samples) = self.measure(kind, planned, 1)? {
            self.record(kind, samples);
        }
        Ok(())
    }

    /// Gives the base's sample and the head's, unless a side fails.
    fn measure(&mut self, kind: Kind, planned: PlannedPair, rounds_per_base_turn: u64) -> Result<Option<[Sample; 2]>> {
        let order = if planned.head_first { [1, 0] } else { [0, 1] };
        let mut runners = order.map(|side| self.runner(side, planned.layout));
        runners[order[0]].rounds_per_turn = rounds_per_base_turn;
        let samples = match (kind, self.long_run) {
            _ if self.failure.is_some() => return Ok(None),
            (Kind::Long, None) => return Ok(None),
            (Kind::Long, Some(length)) => long_run::pair(runners, self.calls, length)?,
            (Kind::Short, _) => short_pair(runners, self.calls)?,
        };
        let samples = samples.map_err(|(position, failure)| self.fail(order[position], failure)).ok();
        Ok(samples.map(|samples| order.map(|position| samples[position].clone())))
    }

    fn seem_to_differ(&self, samples: &[Sample; 2]) -> bool {
        // Each is set against its own quickest batch, which had the same layout.
        let [base_time, head_time] =
            samples.each_ref().map(|sample| sample.nanoseconds_per_operation() / sample.quickest_ns.unwrap_or(1.0));
        let [base_bytes, head_bytes] =
            [0, 1].map(|side| bytes_per_operation(&self.short.allocation[side], samples[side].allocation().as_slice()));
        (head_time / base_time).max(base_time / head_time) >= 1.0 + self.series.margin || head_bytes > base_bytes
    }

    fn runner(&self, side: usize, layout: u32) -> Runner<'a> {
        let mut placement = Placement::in_pair(layout, [Side::Base, Side::Head][side]);
        // If one side is from a pgoc that cannot relink, both keep the order that they were built in.
        placement.code_order.take_if(|_| self.sides[0].is_relinkable() != self.sides[1].is_relinkable());
        Runner { slowdown: [Slowdown::None, self.slowdown][side], ..Runner::new(self.sides[side], placement) }
    }

    fn record(&mut self, kind: Kind, samples: [Sample; 2]) {
        if let [Some(base), Some(head)] = samples.each_ref().map(|sample| sample.quickest_ns) {
            self.series.pairs.quickest.push(Pair { base, head });
        }
        let (tally, pairs) = match kind {
            Kind::Short => (&mut self.short, &mut self.series.pairs.short),
            Kind::Long => (&mut self.long, &mut self.series.pairs.long),
        };
        tally.add(&samples);
        let [base, head] = samples.map(|sample| sample.nanoseconds_per_operation());
        pairs.push(Pair { base, head });
    }
}

fn short_pair(runners: [Runner<'_>; 2], calls: u64) -> Result<Result<[Sample; 2], (usize, Failure)>> {
    let mut samples: [Sample; 2] = Default::default();
    for (position, runner) in runners.into_iter().enumerate() {
        match Failure::contain(slowed_sample(runner, calls))? {
            Ok(sample) => samples[position] = sample,
            Err(failure) => return Ok(Err((position, failure))),
        }
    }
    Ok(Ok(samples))
}

/// A slowdown is made of extra calls. Whatever part of it is less than a call goes on the clock.
fn slowed_sample(Runner { binary, placement, slowdown, .. }: Runner<'_>, calls: u64) -> Result<Sample> {
    let work = slowdown.work(calls, calls);
    let calls_made = if binary.benchmark().is_repeatable() { work.round() as u64 } else { calls };
    let sample = binary.sample(calls_made, placement)?;
    Ok(Sample { elapsed: sample.elapsed.mul_f64(work / calls as f64), ..sample })
}
