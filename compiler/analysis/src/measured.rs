//! What an instrumented run counted.

use pgoc_types::Method;
use rustc_hash::FxHashMap;

use crate::{CallPoint, Target};

#[derive(Default)]
pub struct Measurements {
    targets: FxHashMap<CallPoint, FxHashMap<Target, u64>>,
    /// By the block's number in the method's imported body. The entry is 0.
    blocks: FxHashMap<(Method, u32), u64>,
}

impl Measurements {
    pub fn add_calls(&mut self, point: CallPoint, target: Target, count: u64) {
        *self.targets.entry(point).or_default().entry(target).or_default() += count;
    }

    pub fn add_block_runs(&mut self, method: Method, block: u32, count: u64) {
        *self.blocks.entry((method, block)).or_default() += count;
    }

    pub fn block_runs(&self, method: Method, block: u32) -> u64 {
        self.blocks.get(&(method, block)).copied().unwrap_or(0)
    }

    /// In no particular order.
    pub(crate) fn histogram(&self, point: CallPoint) -> impl Iterator<Item = (Target, u64)> {
        self.targets.get(&point).into_iter().flatten().map(|(&target, &count)| (target, count))
    }
}
