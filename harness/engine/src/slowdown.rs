//! A regression that calibration makes on purpose, out of extra calls.

use crate::long_run::RARE_CALLS;

/// Each holds the share by which the mean call grows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Slowdown {
    None,
    /// Every call is slower.
    Even(f64),
    /// One call in [`RARE_CALLS`] bears it all.
    Rare(f64),
}

impl Slowdown {
    /// How many calls' worth of work a process does in `calls` calls, when it has made `earlier` ones.
    pub fn work(self, earlier: u64, calls: u64) -> f64 {
        let slowed_calls = match self {
            Self::None => 0.0,
            Self::Even(share) => share * calls as f64,
            Self::Rare(share) => share * (((earlier + calls) / RARE_CALLS - earlier / RARE_CALLS) * RARE_CALLS) as f64,
        };
        calls as f64 + slowed_calls
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_slowdown_falls_on_one_call_and_has_the_same_mean() {
        let work = |slowdown: Slowdown| [0, 9_990, 10_000].map(|earlier| slowdown.work(earlier, 10));
        assert_eq!(work(Slowdown::Even(0.5)), [15.0; 3]);
        assert_eq!(work(Slowdown::Rare(0.5)), [10.0, 5010.0, 10.0]);
        assert_eq!(Slowdown::Rare(0.5).work(0, 40_000), Slowdown::Even(0.5).work(0, 40_000));
    }
}
