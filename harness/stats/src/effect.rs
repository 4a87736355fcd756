//! How much one axis of a grid matters.

use crate::geometric_mean;

/// What changing one knob does to a ratio, averaged over the other knobs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MainEffect {
    /// The place of the value with the least mean.
    pub best: usize,
    /// The greatest of the values' means over the least.
    pub spread: f64,
    /// The share of the variance of the log ratios that the knob explains by itself.
    pub variance_share: f64,
}

impl MainEffect {
    /// Takes the ratios seen at each of the knob's values. `None` if there are no values, or one has no ratios.
    pub fn of(ratios_by_value: &[Vec<f64>]) -> Option<Self> {
        let means: Option<Vec<_>> = ratios_by_value.iter().map(|ratios| geometric_mean(ratios.clone())).collect();
        let means = means?;
        let overall = geometric_mean(ratios_by_value.concat())?;
        let square = |ratio: f64| (ratio / overall).ln().powi(2);
        let total: f64 = ratios_by_value.iter().flatten().copied().map(square).sum();
        let between: f64 = means.iter().zip(ratios_by_value).map(|(&mean, own)| square(mean) * own.len() as f64).sum();

        let best = (0..means.len()).min_by(|&a, &b| means[a].total_cmp(&means[b]))?;
        let spread = means.iter().copied().fold(0.0, f64::max) / means[best];
        // Equal ratios still differ from their mean by rounding.
        Some(Self { best, spread, variance_share: if total > 1e-18 { between / total } else { 0.0 } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effect(ratios_by_value: &[&[f64]]) -> String {
        let owned: Vec<_> = ratios_by_value.iter().map(|ratios| ratios.to_vec()).collect();
        let MainEffect { best, spread, variance_share } = MainEffect::of(&owned).unwrap();
        format!("{best} {spread:.2} {variance_share:.2}")
    }

    #[test]
    fn a_knob_explains_all_some_or_none_of_the_variation() {
        assert_eq!(effect(&[&[2.0, 2.0], &[1.0, 1.0]]), "1 2.00 1.00");
        assert_eq!(effect(&[&[1.0, 2.0], &[2.0, 4.0]]), "0 2.00 0.50");
        assert_eq!(effect(&[&[1.0, 2.0], &[1.0, 2.0]]), "0 1.00 0.00");
        assert_eq!(effect(&[&[0.7; 3], &[0.7; 3]]), "0 1.00 0.00");
    }
}
