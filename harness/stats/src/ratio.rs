//! How much longer one thing takes than another, and how sure that is.

use crate::{geometric_mean, median_of_sorted, normal, signed_rank};

/// The chance that a 95% interval misses on one given side.
pub(crate) const TAIL: f64 = 0.025;

/// With fewer pairs, not even a unanimous result is significant at 95%.
pub const MIN_PAIRS: u32 = 6;

/// Two positive timings, taken back to back.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Pair {
    pub base: f64,
    pub head: f64,
}

/// An estimate of head over base, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Ratio {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// The ratio of a thing to itself, which needs no measuring.
    pub const ONE: Self = Self::exactly(1.0);

    /// A ratio of counts, which has no noise.
    pub const fn exactly(ratio: f64) -> Self {
        Self { estimate: ratio, low: ratio, high: ratio }
    }

    /// The Hodges-Lehmann estimate of the pairs' log ratios, with the signed-rank interval. It asks only that their
    /// noise be symmetric, which running the two sides in random order sees to, and it shrugs off the heavy tails of a
    /// shared machine. `None` for fewer than [`MIN_PAIRS`].
    pub fn from_pairs(pairs: &[Pair]) -> Option<Self> {
        let walsh = WalshAverages::new(pairs);
        let (low, high) = walsh.bounds(TAIL)?;
        Some(Self { estimate: walsh.estimate(), low, high })
    }

    /// Rescales the interval so that it misses on each side with chance `tail`, as if the estimate were normal.
    pub fn with_tail(self, tail: f64) -> Self {
        let factor = normal::quantile(tail) / normal::quantile(TAIL);
        let stretch = |bound: f64| self.estimate * (bound / self.estimate).powf(factor);
        Self { estimate: self.estimate, low: stretch(self.low), high: stretch(self.high) }
    }

    /// The interval that holds at 95% for the best of `rivals` equally good ones, as well as for any other.
    pub fn as_best_of(self, rivals: usize) -> Self {
        self.with_tail(TAIL / rivals.max(1) as f64)
    }

    /// This over `other`, which was measured independently.
    pub fn over(self, other: Self) -> Self {
        let estimate = self.estimate / other.estimate;
        let margin = |own: f64, others: f64| (own / self.estimate).ln().hypot((others / other.estimate).ln()).exp();
        Self { estimate, low: estimate / margin(self.low, other.high), high: estimate * margin(self.high, other.low) }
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

/// The means of every two of the pairs' log ratios, in order.
pub(crate) struct WalshAverages {
    sorted: Vec<f64>,
    pairs: usize,
}

impl WalshAverages {
    pub fn new(pairs: &[Pair]) -> Self {
        let logs: Vec<_> = pairs.iter().map(|pair| (pair.head / pair.base).ln()).collect();
        let mut sorted: Vec<_> =
            logs.iter().enumerate().flat_map(|(i, a)| logs[i..].iter().map(|&b| a.midpoint(b))).collect();
        sorted.sort_by(f64::total_cmp);
        Self { sorted, pairs: pairs.len() }
    }

    /// Requires at least one pair.
    pub fn estimate(&self) -> f64 {
        median_of_sorted(&self.sorted).exp()
    }

    /// Bounds on the ratio that each miss with chance `tail`, if there are enough pairs for that.
    pub fn bounds(&self, tail: f64) -> Option<(f64, f64)> {
        let beyond = signed_rank::critical_value(self.pairs, tail)?;
        Some((self.sorted[beyond].exp(), self.sorted[self.sorted.len() - 1 - beyond].exp()))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;
    use crate::simulation::noisy_pairs;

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
    fn the_best_of_many_equals_seldom_seems_a_gain() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut best = || {
            let rivals = (0..30).map(|_| Ratio::from_pairs(&noisy_pairs(&mut rng, 20, 1.0)).unwrap());
            rivals.min_by(|a, b| a.estimate.total_cmp(&b.estimate)).unwrap()
        };
        let winners: Vec<_> = (0..200).map(|_| best()).collect();
        assert!(winners.iter().filter(|winner| winner.high < 1.0).count() > 60);
        assert!(winners.iter().filter(|winner| winner.as_best_of(30).high < 1.0).count() < 25);
    }

    #[test]
    fn a_quotient_is_less_sure_than_its_parts() {
        let quotient = Ratio { estimate: 2.0, low: 1.0, high: 4.0 }.over(Ratio { estimate: 1.0, low: 0.5, high: 1.0 });
        assert_eq!((quotient.estimate, quotient.low), (2.0, 1.0));
        assert!((quotient.high - 2.0 * 2f64.powf(2f64.sqrt())).abs() < 1e-9);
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
