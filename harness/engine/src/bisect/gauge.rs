//! Compares builds by one metric. The *gap* is the difference between the two cells.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use pgolab_backend::Placement;
use pgolab_host::InstructionCounter;
use pgolab_model::gate::Metric;
use pgolab_model::{Measurement, Side};
use pgolab_stats::Ratio;
use pgolab_stats::gate::{Judgement, Verdict};

use super::answer::Difference;
use super::share::Share;
use crate::gate::{Purpose, SequentialSchedule};
use crate::rebuild::{CheckedBuild, Rebuilt};
use crate::timing::FixedSchedule;

/// The least gap in time that is searched.
const LEAST_TIME_GAP: f64 = 0.02;

/// Counted instructions vary a little from run to run.
const LEAST_INSTRUCTION_GAP: f64 = 0.001;

/// Fixed in advance, since an interval from a test that stops when it likes would be too hopeful.
const CONFIRMING_PAIRS: u32 = 80;

/// Culprits that account for less on fresh samples were named by luck.
const LEAST_CONFIRMED_SHARE: f64 = 0.4;

pub(super) struct Gauge<'a> {
    rebuilt: &'a Rebuilt<'a>,
    metric: Metric,
    counter: Option<&'a InstructionCounter>,
    /// By binary.
    counts: HashMap<String, f64>,
    /// Each timing has a seed of its own, and so layouts of its own.
    seed: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// The side that is slower, larger or wrong.
    pub worse: Side,
    /// For time, by how much, as a fraction.
    slowdown: f64,
}

pub(super) fn other_than(side: Side) -> Side {
    if side == Side::Base { Side::Head } else { Side::Base }
}

impl<'a> Gauge<'a> {
    pub fn new(rebuilt: &'a Rebuilt<'a>, metric: Metric, counter: Option<&'a InstructionCounter>) -> Self {
        let seed = rebuilt.pipeline.plan.experiment.measurement.seed;
        Self { rebuilt, metric, counter, counts: HashMap::new(), seed }
    }

    fn cell(&self, side: Side) -> CheckedBuild {
        self.rebuilt.builds[side as usize].clone()
    }

    /// There is no gap unless it is large enough to search.
    pub fn compare_cells(&mut self) -> Result<(Difference, Option<Gap>)> {
        let [base, head] = [Side::Base, Side::Head].map(|side| self.cell(side));
        let gap = |worse| Gap { worse, slowdown: 0.0 };
        if base.row.binary == head.row.binary {
            return Ok((Difference::SameBinary, None));
        }
        match (self.metric, &base.check, &head.check) {
            (Metric::Time, ..) => self.compare_times(&base, &head),
            (Metric::Result, Ok(_), Ok(_)) => Ok((Difference::Result(None), None)),
            (Metric::Result, Ok(_), Err(it)) => {
                Ok((Difference::Result(Some((Side::Head, it.clone()))), Some(gap(Side::Head))))
            }
            (Metric::Result, Err(it), Ok(_)) => {
                Ok((Difference::Result(Some((Side::Base, it.clone()))), Some(gap(Side::Base))))
            }
            (Metric::Result, Err(_), Err(it)) => bail!("both cells fail, and one must be right: {it}"),
            _ => {
                let [base, head] = [self.count(&base)?, self.count(&head)?];
                let noise = if self.metric == Metric::Instructions { LEAST_INSTRUCTION_GAP * base } else { 0.0 };
                let worse = if head > base { Side::Head } else { Side::Base };
                Ok((Difference::Counts([base, head]), ((head - base).abs() > noise).then(|| gap(worse))))
            }
        }
    }

    fn compare_times(&mut self, base: &CheckedBuild, head: &CheckedBuild) -> Result<(Difference, Option<Gap>)> {
        let (mut judgement, mut ratio) = self.test(base, head, LEAST_TIME_GAP)?;
        let mut worse = Side::Head;
        if judgement.estimate * (1.0 + LEAST_TIME_GAP) <= 1.0 {
            (judgement, ratio) = self.test(head, base, LEAST_TIME_GAP)?;
            (worse, ratio) = (Side::Base, Ratio::ONE.over(ratio));
        }
        let gap = Gap { worse, slowdown: judgement.estimate - 1.0 };
        Ok((Difference::Time(ratio), (judgement.verdict == Verdict::Regressed).then_some(gap)))
    }

    /// Whether a trial of `side` has come `goal` of the way to the other cell, as a fraction.
    pub fn closes(&mut self, gap: Gap, goal: f64, side: Side, trial: &CheckedBuild) -> Result<bool> {
        let (own, other) = (self.cell(side), self.cell(other_than(side)));
        if trial.row.binary == own.row.binary {
            return Ok(false);
        }
        match self.metric {
            Metric::Result => Ok(trial.check.is_ok()),
            Metric::Time if trial.row.binary == other.row.binary => Ok(true),
            Metric::Time => {
                let margin = (1.0 + gap.slowdown).powf(1.0 - goal) - 1.0;
                let [faster, slower] = if side == gap.worse { [&other, trial] } else { [trial, &other] };
                Ok(self.test(faster, slower, margin)?.0.estimate < 1.0 + margin)
            }
            _ => Ok(self.share_of_counts(side, trial)?.estimate >= goal),
        }
    }

    pub fn share_of_counts(&mut self, side: Side, trial: &CheckedBuild) -> Result<Share> {
        let (own, other) = (self.cell(side), self.cell(other_than(side)));
        Ok(Share::of_counts(self.count(&own)?, self.count(trial)?, self.count(&other)?))
    }

    /// Times a trial against both cells afresh. Gives nothing if that does not bear the search out.
    pub fn share_of_time(&mut self, gap: Gap, side: Side, trial: &CheckedBuild) -> Result<Option<Share>> {
        let (slower, faster) = (self.cell(gap.worse), self.cell(other_than(gap.worse)));
        let (upper, lower) = (self.ratio(trial, &slower)?, self.ratio(&faster, trial)?);
        let share = if side == gap.worse { Share::of_times(upper, lower) } else { Share::of_times(lower, upper) };
        Ok(share.filter(|share| share.estimate >= LEAST_CONFIRMED_SHARE))
    }

    fn count(&mut self, trial: &CheckedBuild) -> Result<f64> {
        if let Some(&known) = self.counts.get(&trial.row.binary) {
            return Ok(known);
        }
        let count = match (self.metric, self.counter) {
            (Metric::CodeSize, _) => trial.row.code_bytes as f64,
            (_, Some(counter)) => trial.verified()?.count_instructions(counter)?,
            (_, None) => {
                let binary = trial.verified()?;
                let sample = binary.sample(binary.benchmark().untimed_calls(), Placement::default())?;
                let bytes = sample.allocated_bytes.context("only a [Benchmark] method reports what it allocates")?;
                bytes as f64 / sample.operations as f64
            }
        };
        self.counts.insert(trial.row.binary.clone(), count);
        Ok(count)
    }

    /// The gate's sequential test of whether `head` is slower by the margin.
    fn test(&mut self, base: &CheckedBuild, head: &CheckedBuild, margin: f64) -> Result<(Judgement, Ratio)> {
        let (experiment, seed) = (&self.rebuilt.pipeline.plan.experiment, self.next_seed());
        let mut schedule = SequentialSchedule::new(experiment, Purpose::Time, seed).with_margin(margin);
        let (treatment, ratio) = self.rebuilt.time([base, head], &mut schedule)?;
        Ok((schedule.assess(&[treatment]).benchmarks[0], ratio))
    }

    /// The time of `head` over that of `base`, from a fixed number of pairs.
    fn ratio(&mut self, base: &CheckedBuild, head: &CheckedBuild) -> Result<Ratio> {
        if base.row.binary == head.row.binary {
            return Ok(Ratio::ONE);
        }
        let mut measurement: Measurement = self.rebuilt.pipeline.plan.experiment.measurement.clone();
        (measurement.pairs, measurement.seed) = (Some(CONFIRMING_PAIRS), self.next_seed());
        Ok(self.rebuilt.time([base, head], &mut FixedSchedule::new(&measurement))?.1)
    }

    fn next_seed(&mut self) -> u64 {
        self.seed = self.seed.wrapping_add(1);
        self.seed
    }
}
