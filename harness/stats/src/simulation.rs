//! A noisy machine, for tests.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use crate::Pair;

/// Pairs from a machine whose speed drifts, with a few percent of jitter and one run in twenty badly disturbed.
pub fn noisy_pairs(rng: &mut ChaCha8Rng, count: usize, true_ratio: f64) -> Vec<Pair> {
    let pair = |_| {
        let drift = rng.random_range(1.0..1.5);
        let mut noise =
            || if rng.random_bool(0.05) { rng.random_range(1.2..4.0) } else { rng.random_range(0.97..1.03) };
        Pair { base: drift * noise(), head: drift * noise() * true_ratio }
    };
    (0..count).map(pair).collect()
}

/// Long pairs from the same machine. Disturbances average out in them, but the jitter of each process's layout stays.
pub fn long_pairs(rng: &mut ChaCha8Rng, count: usize, true_ratio: f64) -> Vec<Pair> {
    let pair = |_| {
        let drift = rng.random_range(1.0..1.5);
        let mut noise = || rng.random_range(0.97..1.03);
        Pair { base: drift * noise(), head: drift * noise() * true_ratio }
    };
    (0..count).map(pair).collect()
}

/// The quickest turns of a long pair. They have its layouts, but not the factor that rare costs add to its head.
pub fn quickest_pair(rng: &mut ChaCha8Rng, long: Pair, rare_costs: f64) -> Pair {
    let mut noise = || rng.random_range(0.98..1.02);
    Pair { base: long.base * noise(), head: long.head * noise() / rare_costs }
}
