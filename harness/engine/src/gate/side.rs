//! One side of a gate: each program as built, with the results that its benchmarks should give.

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::record::BuildRecord;

use crate::backend::{Builder, Built};
use crate::benchmark::{Benchmark, Workload};
use crate::expected::Expected;
use crate::experiment::Cell;
use crate::launcher::Launcher;
use crate::programs::Programs;
use crate::sweep::in_parallel;
use crate::{Failure, Progress, ResultsFolder};

pub(super) struct Side {
    pub description: String,
    pub programs: Vec<SideProgram>,
}

pub(super) struct SideProgram {
    pub name: String,
    pub artifact: Result<Artifact, Failure>,
    pub cases: Vec<Case>,
}

pub(super) struct Artifact {
    pub binary: String,
    pub code_bytes: u64,
    /// Absent from a baseline that was saved without its binaries.
    pub runnable: Option<(Launcher, BuildRecord)>,
}

/// A benchmark, and what CoreCLR made of it.
#[derive(Clone)]
pub(super) struct Case {
    pub benchmark: Benchmark,
    pub expected: Result<Expected, Failure>,
    /// How to run it on CoreCLR. A stored baseline has no assembly to run.
    pub judge: Option<Launcher>,
}

impl SideProgram {
    pub fn has_old_driver(&self) -> bool {
        self.cases.iter().any(|case| case.benchmark.has_old_driver)
    }
}

impl Side {
    /// `cases` has those of each compiled program.
    pub fn build(
        description: String,
        (builder, cell): (&Builder<'_>, &Cell),
        (programs, cases): (&Programs<'_>, &[Vec<Case>]),
        folder: &ResultsFolder,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let jobs = programs.compiled.iter().zip(cases).collect_vec();
        let mut built = in_parallel(&format!("Building the {}", cell.name), &jobs, progress, |&(program, cases)| {
            let working = cases.iter().filter(|case| case.expected.is_ok()).map(|case| &case.benchmark).collect_vec();
            let workload = Workload::of(program, working);
            let artifact = builder.build(&workload, cell, folder).and_then(|Built { row, launcher }| {
                let runnable = Some((launcher, folder.read_record(&row.build)?));
                Ok(Artifact { binary: row.binary, code_bytes: row.code_bytes, runnable })
            });
            Ok(SideProgram { name: program.name.clone(), artifact: Failure::contain(artifact)?, cases: cases.clone() })
        })?;
        let rejected = programs.rejected.iter().cloned();
        built.extend(rejected.map(|(name, failure)| SideProgram { name, artifact: Err(failure), cases: Vec::new() }));
        Ok(Self { description, programs: built })
    }

    pub fn mark_unchecked(&mut self, benchmarks: &[String]) {
        for case in self.programs.iter_mut().flat_map(|program| &mut program.cases) {
            if let Ok(expected) = &mut case.expected
                && benchmarks.contains(&case.benchmark.name)
            {
                *expected = expected.unchecked_between(expected);
            }
        }
    }

    /// Of its programs and their benchmarks.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let benchmarks = self.programs.iter().flat_map(|program| &program.cases).map(|case| &case.benchmark.name);
        self.programs.iter().map(|program| &program.name).chain(benchmarks).map(String::as_str)
    }
}
