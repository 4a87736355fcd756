//! Estimators and verdicts for paired timings, as pure functions. This crate knows nothing of processes, files or tables.

mod effect;
mod frontier;
pub mod gate;
mod mean;
mod normal;
mod ratio;
pub mod sampler;
pub mod selection;
mod signed_rank;
#[cfg(test)]
mod simulation;

pub use effect::MainEffect;
pub use frontier::is_on_frontier;
pub use mean::{Allocation, Pairs, bytes_per_operation, has_rare_costs};
pub use ratio::{MIN_PAIRS, Pair, Ratio};

/// `None` if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then(|| median_of_sorted(&values))
}

fn median_of_sorted(values: &[f64]) -> f64 {
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// `None` if there are no values.
pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<_> = values.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians() {
        assert_eq!(median([3.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([4.0, 1.0, 2.0, 100.0]), Some(3.0));
        assert_eq!(median([]), None);
    }

    #[test]
    fn halving_cancels_doubling() {
        assert_eq!(geometric_mean([0.5, 2.0]), Some(1.0));
        assert_eq!(geometric_mean([]), None);
    }
}
