//! The order in which pairs are run. It is fixed before the first of them, from the seed alone.

use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// As bytes of stack they span a page. They also divide a cycle of the collector among them.
pub(crate) const LAYOUTS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PlannedPair {
    pub treatment: usize,
    pub pair: u32,
    pub head_first: bool,
    pub layout: u32,
}

/// Plans `pair_counts[t]` pairs for each treatment `t`.
///
/// The sweep's duration is cut into as many equal rounds as a treatment has pairs, and it gets a random moment in each.
/// So a slow minute on the machine costs every treatment a few pairs instead of one treatment all of them. Each side
/// goes first in half of the pairs, so any advantage of going second cancels.
pub(crate) fn plan(pair_counts: &[u32], seed: u64) -> Vec<PlannedPair> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut timeline = Vec::new();
    for (treatment, &count) in pair_counts.iter().enumerate() {
        let mut orders: Vec<_> = (0..count).map(|pair| pair % 2 == 0).collect();
        orders.shuffle(&mut rng);
        for (pair, head_first) in (0..).zip(orders) {
            let moment = (f64::from(pair) + rng.random::<f64>()) / f64::from(count);
            let layout = rng.random_range(0..LAYOUTS);
            timeline.push((moment, PlannedPair { treatment, pair, head_first, layout }));
        }
    }
    timeline.sort_by(|a, b| a.0.total_cmp(&b.0));
    timeline.into_iter().map(|(_, pair)| pair).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_round_visits_every_treatment_once() {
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
