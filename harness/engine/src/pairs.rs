//! Groups the journal's samples and long runs into each treatment's pairs.

use std::collections::HashMap;

use itertools::Itertools;
use pgolab_stats::{Pair, Pairs};

use crate::journal::{SampleRow, Side};

/// Keyed by benchmark and head binary.
pub type PairsByTreatment<'a> = HashMap<(&'a str, &'a str), Pairs>;

/// The two rows of a pair are next to each other, as the journal has them.
pub fn by_treatment<'a>(samples: &'a [SampleRow], long_runs: &'a [SampleRow]) -> PairsByTreatment<'a> {
    let mut all = PairsByTreatment::new();
    for (treatment, pair) in pairs(samples) {
        all.entry(treatment).or_default().short.push(pair);
    }
    for (treatment, pair) in pairs(long_runs) {
        all.entry(treatment).or_default().long.push(pair);
    }
    all
}

fn pairs(rows: &[SampleRow]) -> impl Iterator<Item = ((&str, &str), Pair)> {
    rows.iter().tuples().map(|(first, second)| {
        let sides = if first.side == Side::Base { [first, second] } else { [second, first] };
        let [base, head] = sides.map(SampleRow::nanoseconds_per_operation);
        ((&*first.benchmark, &*first.head_binary), Pair { base, head })
    })
}

impl SampleRow {
    pub fn nanoseconds_per_operation(&self) -> f64 {
        self.elapsed_ns as f64 / self.operations as f64
    }
}
