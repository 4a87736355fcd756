//! The schedule of a gate. It times benchmarks look by look, until the statistics have nothing more to ask or time
//! runs out.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use pgolab_backend::Placement;
use pgolab_model::gate::Metric;
use pgolab_model::{EffortRow, Experiment, Failure, SampleRow, Side};
use pgolab_stats::gate::{Assessment, Kind, LONG_LOOKS, Look, SHORT_LOOKS, Series, assess};
use pgolab_stats::{Allocation, bytes_per_operation, median};

use crate::timing::schedule::{PlannedPair, Schedule, Wanted, interleave, seed_of_round};
use crate::timing::{Length, RARE_CALLS, Treatment, effort, first_calls};

/// The default of `long_run_ms` in a gate.
const LONG_RUN: Duration = Duration::from_millis(500);

/// A head this many times slower than the base shortens the samples, lest it use up the time.
const MUCH_SLOWER: f64 = 4.0;

/// A long run goes on until it has made [`RARE_CALLS`] calls, if the base makes those within this many times its least
/// time.
const REACH: u32 = 20;

/// A base that takes turns less often than this would no longer follow the machine's drift.
const MOST_ROUNDS_PER_TURN: u64 = 6;

/// The short pairs that are enough to see what a typical call allocates.
const PAIRS_FOR_ALLOCATION: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Allocation,
    Time,
    /// Time, even where both sides are the same binary.
    Calibration,
}

pub(crate) struct SequentialSchedule<'a> {
    experiment: &'a Experiment,
    purpose: Purpose,
    seed: u64,
    /// Takes the place of the margins of the experiment.
    margin: Option<f64>,
    rounds: u64,
    /// The time spent by which the looks after the first must end.
    deadline: Option<Duration>,
    /// The treatments that have had a long pair in which the base made fewer calls than the head.
    shortened: HashSet<usize>,
}

impl<'a> SequentialSchedule<'a> {
    pub fn new(experiment: &'a Experiment, purpose: Purpose, seed: u64) -> Self {
        Self { experiment, purpose, seed, margin: None, rounds: 0, deadline: None, shortened: HashSet::new() }
    }

    pub fn with_margin(self, margin: f64) -> Self {
        Self { margin: Some(margin), ..self }
    }

    /// The verdicts so far. A treatment with no pairs counts as unchanged, and one that failed does not count.
    pub fn assess(&self, treatments: &[Treatment]) -> Assessment {
        let series = |treatment: &Treatment| match treatment.failure {
            Some(_) => Series { waived: true, ..Series::default() },
            None => Series {
                pairs: treatment.pairs.clone(),
                margin: self.margin(treatment),
                waived: self.experiment.gate.waiver(Metric::Time, &names(treatment)).is_some(),
            },
        };
        assess(&treatments.iter().map(series).collect_vec(), self.experiment.gate.mean_margin())
    }

    fn margin(&self, treatment: &Treatment) -> f64 {
        self.margin.unwrap_or_else(|| self.experiment.gate.margin(Metric::Time, &names(treatment)))
    }

    /// The least time of a benchmark's long runs, if it has any.
    pub fn long_run_time(&self, treatment: &Treatment) -> Option<Duration> {
        self.experiment.measurement.long_run_time(LONG_RUN).filter(|_| !treatment.head.benchmark().is_plain_program())
    }

    /// The pairs that bring each treatment to its first look, or to the end of one that an earlier run began.
    fn looks_to_complete(&self, treatments: &[Treatment], kind: Kind) -> Vec<Look> {
        let looks: &[usize] = match (kind, self.purpose) {
            (Kind::Short, Purpose::Allocation) => &[PAIRS_FOR_ALLOCATION],
            (Kind::Short, _) => &SHORT_LOOKS,
            (Kind::Long, _) => &LONG_LOOKS,
        };
        let look = |(series, treatment): (usize, &Treatment)| {
            let &pairs = looks.iter().find(|&&look| look >= treatment.count(kind))?;
            let is_run = treatment.is_being_timed() && (kind == Kind::Short || self.long_run_time(treatment).is_some());
            (is_run && pairs > treatment.count(kind)).then_some(Look { series, kind, pairs, is_essential: true })
        };
        treatments.iter().enumerate().filter_map(look).collect()
    }

    /// The looks that the statistics ask for and time allows, cheapest first. An essential one is taken whatever it costs.
    fn further_looks(&mut self, treatments: &[Treatment]) -> Vec<Look> {
        let spent = time_spent(treatments);
        let deadline = *self.deadline.get_or_insert(spent + self.experiment.gate.time_limit(treatments.len()));
        let cost = |&Look { series, kind, pairs, .. }: &Look| {
            treatments[series].spent(kind).mul_f64(pairs as f64 / treatments[series].count(kind) as f64 - 1.0)
        };
        let mut total = spent;
        let fits = |look: &Look| {
            total += cost(look);
            look.is_essential || total <= deadline
        };
        self.assess(treatments).next_looks.into_iter().sorted_by_key(cost).filter(fits).collect()
    }

    /// The length of a treatment's next long pair, from the pace of its short ones.
    fn long_run_length(&self, index: usize, treatment: &Treatment) -> Option<Length> {
        let (least, benchmark) = (self.long_run_time(treatment)?, treatment.base.benchmark());
        let call_ns =
            median(treatment.pairs.short.iter().map(|pair| pair.base))? * benchmark.operations_per_call() as f64;
        let time_for_rare_calls = Duration::from_secs_f64(call_ns * RARE_CALLS as f64 / 1e9);
        let is_in_reach = benchmark.is_repeatable() && time_for_rare_calls <= least * REACH;
        let most = least * if is_in_reach { 3 * REACH } else { 4 };

        // A rare cost that only the base has is no regression. So at first only the head makes all its calls.
        let is_first = treatment.count(Kind::Long) == 0 && !self.shortened.contains(&index);
        let spare = time_for_rare_calls.min(most).div_duration_f64(least) as u64;
        let rounds_per_base_turn =
            if is_first && benchmark.is_repeatable() { spare.clamp(1, MOST_ROUNDS_PER_TURN) } else { 1 };
        Some(Length { least, calls: RARE_CALLS, most, rounds_per_base_turn })
    }

    fn seem_to_differ(&self, treatment: &Treatment, rows: &[SampleRow; 2]) -> bool {
        let by_side = if rows[0].side == Side::Base { [&rows[0], &rows[1]] } else { [&rows[1], &rows[0]] };
        // Each is set against its own quickest batch, which had the same layout.
        let [base_time, head_time] =
            by_side.map(|row| row.nanoseconds_per_operation() / row.quickest_ns.unwrap_or(1.0));
        let [base_bytes, head_bytes] = by_side.map(|row| {
            let long = row.allocated_bytes.map(|bytes| Allocation { bytes, operations: row.operations });
            bytes_per_operation(treatment.allocations(Kind::Short, row.side), long.as_slice())
        });
        (head_time / base_time).max(base_time / head_time) >= 1.0 + self.margin(treatment) || head_bytes > base_bytes
    }
}

impl Schedule for SequentialSchedule<'_> {
    fn effort(&self, treatments: &[Treatment]) -> Result<Option<EffortRow>> {
        let treatment @ Treatment { head, .. } = &treatments[0];
        if treatment.is_same_code() && self.purpose != Purpose::Calibration {
            return Ok(None);
        }
        // Samples are half a sweep's: the noise is in which process runs, so a gate is better served by more pairs.
        let (mut calls, base) = effort::fill_sample(treatments, self.experiment.measurement.sample_time() / 2)?;
        // A head that fails here fails again in its first pair, and is blamed there.
        if head.benchmark().is_repeatable()
            && let Ok(sample) = Failure::contain(head.sample(calls, Placement::default()))?
        {
            let excess = sample.elapsed.div_duration_f64(base.elapsed) / MUCH_SLOWER;
            calls = (calls as f64 / excess.max(1.0)).ceil() as u64;
        }
        let mut effort = EffortRow { benchmark: treatment.name().into(), calls, ..EffortRow::default() };
        if self.purpose == Purpose::Time && self.long_run_time(treatment).is_some() {
            effort.first_call_ratio = first_calls::cost_of_first_call(head, calls)?;
        }
        Ok(Some(effort))
    }

    fn next_round(&mut self, treatments: &[Treatment]) -> Vec<PlannedPair> {
        let mut looks = self.looks_to_complete(treatments, Kind::Short);
        if looks.is_empty() {
            looks = self.looks_to_complete(treatments, Kind::Long);
        }
        if looks.is_empty() && self.purpose != Purpose::Allocation {
            looks = self.further_looks(treatments);
        }
        let wanted = looks.iter().map(|&Look { series, kind, pairs, .. }| Wanted {
            treatment: series,
            pairs: treatments[series].count(kind) as u32..pairs as u32,
            long: self.long_run_length(series, &treatments[series]).filter(|_| kind == Kind::Long),
        });
        let round = interleave(&wanted.collect_vec(), seed_of_round(self.seed, self.rounds));
        self.rounds += 1;
        round
    }

    /// A long pair with a shortened base counts only if the sides seem alike. If not, it is made again in full.
    fn keeps(&mut self, planned: &PlannedPair, treatment: &Treatment, rows: &[SampleRow; 2]) -> bool {
        if planned.long.is_none_or(|length| length.rounds_per_base_turn == 1) {
            return true;
        }
        self.shortened.insert(planned.treatment);
        !self.seem_to_differ(treatment, rows)
    }
}

/// The names that pick a treatment out in the gate's settings.
pub(super) fn names(treatment: &Treatment) -> [&str; 2] {
    [treatment.name(), &treatment.program]
}

pub(super) fn time_spent(treatments: &[Treatment]) -> Duration {
    treatments.iter().map(|treatment| treatment.spent(Kind::Short) + treatment.spent(Kind::Long)).sum()
}
