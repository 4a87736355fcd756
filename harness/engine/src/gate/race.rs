//! Times benchmarks in pairs, look by look, until the statistics have nothing more to ask or time runs out.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_stats::Pair;
use pgolab_stats::gate::{Assessment, LOOKS, Series, assess};

use crate::benchmark::{Placement, Verified};
use crate::journal::Side;
use crate::schedule::{self, PlannedPair};
use crate::timing::{self, Pinned};
use crate::{Failure, Progress};

/// A head this many times slower than the base shortens the samples, lest it use up the time.
const MUCH_SLOWER: f64 = 4.0;

/// One benchmark's base and head, and what has been seen of them.
#[derive(Clone)]
pub(super) struct Duel<'a> {
    pub sides: [Verified<'a>; 2],
    pub series: Series,
    /// A factor on the head's work, by which calibration makes a regression.
    pub slowdown: f64,
    /// Each side's bytes for one operation, in each sample.
    pub allocation: [Vec<f64>; 2],
    /// A side that fails takes no further part.
    pub failure: Option<(usize, Failure)>,
    /// For a sample. 0 if the sides are not to be run.
    calls: u64,
    spent: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct Race {
    pub mean_margin: f64,
    pub time_limit: Duration,
    pub seed: u64,
}

impl<'a> Duel<'a> {
    pub fn new(sides: [Verified<'a>; 2], margin: f64, waived: bool) -> Self {
        let series = Series { pairs: Vec::new(), margin, waived };
        Self {
            sides,
            series,
            slowdown: 1.0,
            allocation: Default::default(),
            failure: None,
            calls: 0,
            spent: Duration::ZERO,
        }
    }

    pub fn is_same_code(&self) -> bool {
        self.sides[0].binary == self.sides[1].binary
    }

    /// Finds how many calls fill a sample, and so enters it in the race. It also sees one sample's allocation.
    pub fn warm_up(&mut self, sample_time: Duration) -> Result<()> {
        let Some((calls, base)) = self.attempt(0, |base| timing::fill_sample(base, sample_time))? else {
            return Ok(());
        };
        let Some(head) = self.attempt(1, |head| head.sample(calls, Placement::default()))? else { return Ok(()) };
        let excess = head.elapsed.div_duration_f64(base.elapsed) / MUCH_SLOWER;
        self.calls = (calls as f64 / excess.max(1.0)).ceil() as u64;
        for (side, sample) in [base, head].iter().enumerate() {
            self.allocation[side].extend(sample.bytes_per_operation());
        }
        Ok(())
    }

    fn attempt<T>(&mut self, side: usize, run: impl FnOnce(&Verified<'a>) -> Result<T>) -> Result<Option<T>> {
        let outcome = Failure::contain(run(&self.sides[side]))?;
        Ok(outcome
            .map_err(|failure| {
                self.failure = Some((side, failure));
                self.series = Series { waived: true, ..Series::default() };
                self.calls = 0;
            })
            .ok())
    }

    fn run_pair(&mut self, PlannedPair { head_first, layout, .. }: PlannedPair) -> Result<()> {
        let (start, mut times) = (Instant::now(), [0.0; 2]);
        for side in if head_first { [1, 0] } else { [0, 1] } {
            // A slowdown is made of extra calls. Whatever part of it is less than a call goes on the clock.
            let factor = [1.0, self.slowdown][side];
            let is_repeatable = self.sides[side].benchmark().is_repeatable();
            let calls = if is_repeatable { (self.calls as f64 * factor).round() as u64 } else { 1 };
            let mut placement = Placement::in_pair(layout, [Side::Base, Side::Head][side]);
            // If one side is from a pgoc that cannot relink, both keep the order that they were built in.
            placement.code_order.take_if(|_| self.sides[0].is_relinkable() != self.sides[1].is_relinkable());
            let Some(sample) = self.attempt(side, |binary| binary.sample(calls, placement))? else { return Ok(()) };
            times[side] = factor * sample.nanoseconds_per_operation();
            self.allocation[side].extend(sample.bytes_per_operation());
        }
        self.series.pairs.push(Pair { base: times[0], head: times[1] });
        self.spent += start.elapsed();
        Ok(())
    }
}

impl Race {
    /// A duel that has not been warmed up counts as unchanged.
    pub fn run(&self, duels: &mut [Duel<'_>], progress: &dyn Progress) -> Result<Assessment> {
        let _pinned = Pinned::to_current_core().context("cannot pin the timing to one core")?;
        let start = Instant::now();
        let mut looks = duels.iter().positions(|duel| duel.calls > 0).map(|index| (index, LOOKS[0])).collect_vec();
        let mut seed = self.seed;
        loop {
            let counts =
                looks.iter().map(|&(index, look)| (look - duels[index].series.pairs.len()) as u32).collect_vec();
            let plan = schedule::plan(&counts, seed);
            progress.begin("Timing", plan.len());
            for planned in plan {
                let duel = &mut duels[looks[planned.treatment].0];
                if duel.failure.is_none() {
                    duel.run_pair(planned)?;
                }
                progress.step();
            }

            let assessment = assess(&duels.iter().map(|duel| duel.series.clone()).collect_vec(), self.mean_margin);
            looks = affordable(&assessment.next_looks, duels, self.time_limit.saturating_sub(start.elapsed()));
            if looks.is_empty() {
                return Ok(assessment);
            }
            seed = seed.wrapping_add(1 << 32);
        }
    }
}

/// Cheapest first. The second look is taken whatever it costs, since no earlier one can show a regression.
fn affordable(looks: &[(usize, usize)], duels: &[Duel<'_>], time_left: Duration) -> Vec<(usize, usize)> {
    let cost = |&(index, look): &(usize, usize)| {
        let Duel { spent, series, .. } = &duels[index];
        spent.mul_f64(look as f64 / series.pairs.len() as f64 - 1.0)
    };
    let mut total = Duration::ZERO;
    let fits = |look: &(usize, usize)| {
        total += cost(look);
        look.1 <= LOOKS[1] || total <= time_left
    };
    looks.iter().copied().sorted_by_key(cost).filter(fits).collect()
}
