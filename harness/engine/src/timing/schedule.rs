//! Schedules, which say how much each treatment is timed, and in what order.

use std::ops::Range;

use anyhow::Result;
use pgolab_backend::LAYOUTS;
use pgolab_model::{EffortRow, SampleRow};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::long_run::Length;
use super::treatment::Treatment;

/// The rule by which the timing goes on, and stops.
pub(crate) trait Schedule {
    /// Chooses the effort for the treatments of one benchmark. Without one, they are not timed.
    fn effort(&self, treatments: &[Treatment]) -> Result<Option<EffortRow>>;

    /// The pairs to time next, from what has been seen. Timing ends when there are none.
    fn next_round(&mut self, treatments: &[Treatment]) -> Vec<PlannedPair>;

    /// Whether a pair counts. One that does not is left out of the journal.
    fn keeps(&mut self, _planned: &PlannedPair, _treatment: &Treatment, _rows: &[SampleRow; 2]) -> bool {
        true
    }
}

/// Some pairs of one kind that a treatment is to get.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub treatment: usize,
    pub pairs: Range<u32>,
    /// Absent for short pairs.
    pub long: Option<Length>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PlannedPair {
    pub treatment: usize,
    pub pair: u32,
    pub head_first: bool,
    pub layout: u32,
    pub long: Option<Length>,
}

/// The seed of a schedule's round, counting from 0.
pub(crate) fn seed_of_round(seed: u64, round: u64) -> u64 {
    seed.wrapping_add(round << 32)
}

/// Puts the pairs of a round in order, from the seed alone.
///
/// The round's duration is cut into as many equal parts as a treatment has pairs, and it gets a random moment in each.
/// So a slow minute on the machine costs every treatment a few pairs instead of one treatment all of them. Each side
/// goes first in half of the pairs, so any advantage of going second cancels.
pub(crate) fn interleave(wanted: &[Wanted], seed: u64) -> Vec<PlannedPair> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut timeline = Vec::new();
    for &Wanted { treatment, ref pairs, long } in wanted {
        let mut orders: Vec<_> = pairs.clone().map(|pair| (pair as usize + treatment).is_multiple_of(2)).collect();
        orders.shuffle(&mut rng);
        for (pair, head_first) in pairs.clone().zip(orders) {
            let moment = (f64::from(pair - pairs.start) + rng.random::<f64>()) / pairs.len() as f64;
            let layout = rng.random_range(0..LAYOUTS);
            timeline.push((moment, PlannedPair { treatment, pair, head_first, layout, long }));
        }
    }
    timeline.sort_by(|a, b| a.0.total_cmp(&b.0));
    timeline.into_iter().map(|(_, pair)| pair).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn plan(counts: &[u32], seed: u64) -> Vec<PlannedPair> {
        let wanted =
            counts.iter().enumerate().map(|(treatment, &count)| Wanted { treatment, pairs: 0..count, long: None });
        interleave(&wanted.collect_vec(), seed)
    }

    #[test]
    fn each_part_visits_every_treatment_once() {
        for (round, pairs) in (0..).zip(plan(&[6; 5], 1).chunks(5)) {
            assert_eq!(pairs.iter().map(|planned| planned.treatment).sorted().collect_vec(), [0, 1, 2, 3, 4]);
            assert!(pairs.iter().all(|planned| planned.pair == round));
        }
    }

    #[test]
    fn few_pairs_are_spread_as_widely_as_many() {
        let first_half = plan(&[6, 30], 1).into_iter().take(18).counts_by(|planned| planned.treatment);
        assert_eq!((first_half[&0], first_half[&1]), (3, 15));
    }

    #[test]
    fn each_side_goes_first_equally_often() {
        let firsts = plan(&[6, 30], 1).into_iter().filter(|planned| planned.head_first).counts_by(|p| p.treatment);
        assert_eq!((firsts[&0], firsts[&1]), (3, 15));
    }

    #[test]
    fn the_seed_decides() {
        assert_eq!(plan(&[10, 10], 1), plan(&[10, 10], 1));
        assert_ne!(plan(&[10, 10], 1), plan(&[10, 10], 2));
    }
}
