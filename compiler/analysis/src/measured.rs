//! What instrumented code has counted.

use pgoc_types::Method;

use crate::{CallPoint, Dispatch, Target};

pub trait Measurements: Sync {
    /// By the block's number in the method's own body. The entry is 0.
    fn block_runs(&self, method: Method, block: u32) -> u64;

    /// How often a call has reached each target, in no particular order.
    fn histogram(&self, point: CallPoint, callee: Dispatch) -> Vec<(Target, u64)>;

    /// Whether the run is over. Until then, code that has not run may well be about to.
    fn is_complete(&self) -> bool;
}
