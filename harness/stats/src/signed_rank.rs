//! The null distribution of Wilcoxon's signed-rank statistic.

/// The chance that a 95% interval misses on one given side.
const TAIL: f64 = 0.025;
const NORMAL_QUANTILE: f64 = 1.959_964;

/// The exact distribution takes cubic time. Past this many differences, the normal one is as good.
const EXACT_UP_TO: usize = 50;

/// The greatest statistic that is significant for `n` differences, which is also how many Walsh averages lie beyond
/// each end of the interval. `None` if `n` is too small for any to be.
pub(crate) fn critical_value(n: usize) -> Option<usize> {
    if n <= EXACT_UP_TO { exact(n) } else { Some(approximate(n)) }
}

fn exact(n: usize) -> Option<usize> {
    // `ways[sum]` counts the subsets of the ranks so far that add up to `sum`.
    let mut ways = vec![0u64; n * (n + 1) / 2 + 1];
    ways[0] = 1;
    for rank in 1..=n {
        for sum in (rank..ways.len()).rev() {
            ways[sum] += ways[sum - rank];
        }
    }
    let allowed = TAIL * (1u64 << n) as f64;
    let cumulative = ways.iter().scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    cumulative.take_while(|&total| total as f64 <= allowed).count().checked_sub(1)
}

fn approximate(n: usize) -> usize {
    let n = n as f64;
    let mean = n * (n + 1.0) / 4.0;
    let deviation = (n * (n + 1.0) * (2.0 * n + 1.0) / 24.0).sqrt();
    (mean - NORMAL_QUANTILE * deviation - 0.5) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_textbook_table() {
        assert_eq!([5, 6, 10, 20, 30].map(critical_value), [None, Some(0), Some(8), Some(52), Some(137)]);
    }

    #[test]
    fn the_approximation_takes_over_on_the_safe_side() {
        assert_eq!((exact(EXACT_UP_TO), approximate(EXACT_UP_TO)), (Some(434), 433));
    }
}
