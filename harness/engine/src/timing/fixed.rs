//! The schedule of a sweep. Its short pairs are fixed before the first is run, so no result can sway how many there are.

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{EffortRow, Measurement};
use pgolab_stats::gate::Kind;

use super::effort;
use super::schedule::{PlannedPair, Schedule, Wanted, interleave, seed_of_round};
use super::treatment::Treatment;

/// A treatment gets one long pair, and more while its long pairs disagree with its short ones, up to this many.
const MOST_LONG_PAIRS: usize = 6;

pub(crate) struct FixedSchedule<'a> {
    measurement: &'a Measurement,
}

impl<'a> FixedSchedule<'a> {
    pub fn new(measurement: &'a Measurement) -> Self {
        Self { measurement }
    }

    /// All of them are planned, and those that an earlier run made are then left out. So it goes on as that would have.
    fn short_pairs(&self, treatments: &[Treatment]) -> Vec<PlannedPair> {
        let wanted = treatments.iter().enumerate().map(|(treatment, it)| Wanted {
            treatment,
            pairs: 0..it.effort.pairs,
            long: None,
        });
        let mut round = interleave(&wanted.collect_vec(), self.measurement.seed);
        round.retain(|it| {
            treatments[it.treatment].is_being_timed() && it.pair as usize >= treatments[it.treatment].count(Kind::Short)
        });
        round
    }

    /// One for each treatment that wants another and has the fewest.
    fn long_pairs(&self, treatments: &[Treatment]) -> Vec<PlannedPair> {
        let next = |(index, treatment): (usize, &Treatment)| {
            let (count, long) = (treatment.count(Kind::Long), effort::long_run_length(treatment, self.measurement));
            let is_wanted = count == 0 || (count < MOST_LONG_PAIRS && treatment.pairs.disagree());
            let pairs = count as u32..count as u32 + 1;
            (is_wanted && long.is_some() && treatment.is_being_timed()).then_some(Wanted {
                treatment: index,
                pairs,
                long,
            })
        };
        let wanted = treatments.iter().enumerate().filter_map(next).min_set_by_key(|it| it.pairs.start);
        let round = wanted.first().map_or(0, |it| it.pairs.end);
        interleave(&wanted, seed_of_round(self.measurement.seed, round.into()))
    }
}

impl Schedule for FixedSchedule<'_> {
    fn effort(&self, treatments: &[Treatment]) -> Result<Option<EffortRow>> {
        effort::choose(treatments, self.measurement).map(Some)
    }

    fn next_round(&mut self, treatments: &[Treatment]) -> Vec<PlannedPair> {
        let short = self.short_pairs(treatments);
        if short.is_empty() { self.long_pairs(treatments) } else { short }
    }
}
