//! Proposes where a search should look next. A *point* has a coordinate from 0 up to 1 on each dimension.

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};
use tpe::TpeOptimizerBuilder;

/// The share of the points seen that count as good. It is above the usual tenth because a search sees only dozens.
const GOOD_SHARE: f64 = 0.2;

/// Each coordinate is the most promising of this many draws. With more, points proposed together are nearly the same.
const DRAWS: usize = 4;

/// With fewer points than this, the model mostly flees from where they happen to be.
const FEWEST_TO_MODEL: usize = 12;

/// The share of a good point's coordinates that are drawn anew. Defaults are the work of years, and a point that keeps
/// none of them is seldom any good.
const MUTATED_SHARE: f64 = 0.3;

/// The share of proposals that ignore all that was seen. Without them a search stays by its first lucky point.
const EXPLORING_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// Nearby coordinates are expected to behave alike.
    Ordered,
    /// It is cut into this many equal parts, which have no order.
    Choices(usize),
}

/// A point that has been tried. A coordinate is NaN if the point lies outside the space on that dimension.
#[derive(Clone, Debug)]
pub struct Observation {
    pub point: Vec<f64>,
    /// Only its rank matters.
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Sampler {
    /// Changes part of a good point. The tree-structured Parzen estimator draws each new coordinate where good points
    /// are dense, and bad ones are not.
    #[default]
    Tpe,
    /// It learns nothing, so it shows what the other gains by learning.
    Random,
}

impl Sampler {
    pub fn propose(self, dimensions: &[Dimension], seen: &[Observation], rng: &mut impl Rng) -> Vec<f64> {
        let mut ranked: Vec<_> = seen.iter().collect();
        ranked.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        ranked.truncate((seen.len() as f64 * GOOD_SHARE).ceil() as usize);
        let is_guided = self == Self::Tpe && !rng.random_bool(EXPLORING_SHARE);
        let Some(parent) = ranked.choose(rng).filter(|_| is_guided) else {
            return dimensions.iter().map(|_| rng.random()).collect();
        };
        let surely_mutated = rng.random_range(0..dimensions.len());
        let coordinate = |(index, &dimension)| match parent.point[index] {
            kept if index != surely_mutated && f64::is_finite(kept) && !rng.random_bool(MUTATED_SHARE) => kept,
            _ if seen.len() < FEWEST_TO_MODEL => rng.random(),
            _ => promising(dimension, seen.iter().map(|it| (it.point[index], it.cost)), rng),
        };
        dimensions.iter().enumerate().map(coordinate).collect()
    }
}

fn promising(dimension: Dimension, seen: impl Iterator<Item = (f64, f64)>, rng: &mut impl Rng) -> f64 {
    let (estimator, width) = match dimension {
        Dimension::Ordered => (tpe::parzen_estimator(), 1.0),
        Dimension::Choices(count) => (tpe::histogram_estimator(), count as f64),
    };
    let range = tpe::range(0.0, width).expect("a dimension has a choice");
    let mut model =
        TpeOptimizerBuilder::new().gamma(GOOD_SHARE).candidates(DRAWS).build(estimator, range).expect("both are valid");
    for (coordinate, cost) in seen {
        model.tell((coordinate * width).clamp(0.0, width.next_down()), cost).expect("a cost is a number");
    }
    let Ok(drawn) = model.ask(rng);
    if dimension == Dimension::Ordered { drawn } else { (drawn + 0.5) / width }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    /// The true cost of the point that seems best after 64 noisy trials, proposed eight at a time. Three of the twelve
    /// dimensions matter.
    fn search(sampler: Sampler, seed: u64) -> f64 {
        let cost = |point: &[f64]| (point[0] - 0.8).abs() + (point[1] - 0.1).abs() + f64::from(point[11] < 0.75) / 4.0;
        let dimensions = [[Dimension::Ordered; 11].as_slice(), &[Dimension::Choices(4)]].concat();
        let (mut rng, mut seen) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
        for _ in 0..8 {
            for point in [(); 8].map(|()| sampler.propose(&dimensions, &seen, &mut rng)) {
                assert!(point.iter().all(|coordinate| (0.0..1.0).contains(coordinate)));
                seen.push(Observation { cost: cost(&point) + rng.random_range(-0.05..0.05), point });
            }
        }
        cost(&seen.iter().min_by(|a, b| a.cost.total_cmp(&b.cost)).unwrap().point)
    }

    #[test]
    fn the_model_finds_better_points_than_chance() {
        let [guided, blind] =
            [Sampler::Tpe, Sampler::Random].map(|sampler| (0..40).map(|seed| search(sampler, seed)).sum::<f64>());
        assert!(guided < 0.6 * blind, "{guided} against {blind}");
    }

    #[test]
    fn points_at_the_edge_or_outside_can_be_learnt_from() {
        let seen = [(1.0, f64::INFINITY), (f64::NAN, 1.0)].repeat(FEWEST_TO_MODEL);
        let seen: Vec<_> = seen.into_iter().map(|(edge, cost)| Observation { point: vec![edge; 2], cost }).collect();
        let dimensions = [Dimension::Ordered, Dimension::Choices(1)];
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let points = [(); 20].map(|()| Sampler::Tpe.propose(&dimensions, &seen, &mut rng));
        assert!(points.concat().iter().all(|coordinate| (0.0..1.0).contains(coordinate)));
    }
}
