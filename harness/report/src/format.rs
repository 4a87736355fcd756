//! Numbers as people read them.

use itertools::Itertools;
use pgolab_stats::Ratio;

/// A ratio as the change that it stands for. One that rounds to nothing has no sign.
pub fn percent(ratio: f64, decimals: usize) -> String {
    let signed = format!("{:+.decimals$}%", (ratio - 1.0) * 100.0);
    if signed.contains(|digit| ('1'..='9').contains(&digit)) { signed } else { signed[1..].into() }
}

/// A ratio as a change, with its bounds.
pub fn with_interval(ratio: Ratio) -> String {
    format!(
        "{} ({})",
        percent(ratio.estimate, 1),
        if ratio == Ratio::ONE { "same code".into() } else { interval(ratio) }
    )
}

/// The bounds of a ratio, as changes.
pub fn interval(ratio: Ratio) -> String {
    format!("{} to {}", percent(ratio.low, 1), percent(ratio.high, 1))
}

/// With commas between thousands.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

pub fn signed_count(number: i64) -> String {
    let sign = ["-", "", "+"][(number.signum() + 1) as usize];
    format!("{sign}{}", count(number.unsigned_abs()))
}

/// For nouns whose plural takes an `s`.
pub fn plural(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number as u64), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_change_has_no_sign() {
        assert_eq!([0.99999, 1.0, 1.00001, 0.9999].map(|it| percent(it, 2)), ["0.00%", "0.00%", "0.00%", "-0.01%"]);
    }

    #[test]
    fn thousands_are_separated() {
        assert_eq!([0, 999, -1000, 1_234_567].map(signed_count), ["0", "+999", "-1,000", "+1,234,567"]);
    }
}
