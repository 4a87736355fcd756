//! The null distribution of Wilcoxon's signed-rank statistic.

use crate::normal;

/// The exact distribution takes cubic time. Past this many differences, the normal one is as good.
const EXACT_UP_TO: usize = 50;

/// The greatest statistic that is significant for `n` differences, which is also how many Walsh averages lie beyond
/// a bound that misses with chance `tail`. `None` if `n` is too small for any to be.
pub(crate) fn critical_value(n: usize, tail: f64) -> Option<usize> {
    if n <= EXACT_UP_TO { exact(n, tail) } else { Some(approximate(n, tail)) }
}

fn exact(n: usize, tail: f64) -> Option<usize> {
    // `ways[sum]` counts the subsets of the ranks so far that add up to `sum`.
    let mut ways = vec![0u64; n * (n + 1) / 2 + 1];
    ways[0] = 1;
    for rank in 1..=n {
        for sum in (rank..ways.len()).rev() {
            ways[sum] += ways[sum - rank];
        }
    }
    let allowed = tail * (1u64 << n) as f64;
    let cumulative = ways.iter().scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    cumulative.take_while(|&total| total as f64 <= allowed).count().checked_sub(1)
}

fn approximate(n: usize, tail: f64) -> usize {
    let n = n as f64;
    let mean = n * (n + 1.0) / 4.0;
    let deviation = (n * (n + 1.0) * (2.0 * n + 1.0) / 24.0).sqrt();
    (mean - normal::quantile(tail) * deviation - 0.5) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_textbook_table() {
        let at = |tail| [5, 6, 10, 20, 30].map(|n| critical_value(n, tail));
        assert_eq!(at(0.025), [None, Some(0), Some(8), Some(52), Some(137)]);
        assert_eq!(at(0.005), [None, None, Some(3), Some(37), Some(109)]);
    }

    #[test]
    fn the_approximation_takes_over_on_the_safe_side() {
        assert_eq!((exact(EXACT_UP_TO, 0.025), approximate(EXACT_UP_TO, 0.025)), (Some(434), 433));
    }
}
