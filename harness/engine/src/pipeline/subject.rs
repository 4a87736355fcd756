//! What the pipeline has learned of one program.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use pgolab_backend::Executable;
use pgolab_corpus::{Benchmark, Program, Reference, Workload};
use pgolab_model::{Attempt, BuildRow};

use crate::timing::{Treatment, Verified};

/// Outcomes by the place of their cell in the experiment.
pub(crate) type ByCell<T> = BTreeMap<usize, Attempt<T>>;

pub(crate) struct Subject<'a> {
    pub program: &'a Program,
    /// The benchmarks that CoreCLR can run, with those of other shards, since a build must not depend on the split.
    pub runnable: Vec<&'a Benchmark>,
    pub cases: Vec<Case<'a>>,
    pub builds: ByCell<Build>,
}

#[derive(Clone)]
pub(crate) struct Build {
    pub row: BuildRow,
    /// Absent if only its size is known.
    pub executable: Option<Arc<dyn Executable>>,
}

/// One benchmark, with its right result and the check of each cell against that.
pub(crate) struct Case<'a> {
    pub benchmark: &'a Benchmark,
    pub reference: Attempt<Arc<Reference>>,
    pub checks: ByCell<Verified>,
}

impl<'a> Subject<'a> {
    pub fn workload(&self) -> Workload<'a> {
        Workload::of(self.program, self.runnable.iter().copied())
    }

    /// Each distinct binary that passed, against the baseline's. That includes the baseline's own, which is the control.
    pub fn treatments(&self) -> impl Iterator<Item = Treatment> {
        let program = &self.program.name;
        self.cases.iter().flat_map(move |case| {
            let base = case.checks.get(&0).and_then(|check| check.as_ref().ok());
            let heads = case.checks.values().flatten().unique_by(|head| &head.binary);
            heads.filter_map(move |head| Some(Treatment::new(program, base?.clone(), head.clone())))
        })
    }
}
