//! The standard normal distribution.

use std::f64::consts::SQRT_2;

/// The value that is exceeded with chance `tail`, which must be at most a half.
pub(crate) fn quantile(tail: f64) -> f64 {
    let (mut low, mut high) = (0.0, 40.0);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        if libm::erfc(middle / SQRT_2) / 2.0 > tail { low = middle } else { high = middle }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_textbook_table() {
        assert_eq!([0.025, 0.001].map(|tail| format!("{:.6}", quantile(tail))), ["1.959964", "3.090232"]);
    }
}
