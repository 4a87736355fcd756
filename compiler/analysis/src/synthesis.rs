//! Profile synthesis: guesses each delegate call's targets from the methods whose address the program takes.

use itertools::Itertools;
use pgoc_contract::record::SiteOutcome;
use pgoc_contract::{Knobs, LikelihoodSplit, Profile};
use pgoc_types::{Method, Type};

use crate::matching::matches;
use crate::{BoundTarget, FxIndexMap, Reach};

/// How many times a loop's body is taken to run, as in RyuJIT's block weights.
const LOOP_WEIGHT: f64 = 8.0;

pub struct SynthesizedProfile {
    knobs: Knobs,
    /// By rank: most frequent first, ties by name.
    address_taken: Vec<AddressTaken>,
}

struct AddressTaken {
    entry: Method,
    delegates: Vec<Type>,
    frequency: f64,
}

/// What the profile says about the call sites of one delegate type.
#[derive(Clone, Debug)]
pub struct SiteProfile {
    pub candidates: usize,
    /// Likeliest first, so those that earn a guard are a prefix.
    pub guesses: Vec<Guess>,
    pub outcome: SiteOutcome,
}

#[derive(Clone, Copy, Debug)]
pub struct Guess {
    /// The entry point that the guard compares with.
    pub entry: Method,
    /// In percent.
    pub likelihood: f64,
    pub earns_guard: bool,
}

impl SynthesizedProfile {
    pub fn new(reach: &Reach, knobs: &Knobs) -> Self {
        let mut by_entry = FxIndexMap::default();
        for binding in &reach.bindings {
            let entries = match binding.target {
                BoundTarget::Entry(entry) => vec![entry],
                BoundTarget::Selector(selector) => reach.targets(selector).iter().map(|&(_, it)| it).unique().collect(),
            };
            for &entry in &entries {
                let taken =
                    by_entry.entry(entry).or_insert(AddressTaken { entry, delegates: Vec::new(), frequency: 0.0 });
                taken.delegates.push(binding.delegate);
                taken.frequency += LOOP_WEIGHT.powi(binding.loop_depth.into()) / entries.len() as f64;
            }
        }
        let by_rank = |a: &AddressTaken, b: &AddressTaken| {
            b.frequency.total_cmp(&a.frequency).then_with(|| a.entry.full_name().cmp(b.entry.full_name()))
        };
        Self { knobs: knobs.clone(), address_taken: by_entry.into_values().sorted_by(by_rank).collect() }
    }

    pub fn site(&self, invoke: Method) -> SiteProfile {
        let knobs = &self.knobs;
        let is_candidate = |taken: &&AddressTaken| matches(knobs.matching, invoke, taken.entry, &taken.delegates);
        let mut candidates = self.address_taken.iter().filter(is_candidate).collect_vec();
        let declined = |outcome| SiteProfile { candidates: candidates.len(), guesses: Vec::new(), outcome };
        if knobs.profile == Profile::None {
            return declined(SiteOutcome::NoProfile);
        }
        if candidates.is_empty() {
            return declined(SiteOutcome::NoCandidates);
        }
        if candidates.len() > knobs.max_candidates.get() as usize {
            return declined(SiteOutcome::TooManyCandidates);
        }

        let likelihoods = share(&knobs.likelihood_split, &candidates.iter().map(|it| it.frequency).collect_vec());
        if knobs.profile == Profile::Wrong {
            candidates.reverse();
        }
        let ordered = candidates.iter().zip(likelihoods).sorted_by(|(_, a), (_, b)| b.total_cmp(a));
        let guess = |(position, (candidate, likelihood)): (u32, (&&AddressTaken, f64))| {
            let is_likely = likelihood > 0.0 && likelihood >= knobs.min_likelihood.get().into();
            Guess { entry: candidate.entry, likelihood, earns_guard: is_likely && position < knobs.max_guards.get() }
        };
        let guesses = (0..).zip(ordered).map(guess).collect_vec();
        let outcome = if guesses[0].earns_guard { SiteOutcome::Guarded } else { SiteOutcome::Unlikely };
        SiteProfile { candidates: candidates.len(), guesses, outcome }
    }
}

/// The percentage for each rank, given the estimated frequencies.
fn share(split: &LikelihoodSplit, frequencies: &[f64]) -> Vec<f64> {
    let ranks = 0..frequencies.len();
    let weights = match split {
        LikelihoodSplit::Uniform => ranks.map(|_| 1.0).collect(),
        LikelihoodSplit::Ranked => ranks.map(|rank| 0.5f64.powi(rank as i32)).collect(),
        LikelihoodSplit::Weighted => frequencies.to_vec(),
        LikelihoodSplit::Shares(shares) => {
            return ranks.map(|rank| shares.get(rank).map_or(0.0, |&it| it.into())).collect();
        }
    };
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| 100.0 * weight / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(split: LikelihoodSplit) -> Vec<f64> {
        share(&split, &[64.0, 8.0, 8.0]).into_iter().map(f64::round).collect()
    }

    #[test]
    fn each_split_shares_likelihood_its_own_way() {
        assert_eq!(rounded(LikelihoodSplit::Uniform), [33.0, 33.0, 33.0]);
        assert_eq!(rounded(LikelihoodSplit::Ranked), [57.0, 29.0, 14.0]);
        assert_eq!(rounded(LikelihoodSplit::Weighted), [80.0, 10.0, 10.0]);
        assert_eq!(rounded(LikelihoodSplit::Shares(vec![70, 20])), [70.0, 20.0, 0.0]);
    }

    #[test]
    fn an_even_share_is_exact_so_that_it_meets_an_equal_threshold() {
        assert_eq!(share(&LikelihoodSplit::Uniform, &[1.0; 5]), [20.0; 5]);
    }
}
