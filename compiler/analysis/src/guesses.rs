//! Turns ranked candidates into guesses.

use itertools::Itertools;
use pgoc_contract::{Knobs, LikelihoodSplit};

use crate::{Candidate, Guess, Verdict};

fn guess(candidate: &Candidate, likelihood: f64, verdict: Verdict) -> Guess {
    Guess { entry: candidate.target.entry, class: candidate.target.class, likelihood, verdict }
}

/// Gives each candidate its likelihood, and a guard if it earns one.
pub(crate) fn weigh<'a>(
    candidates: impl Iterator<Item = &'a Candidate>,
    likelihoods: Vec<f64>,
    knobs: &Knobs,
) -> Vec<Guess> {
    let verdict = |position: u32, likelihood: f64| match () {
        () if likelihood <= 0.0 || likelihood < knobs.min_likelihood.get().into() => Verdict::Unlikely,
        () if position >= knobs.max_guards.get() => Verdict::PastGuardLimit,
        () => Verdict::Guarded,
    };
    let ordered = candidates.zip(likelihoods).sorted_by(|(_, a), (_, b)| b.total_cmp(a));
    (0..)
        .zip(ordered)
        .map(|(position, (it, likelihood))| guess(it, likelihood, verdict(position, likelihood)))
        .collect()
}

/// For candidates that are all that can occur. The last needs no test.
pub(crate) fn exhaust(candidates: &[Candidate], split: &LikelihoodSplit) -> Vec<Guess> {
    let likelihoods = share(split, &candidates.iter().map(|it| it.frequency).collect_vec());
    let verdict = |position| if position == candidates.len() { Verdict::Certain } else { Verdict::Guarded };
    (1..)
        .zip(candidates)
        .zip(likelihoods)
        .map(|((position, it), likelihood)| guess(it, likelihood, verdict(position)))
        .collect()
}

/// The percentage for each rank, given the estimated frequencies.
pub(crate) fn share(split: &LikelihoodSplit, frequencies: &[f64]) -> Vec<f64> {
    let ranks = 0..frequencies.len();
    let weights = match split {
        LikelihoodSplit::Ranked => ranks.map(|rank| 0.5f64.powi(rank as i32)).collect(),
        LikelihoodSplit::Weighted if frequencies.iter().any(|&it| it > 0.0) => frequencies.to_vec(),
        LikelihoodSplit::Uniform | LikelihoodSplit::Weighted => ranks.map(|_| 1.0).collect(),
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
