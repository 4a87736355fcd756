//! Likelihoods that the user supplies, in a table of the form that `pgoc candidates` writes.

use pgoc_types::CallPoint;
use rustc_hash::FxHashMap;

use crate::Candidate;

/// For each call that the table names, its candidates by rank.
#[derive(Default)]
pub struct Likelihoods(FxHashMap<CallPoint, Vec<Candidate>>);

impl Likelihoods {
    pub(crate) fn at(&self, point: CallPoint) -> Vec<Candidate> {
        self.0.get(&point).cloned().unwrap_or_default()
    }
}
