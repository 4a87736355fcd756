//! A short pair: one sample of each side, which prices the typical call.

use anyhow::Result;
use pgolab_backend::{Placement, Sample};
use pgolab_model::{Failure, Side};

use super::verified::Verified;

/// One side of a pair.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub side: Side,
    pub binary: &'a Verified,
    pub placement: Placement,
}

/// What each runner did, or which side failed and how.
pub(super) type PairOutcome = Result<[Sample; 2], (Side, Failure)>;

/// Runs one side and then the other, each in a fresh process.
pub(super) fn run(runners: [Runner<'_>; 2], calls: u64) -> Result<PairOutcome> {
    let mut samples: [Sample; 2] = Default::default();
    for (Runner { side, binary, placement }, sample) in runners.into_iter().zip(&mut samples) {
        match Failure::contain(binary.sample(calls, placement))? {
            Ok(measured) => *sample = measured,
            Err(failure) => return Ok(Err((side, failure))),
        }
    }
    Ok(Ok(samples))
}
