//! The sampled cells, and the time that each spends under some name.

use std::collections::BTreeMap;

use itertools::Itertools;
use pgolab_model::{Stack, StackSamples};
use pgolab_stats::Ratio;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;

pub struct Hotspots<'a> {
    pub(super) benchmark: &'a str,
    /// One cell, or the base and the head.
    pub(super) cells: Vec<SampledCell<'a>>,
}

pub(super) struct SampledCell<'a> {
    pub name: &'a str,
    pub samples: &'a StackSamples,
    /// Its time over the first cell's.
    pub time: Ratio,
}

/// Some of each cell's time, as a fraction of the first cell's whole time.
#[derive(Clone, Copy, Default)]
pub(super) struct Time {
    pub base: f64,
    /// With one cell, it is the same as `base`.
    pub head: f64,
    /// Half the width of a 95% interval for the change.
    pub margin: f64,
}

impl Time {
    pub fn change(self) -> f64 {
        self.head - self.base
    }
}

impl<'a> Hotspots<'a> {
    pub fn new(benchmark: &'a str, names: &[&'a str], samples: &'a [StackSamples], time_ratio: Option<Ratio>) -> Self {
        let times = [Ratio::ONE].into_iter().chain(time_ratio);
        let cells =
            names.iter().zip(samples).zip(times).map(|((name, samples), time)| SampledCell { name, samples, time });
        Self { benchmark, cells: cells.collect() }
    }

    pub(super) fn is_difference(&self) -> bool {
        self.cells.len() > 1
    }

    pub(super) fn head(&self) -> &SampledCell<'a> {
        self.cells.last().expect("there is a cell")
    }

    /// The time under each key. A sample counts once for each distinct key that its stack gives.
    pub(super) fn times<Key: Ord + Clone>(&self, keys: impl Fn(&'a Stack) -> Vec<Key>) -> BTreeMap<Key, Time> {
        let (cells, mut counts) = ([&self.cells[0], self.head()], BTreeMap::<Key, [u64; 2]>::new());
        for (side, cell) in cells.iter().enumerate() {
            for (stack, count) in &cell.samples.0 {
                keys(stack).into_iter().sorted().dedup().for_each(|key| counts.entry(key).or_default()[side] += count);
            }
        }
        let (totals, ratio) = (cells.map(|cell| cell.samples.total() as f64), self.head().time);
        let time = |counts: [u64; 2]| {
            let [base, head] = [0, 1].map(|side| counts[side] as f64 / totals[side]);
            let from_samples = [(base, totals[0], 1.0), (head, totals[1], ratio.estimate)]
                .map(|(share, total, scale)| Z * scale * (share * (1.0 - share) / total).sqrt());
            let from_timing = head * (ratio.high - ratio.low) / 2.0;
            Time {
                base,
                head: head * ratio.estimate,
                margin: from_samples[0].hypot(from_samples[1]).hypot(from_timing),
            }
        };
        counts.into_iter().map(|(key, counts)| (key, time(counts))).collect()
    }
}

/// A clone counts as the method that it is a copy of, so that cells can be compared.
pub(super) fn source_method(name: &str) -> &str {
    name.split_once(" (clone for ").map_or(name, |(original, _)| original)
}
