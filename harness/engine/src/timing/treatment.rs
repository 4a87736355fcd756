//! A benchmark in one binary against the baseline's, and what has been seen of the two.

use std::time::Duration;

use pgolab_model::{EffortRow, Failure, SampleRow, Side, pairs};
use pgolab_stats::gate::Kind;
use pgolab_stats::{Allocation, Pairs, bytes_per_operation};

use super::verified::Verified;

#[derive(Clone)]
pub(crate) struct Treatment {
    pub program: String,
    pub base: Verified,
    pub head: Verified,
    /// Its `calls` are 0 unless it is being timed.
    pub effort: EffortRow,
    pub pairs: Pairs,
    /// The side that failed while it was timed, and how.
    pub failure: Option<(Side, Failure)>,
    /// By the kind of pair.
    tallies: [Tally; 2],
}

/// What the pairs of one kind have cost and allocated.
#[derive(Clone, Default)]
struct Tally {
    spent: Duration,
    /// By side.
    allocations: [Vec<Allocation>; 2],
}

impl Treatment {
    pub fn new(program: &str, base: Verified, head: Verified) -> Self {
        let (effort, pairs, failure, tallies) = Default::default();
        Self { program: program.into(), base, head, effort, pairs, failure, tallies }
    }

    pub fn name(&self) -> &str {
        &self.head.benchmark().name
    }

    pub fn side(&self, side: Side) -> &Verified {
        if side == Side::Base { &self.base } else { &self.head }
    }

    pub fn is_same_code(&self) -> bool {
        self.base.binary == self.head.binary
    }

    pub fn is_being_timed(&self) -> bool {
        self.effort.calls > 0 && self.failure.is_none()
    }

    pub fn count(&self, kind: Kind) -> usize {
        if kind == Kind::Short { self.pairs.short.len() } else { self.pairs.long.len() }
    }

    /// How long its pairs of this kind have taken in this run. Time in which we were suspended is no part of it.
    pub fn spent(&self, kind: Kind) -> Duration {
        self.tallies[kind as usize].spent
    }

    pub fn allocations(&self, kind: Kind, side: Side) -> &[Allocation] {
        &self.tallies[kind as usize].allocations[side as usize]
    }

    pub fn bytes_per_operation(&self, side: Side) -> Option<f64> {
        bytes_per_operation(self.allocations(Kind::Short, side), self.allocations(Kind::Long, side))
    }

    pub fn add_cost(&mut self, kind: Kind, cost: Duration) {
        self.tallies[kind as usize].spent += cost;
    }

    pub fn add_pair(&mut self, kind: Kind, rows: &[SampleRow; 2]) {
        match kind {
            Kind::Short => self.pairs.short.push(pairs::times(rows)),
            Kind::Long => pairs::add_long_pair(&mut self.pairs, rows),
        }
        for SampleRow { side, allocated_bytes, operations, .. } in rows {
            let allocation = allocated_bytes.map(|bytes| Allocation { bytes, operations: *operations });
            self.tallies[kind as usize].allocations[*side as usize].extend(allocation);
        }
    }
}
