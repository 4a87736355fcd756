//! Samples of a running benchmark's call stack.

use std::collections::BTreeMap;

/// One method on a stack.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub method: String,
    /// Whether its code is part of that of the frame before it.
    pub is_inlined: bool,
    /// The line that it had reached, as `FILE:LINE`.
    pub line: Option<String>,
}

/// The outermost frame comes first. There is at least one.
pub type Stack = Vec<Frame>;

/// How often each stack was seen.
#[derive(Clone, Debug, Default)]
pub struct StackSamples(pub BTreeMap<Stack, u64>);

impl StackSamples {
    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }
}

impl Extend<Stack> for StackSamples {
    fn extend<T: IntoIterator<Item = Stack>>(&mut self, stacks: T) {
        stacks.into_iter().for_each(|stack| *self.0.entry(stack).or_default() += 1);
    }
}
