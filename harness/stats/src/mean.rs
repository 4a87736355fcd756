//! Prices the mean call, from two kinds of pairs.
//!
//! *Short* pairs are many and precise, but their estimator discards what is rare, so they price the typical call. *Long*
//! pairs are few, and discard nothing. Where the two disagree, the long ones decide.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::ratio::TAIL;
use crate::{Pair, Ratio, median};

/// The two kinds agree if their estimates are within this factor, which is about the noise of one long pair.
const AGREEMENT: f64 = 1.03;

/// A few long pairs say little about their own noise. So that of the short pairs is counted in, as if it came from this
/// many more.
const BORROWED_PAIRS: f64 = 6.0;

/// The bounds of that borrowed noise. Layout alone stays below the upper one. Short pairs that scatter more do so from
/// costs that fall on some samples, which a long run averages out.
const LEAST_DEVIATION: f64 = 0.01;
const MOST_DEVIATION: f64 = 0.2;

/// What a median absolute deviation is multiplied by, to estimate the standard deviation of normal noise.
const NORMAL_SCALE: f64 = 1.4826;

/// Every timing of one head against one base.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Pairs {
    pub short: Vec<Pair>,
    pub long: Vec<Pair>,
    /// For each long pair, the quickest of the short batches with which its runs began. Empty if they had none.
    pub quickest: Vec<Pair>,
}

impl Pairs {
    /// The head's mean time over the base's. `None` for too few short pairs.
    pub fn ratio(&self) -> Option<Ratio> {
        if self.disagree() { self.long_ratio(TAIL) } else { Ratio::from_pairs(&self.short) }
    }

    /// Whether the long pairs' estimate lies outside the short pairs' interval, and not near their estimate either, for a
    /// reason other than their layouts.
    pub fn disagree(&self) -> bool {
        let Some((short, long)) = Ratio::from_pairs(&self.short).zip(self.long_estimate()) else { return false };
        !short.covers(long) && !agree(long, short.estimate) && !self.long_runs_keep_their_pace()
    }

    /// Whether the long runs' totals stand to each other as their quickest batches do. Then neither side has costs that a
    /// short sample misses, and any other difference is the luck of their layouts.
    pub(crate) fn long_runs_keep_their_pace(&self) -> bool {
        self.long_estimate().zip(ratio_of_totals(&self.quickest)).is_some_and(|(long, quickest)| agree(long, quickest))
    }

    fn long_estimate(&self) -> Option<f64> {
        ratio_of_totals(&self.long)
    }

    /// The ratio of the long runs' totals, with Student's bounds, which each miss with chance `tail`.
    pub(crate) fn long_ratio(&self, tail: f64) -> Option<Ratio> {
        let (estimate, count) = (self.long_estimate()?, self.long.len() as f64);
        let own_squares: f64 = self.long.iter().map(|pair| (pair.head / pair.base / estimate).ln().powi(2)).sum();
        let borrowed_squares = BORROWED_PAIRS * self.short_deviation().powi(2);
        let freedom = BORROWED_PAIRS + count - 1.0;
        let standard_error = ((own_squares + borrowed_squares) / freedom / count).sqrt();
        let quantile = StudentsT::new(0.0, 1.0, freedom).expect("the freedom is positive").inverse_cdf(1.0 - tail);
        let margin = (quantile * standard_error).exp();
        Some(Ratio { estimate, low: estimate / margin, high: estimate * margin })
    }

    /// Of a short pair's log ratio, with outliers ignored.
    fn short_deviation(&self) -> f64 {
        let logs = self.short.iter().map(|pair| (pair.head / pair.base).ln());
        let centre = median(logs.clone()).unwrap_or_default();
        let typical = median(logs.map(|log| (log - centre).abs())).unwrap_or_default();
        (NORMAL_SCALE * typical).clamp(LEAST_DEVIATION, MOST_DEVIATION)
    }
}

fn agree(one: f64, other: f64) -> bool {
    (1.0 / AGREEMENT..=AGREEMENT).contains(&(one / other))
}

fn ratio_of_totals(pairs: &[Pair]) -> Option<f64> {
    let total = |side: fn(&Pair) -> f64| pairs.iter().map(side).sum::<f64>();
    (!pairs.is_empty()).then(|| total(|pair| pair.head) / total(|pair| pair.base))
}

/// Takes the times of equal parts of a long run. Says whether a few slow ones hold a noticeable share of the total.
pub fn has_rare_costs(parts: &[f64]) -> bool {
    const SLOW: f64 = 2.0;
    let Some(typical) = median(parts.iter().copied()) else { return false };
    let excess: f64 = parts.iter().filter(|&&part| part > SLOW * typical).map(|part| part - typical).sum();
    excess > (AGREEMENT - 1.0) * parts.iter().sum::<f64>()
}

/// What one run allocated.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub bytes: u64,
    pub operations: u64,
}

/// The mean bytes for one operation. The short runs' median is exact where every call allocates alike, so it stands
/// unless the long runs differ from it by more than a runtime's own threads allocate.
pub fn bytes_per_operation(short: &[Allocation], long: &[Allocation]) -> Option<f64> {
    const STRAY_BYTES: f64 = 4096.0;
    const STRAY_SHARE: f64 = 0.005;
    let typical = median(short.iter().map(|run| run.bytes as f64 / run.operations as f64))?;
    let bytes = long.iter().map(|run| run.bytes as f64).sum::<f64>();
    let operations = long.iter().map(|run| run.operations as f64).sum::<f64>();
    let allowed = (STRAY_BYTES * long.len() as f64).max(STRAY_SHARE * bytes);
    Some(if (bytes - typical * operations).abs() > allowed { bytes / operations } else { typical })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;
    use crate::simulation::{long_pairs, noisy_pairs};

    #[test]
    fn the_short_pairs_stand_unless_the_long_ones_disagree() {
        let estimate = |long: &[f64]| {
            let pair = |&head: &f64| Pair { base: 1.0, head };
            Pairs { short: vec![pair(&1.0); 6], long: long.iter().map(pair).collect(), quickest: Vec::new() }
                .ratio()
                .unwrap()
                .estimate
        };
        assert_eq!([&[][..], &[1.02], &[0.5], &[1.0, 3.0]].map(estimate), [1.0, 1.0, 0.5, 2.0]);
    }

    #[test]
    fn a_long_run_that_was_slow_from_its_start_had_an_unlucky_layout() {
        let pair = |head| Pair { base: 1.0, head };
        let pairs =
            |quickest| Pairs { short: vec![pair(1.0); 6], long: vec![pair(1.2)], quickest: vec![pair(quickest)] };
        assert_eq!([1.19, 1.0].map(|quickest| pairs(quickest).disagree()), [false, true]);
    }

    #[test]
    fn intervals_cover_a_mean_that_the_short_pairs_miss() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut covers = |_: &usize| {
            let pairs = Pairs {
                short: noisy_pairs(&mut rng, 20, 1.0),
                long: long_pairs(&mut rng, 6, 1.4),
                quickest: Vec::new(),
            };
            pairs.ratio().unwrap().covers(1.4)
        };
        let covered = (0..1000).filter(&mut covers).count();
        assert!((930..995).contains(&covered), "covered {covered}");
    }

    #[test]
    fn short_pairs_that_scatter_widely_do_not_hide_what_the_long_ones_agree_on() {
        let pairs = |heads: &[f64]| heads.iter().map(|&head| Pair { base: 1.0, head }).collect();
        let (short, long) = (pairs(&[0.3, 1.0, 3.3].repeat(6)), pairs(&[2.9, 3.0, 3.1, 3.2]));
        assert!(Pairs { short, long, quickest: Vec::new() }.long_ratio(1e-5).unwrap().low > 1.0);
    }

    #[test]
    fn rare_costs_must_stand_out_and_add_up() {
        let with = |slow: &[f64]| has_rare_costs(&[&[1.0; 100][..], slow].concat());
        assert_eq!([&[][..], &[1.5; 30], &[3.0], &[10.0]].map(with), [false, false, false, true]);
    }

    #[test]
    fn a_rare_allocation_counts_and_a_stray_one_does_not() {
        let short = [Allocation { bytes: 2400, operations: 100 }; 3];
        let mean = |bytes| bytes_per_operation(&short, &[Allocation { bytes, operations: 10_000 }]);
        assert_eq!([240_000, 241_000, 340_000].map(mean), [Some(24.0), Some(24.0), Some(34.0)]);
        assert_eq!(bytes_per_operation(&short, &[]), Some(24.0));
    }
}
