//! Groups the journal's samples and long runs into each treatment's pairs.

use std::collections::HashMap;

use pgolab_stats::{Pair, Pairs};

use crate::rows::{SampleRow, Side};

/// The pairs of each treatment, keyed by benchmark and head binary.
pub type PairsByTreatment<'a> = HashMap<(&'a str, &'a str), Pairs>;

/// Requires that the two rows of a pair be next to each other, as the journal has them.
pub fn by_treatment<'a>(samples: &'a [SampleRow], long_runs: &'a [SampleRow]) -> PairsByTreatment<'a> {
    let mut all = PairsByTreatment::new();
    for rows in samples.as_chunks().0 {
        all.entry(treatment(rows)).or_default().short.push(times(rows));
    }
    for rows in long_runs.as_chunks().0 {
        add_long_pair(all.entry(treatment(rows)).or_default(), rows);
    }
    all
}

pub fn add_long_pair(pairs: &mut Pairs, rows: &[SampleRow; 2]) {
    pairs.long.push(times(rows));
    if let [Some(base), Some(head)] = base_first(rows).map(|row| row.quickest_ns) {
        pairs.quickest.push(Pair { base, head });
    }
}

fn treatment([row, _]: &[SampleRow; 2]) -> (&str, &str) {
    (&row.benchmark, &row.head_binary)
}

/// The nanoseconds of one operation on each side.
pub fn times(rows: &[SampleRow; 2]) -> Pair {
    let [base, head] = base_first(rows).map(SampleRow::nanoseconds_per_operation);
    Pair { base, head }
}

fn base_first([first, second]: &[SampleRow; 2]) -> [&SampleRow; 2] {
    if first.side == Side::Base { [first, second] } else { [second, first] }
}
