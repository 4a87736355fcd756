//! Ranks a site's candidates, and shares likelihood among them.

use itertools::Itertools;
use pgoc_analysis::Target;
use pgoc_contract::LikelihoodSplit;

use crate::Candidate;

/// Most frequent first, ties by name. They have no likelihood yet.
pub(crate) fn ranked(frequencies: impl IntoIterator<Item = (Target, f64)>) -> Vec<Candidate> {
    let candidates =
        frequencies.into_iter().map(|(target, frequency)| Candidate { target, frequency, likelihood: 0.0 });
    let name = |it: &Candidate| (it.target.class.map(|class| class.full_name()), it.target.entry.full_name());
    candidates.sorted_by(|a, b| b.frequency.total_cmp(&a.frequency).then_with(|| name(a).cmp(&name(b)))).collect()
}

pub(crate) fn share(mut ranked: Vec<Candidate>, split: &LikelihoodSplit) -> Vec<Candidate> {
    let likelihoods = percentages(split, &ranked.iter().map(|it| it.frequency).collect_vec());
    ranked.iter_mut().zip(likelihoods).for_each(|(candidate, likelihood)| candidate.likelihood = likelihood);
    ranked
}

/// The percentage for each rank, given the estimated frequencies.
fn percentages(split: &LikelihoodSplit, frequencies: &[f64]) -> Vec<f64> {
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
    // Rounding lets a share such as 100 meet an equal threshold.
    weights.into_iter().map(|weight| (1e11 * weight / total).round() / 1e9).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(split: LikelihoodSplit) -> Vec<f64> {
        percentages(&split, &[64.0, 8.0, 8.0]).into_iter().map(f64::round).collect()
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
        assert_eq!(percentages(&LikelihoodSplit::Uniform, &[1.0; 5]), [20.0; 5]);
    }
}
