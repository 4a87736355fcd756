//! How much longer one thing takes than another, and how sure that is.

use crate::{geometric_mean, median_of_sorted, signed_rank};

/// With fewer pairs, not even a unanimous result is significant at 95%.
pub const MIN_PAIRS: u32 = 6;

/// Two positive timings, taken back to back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub base: f64,
    pub head: f64,
}

/// An estimate of head over base, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// The ratio of a thing to itself, which needs no measuring.
    pub const ONE: Self = Self { estimate: 1.0, low: 1.0, high: 1.0 };

    /// The Hodges-Lehmann estimate of the pairs' log ratios, with the signed-rank interval. It asks only that their
    /// noise be symmetric, which running the two sides in random order sees to, and it shrugs off the heavy tails of a
    /// shared machine. `None` for fewer than [`MIN_PAIRS`].
    pub fn from_pairs(pairs: &[Pair]) -> Option<Self> {
        let beyond = signed_rank::critical_value(pairs.len())?;
        let logs: Vec<_> = pairs.iter().map(|pair| (pair.head / pair.base).ln()).collect();
        let mut walsh_averages: Vec<_> =
            logs.iter().enumerate().flat_map(|(i, a)| logs[i..].iter().map(|&b| a.midpoint(b))).collect();
        walsh_averages.sort_by(f64::total_cmp);
        Some(Self {
            estimate: median_of_sorted(&walsh_averages).exp(),
            low: walsh_averages[beyond].exp(),
            high: walsh_averages[walsh_averages.len() - 1 - beyond].exp(),
        })
    }

    /// The geometric mean of independently measured ratios. Their margins add in quadrature, each side on its own.
    /// The interval is about these benchmarks, not about others like them.
    pub fn geometric_mean(ratios: &[Self]) -> Option<Self> {
        let estimate = geometric_mean(ratios.iter().map(|ratio| ratio.estimate))?;
        let margin = |bound: fn(&Self) -> f64| {
            let squares = ratios.iter().map(|ratio| (bound(ratio) / ratio.estimate).ln().powi(2));
            (squares.sum::<f64>().sqrt() / ratios.len() as f64).exp()
        };
        Some(Self { estimate, low: estimate / margin(|ratio| ratio.low), high: estimate * margin(|ratio| ratio.high) })
    }

    pub fn covers(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Pairs from a machine whose speed drifts, with a few percent of jitter and one run in twenty badly disturbed.
    fn noisy_pairs(rng: &mut ChaCha8Rng, count: usize, true_ratio: f64) -> Vec<Pair> {
        let pair = |_| {
            let drift = rng.random_range(1.0..1.5);
            let mut noise =
                || if rng.random_bool(0.05) { rng.random_range(1.2..4.0) } else { rng.random_range(0.97..1.03) };
            Pair { base: drift * noise(), head: drift * noise() * true_ratio }
        };
        (0..count).map(pair).collect()
    }

    fn coverage(true_ratio: f64, mut experiment: impl FnMut(&mut ChaCha8Rng) -> Ratio) -> f64 {
        const TRIALS: usize = 2000;
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        (0..TRIALS).filter(|_| experiment(&mut rng).covers(true_ratio)).count() as f64 / TRIALS as f64
    }

    #[test]
    fn intervals_cover_the_truth_as_often_as_they_claim() {
        for count in [6, 12, 30, 60] {
            let covered = coverage(0.9, |rng| Ratio::from_pairs(&noisy_pairs(rng, count, 0.9)).unwrap());
            assert!((0.935..0.98).contains(&covered), "{count} pairs covered {covered}");
        }
    }

    #[test]
    fn intervals_of_means_cover_the_truth_at_least_as_often() {
        let covered = coverage(1.0, |rng| {
            let truths = [0.5, 2.0, 0.8, 1.25, 1.0, 1.0];
            let ratios = truths.map(|truth| Ratio::from_pairs(&noisy_pairs(rng, 20, truth)).unwrap());
            Ratio::geometric_mean(&ratios).unwrap()
        });
        assert!((0.935..0.995).contains(&covered), "covered {covered}");
    }

    #[test]
    fn an_outlier_moves_nothing() {
        let mut pairs = vec![Pair { base: 10.0, head: 5.0 }; 12];
        let clean = Ratio::from_pairs(&pairs);
        pairs[3].head = 5000.0;
        assert_eq!(Ratio::from_pairs(&pairs), clean);
    }

    #[test]
    fn too_few_pairs_give_no_estimate() {
        let pairs = [Pair { base: 1.0, head: 1.0 }; MIN_PAIRS as usize];
        assert_eq!(Ratio::from_pairs(&pairs), Some(Ratio::ONE));
        assert_eq!(Ratio::from_pairs(&pairs[1..]), None);
        assert_eq!(Ratio::from_pairs(&[]), None);
    }

    #[test]
    fn exact_ratios_stay_exact() {
        assert_eq!(Ratio::geometric_mean(&[Ratio::ONE; 3]), Some(Ratio::ONE));
    }
}
