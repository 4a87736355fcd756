//! Picking a winner from many candidates: ranking them, halving them, and judging the last few. docs/reference/tuning.md gives
//! the reasons.

use serde::{Deserialize, Serialize};

use crate::Ratio;

pub const MAX_FINALISTS: usize = 3;

/// The least of one thing, with the other allowed to grow by a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "least", rename_all = "lowercase")]
pub enum Objective {
    Time { max_code_growth: f64 },
    Size { max_slowdown: f64 },
}

/// A candidate over the defaults, as geometric means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub time: Ratio,
    pub size: f64,
}

/// What a finalist failed to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shortfall {
    Size,
    Time,
}

impl Objective {
    /// Size is exact, so it can rule a candidate out before any timing.
    pub fn admits_size(self, size: f64) -> bool {
        match self {
            Self::Time { max_code_growth } => size <= 1.0 + max_code_growth,
            Self::Size { .. } => size < 1.0,
        }
    }

    /// Lower is better, and the defaults have 1. One that has not been timed is taken to be as fast as they are.
    pub fn cost(self, size: f64, time: Option<Ratio>) -> f64 {
        // Whatever is beyond the limit ranks after all that is within it, and then by how far beyond.
        const BEYOND: f64 = 1000.0;
        let time = time.map_or(1.0, |time| time.estimate);
        match self {
            Self::Time { .. } if self.admits_size(size) => time,
            Self::Time { .. } => BEYOND + size,
            // The other half of the limit is left for the interval, all of which must fit in the end.
            Self::Size { max_slowdown } if time <= 1.0 + max_slowdown / 2.0 => size,
            Self::Size { .. } => BEYOND + time,
        }
    }

    /// A finalist must prove itself on the benchmarks that `judge` it, and not be disproved on the `others`. Their
    /// intervals must allow for the number of finalists.
    pub fn shortfall(self, judge: Figures, others: Option<Figures>) -> Option<Shortfall> {
        let slowest = match self {
            Self::Time { .. } => 1.0,
            Self::Size { max_slowdown } => 1.0 + max_slowdown,
        };
        if !others.iter().chain([&judge]).all(|figures| self.admits_size(figures.size)) {
            Some(Shortfall::Size)
        } else if judge.time.high >= slowest || others.is_some_and(|others| others.time.low > slowest) {
            Some(Shortfall::Time)
        } else {
            None
        }
    }

    /// Among confirmed finalists. Those that cannot be told from the fastest are as good, and the least code wins.
    pub fn best<Name: Copy>(self, confirmed: &[(Name, Figures)]) -> Option<Name> {
        let fastest = confirmed.iter().map(|(_, it)| it.time).min_by(|a, b| a.estimate.total_cmp(&b.estimate))?;
        let is_tied = |it: &Figures| matches!(self, Self::Size { .. }) || it.time.over(fastest).low <= 1.0;
        let tied = confirmed.iter().filter(|(_, it)| is_tied(it));
        tied.min_by(|(_, a), (_, b)| a.size.total_cmp(&b.size)).map(|&(name, _)| name)
    }
}

/// How many of the `contenders` go on to a rung of `pairs` pairs, after which each rung has half as many and twice the
/// pairs. It is half of them, or fewer if those rungs cannot be afforded. [`MAX_FINALISTS`] or fewer need no rung.
pub fn survivors(contenders: usize, pairs: u32, budget: f64, rung_cost: impl Fn(usize, u32) -> f64) -> usize {
    let total = |count: usize| {
        let rungs = std::iter::successors(Some((count, pairs)), |&(count, pairs)| Some((count.div_ceil(2), 2 * pairs)));
        rungs.take_while(|&(count, _)| count > MAX_FINALISTS).map(|(count, pairs)| rung_cost(count, pairs)).sum::<f64>()
    };
    let affordable = (MAX_FINALISTS + 1..=contenders.div_ceil(2)).rev().find(|&count| total(count) <= budget);
    affordable.unwrap_or(contenders.min(MAX_FINALISTS))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;
    use crate::simulation::noisy_pairs;

    const TIME: Objective = Objective::Time { max_code_growth: 0.02 };
    const SIZE: Objective = Objective::Size { max_slowdown: 0.04 };

    /// Its time is known to within 2%.
    fn figures(time: f64, size: f64) -> Figures {
        Figures { time: Ratio { estimate: time, low: time / 1.02, high: time * 1.02 }, size }
    }

    #[test]
    fn no_gain_makes_up_for_passing_the_limit() {
        let cost = |objective: Objective, time, size| objective.cost(size, Some(figures(time, size).time));
        assert!([(0.9, 1.02), (1.5, 0.5), (0.1, 1.03), (0.1, 1.5)].map(|(t, s)| cost(TIME, t, s)).is_sorted());
        assert!([(1.02, 0.8), (0.5, 0.9), (1.03, 0.1), (1.5, 0.1)].map(|(t, s)| cost(SIZE, t, s)).is_sorted());
    }

    #[test]
    fn a_finalist_needs_its_whole_interval_within_bounds() {
        assert_eq!(TIME.shortfall(figures(0.97, 1.02), Some(figures(1.01, 1.0))), None);
        assert_eq!(TIME.shortfall(figures(0.99, 1.0), Some(figures(0.5, 1.0))), Some(Shortfall::Time));
        assert_eq!(TIME.shortfall(figures(0.9, 1.0), Some(figures(1.05, 1.0))), Some(Shortfall::Time));
        assert_eq!(TIME.shortfall(figures(0.9, 1.03), None), Some(Shortfall::Size));
        assert_eq!(TIME.shortfall(Figures { time: Ratio::ONE, size: 1.0 }, None), Some(Shortfall::Time));
        assert_eq!(SIZE.shortfall(figures(1.01, 0.9), None), None);
        assert_eq!(SIZE.shortfall(figures(1.03, 0.9), None), Some(Shortfall::Time));
        assert_eq!(SIZE.shortfall(figures(0.9, 0.9), Some(figures(0.9, 1.0))), Some(Shortfall::Size));
    }

    #[test]
    fn a_tie_in_time_goes_to_the_least_code() {
        let confirmed = [("fastest", figures(0.8, 1.02)), ("near", figures(0.81, 1.01)), ("small", figures(0.9, 0.9))];
        assert_eq!([TIME.best(&confirmed), SIZE.best(&confirmed)], [Some("near"), Some("small")]);
    }

    #[test]
    fn finalists_that_equal_the_defaults_seldom_win() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut is_confirmed = || {
            let ratios = [(); 4].map(|()| Ratio::from_pairs(&noisy_pairs(&mut rng, 20, 1.0)).unwrap());
            let time = Ratio::geometric_mean(&ratios).unwrap().as_best_of(MAX_FINALISTS);
            TIME.shortfall(Figures { time, size: 1.0 }, None).is_none()
        };
        let false_wins = (0..1000).filter(|_| (0..MAX_FINALISTS).any(|_| is_confirmed())).count();
        assert!(false_wins <= 25, "{false_wins}");
    }

    #[test]
    fn half_go_on_if_all_their_rungs_can_be_afforded() {
        let within =
            |contenders, budget| survivors(contenders, 10, budget, |count, pairs| count as f64 * f64::from(pairs));
        assert_eq!([within(24, 240.0), within(24, 239.0), within(24, 60.0), within(24, 0.0)], [12, 11, 6, 3]);
        assert_eq!([within(6, 1e9), within(2, 1e9), within(0, 1e9)], [3, 2, 0]);
    }
}
