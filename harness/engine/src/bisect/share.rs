//! The part of a difference that some decisions account for.

use pgolab_stats::Ratio;

/// A fraction of the whole difference. It is above 1 if skipping the decisions goes past the other cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    pub estimate: f64,
    /// A count has no interval.
    pub interval: Option<(f64, f64)>,
}

impl Share {
    /// Takes the counts of a cell, of its trial and of the other cell.
    pub(super) fn of_counts(own: f64, trial: f64, other: f64) -> Self {
        Self { estimate: (own - trial) / (own - other), interval: None }
    }

    /// A difference in time is the product of two ratios: the part that the trial removes, and the part that it leaves.
    /// Each is the slower cell's end over the faster's. The interval takes the worst ends of both of theirs.
    ///
    /// Gives nothing unless both the removed part and the whole are beyond the noise.
    pub(super) fn of_times(removed: Ratio, left: Ratio) -> Option<Self> {
        let share = |removed: f64, left: f64| removed.ln() / (removed * left).ln();
        let interval = Some((share(removed.low, left.high), share(removed.high, left.low)));
        let is_real = removed.low > 1.0 && removed.low * left.high > 1.0 && removed.high * left.low > 1.0;
        let is_slower = removed.estimate * left.estimate > 1.0;
        (is_real && is_slower).then(|| Self { estimate: share(removed.estimate, left.estimate), interval })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(estimate: f64) -> Ratio {
        Ratio { estimate, low: estimate / 1.01, high: estimate * 1.01 }
    }

    #[test]
    fn two_equal_parts_have_half_each() {
        let share = Share::of_times(around(1.1), around(1.1)).unwrap();
        let (low, high) = share.interval.unwrap();
        assert_eq!([low, share.estimate, high].map(|it| (it * 100.0).round()), [45.0, 50.0, 55.0]);
    }

    #[test]
    fn a_part_or_a_whole_within_the_noise_has_no_share() {
        assert_eq!(Share::of_times(around(1.005), around(1.1)), None);
        assert_eq!(Share::of_times(around(1.1), around(1.0 / 1.1)), None);
    }
}
