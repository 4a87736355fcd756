//! What a sweep would cost, from one real build and the budget for timing.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_corpus::{Program, Workload};
use pgolab_model::{BuildStore, Failure, Silent};

use crate::Plan;
use crate::timing::{Treatment, Verified, effort};

/// A cell that repeats another's code costs about this share of a cold build.
const COST_OF_A_REPEAT: f64 = 0.02;

#[derive(Clone, Debug)]
pub struct Estimate {
    pub programs: usize,
    pub benchmarks: usize,
    pub builds: usize,
    /// If all of a program's cells but the baseline give one binary, and if each gives its own. Both suppose an empty
    /// cache. Absent if no program builds.
    pub time: Option<(Duration, Duration)>,
    /// The files that do not compile and the benchmarks that are not well formed, by name.
    pub mistakes: Vec<(String, Failure)>,
}

impl Plan {
    pub fn estimate(&self) -> Result<Estimate> {
        let (experiment, programs) = (&self.experiment, &self.corpus.programs);
        let cells = experiment.cells.iter().map(|cell| cell.effective_values()).unique().count();
        let benchmarks = self.corpus.names().count() - self.corpus.mistakes().count();
        let capabilities = self.toolchains.capabilities(experiment.baseline());
        let builds_of_a_binary = if experiment.measurement.counts && capabilities.counts_calls { 2 } else { 1 };
        let repeat = if capabilities.shares_work { COST_OF_A_REPEAT } else { 1.0 };

        let mut attempts = programs
            .iter()
            .filter(|it| it.usable_benchmarks().next().is_some())
            .map(|it| Failure::contain(self.try_one(it)));
        let costs = attempts.find_map(|attempt| attempt.map(Result::ok).transpose()).transpose()?;
        let time = costs.map(|(build, treatment)| {
            let with = |binaries: usize| {
                let per_program = (builds_of_a_binary * binaries) as f64 + (cells - binaries) as f64 * repeat;
                build.mul_f64(per_program * programs.len() as f64 / rayon::current_num_threads() as f64)
                    + treatment.mul_f64((binaries * benchmarks) as f64)
            };
            (with(cells.min(2)), with(cells))
        });
        let mistakes = self.corpus.mistakes().map(|(name, failure)| (name.clone(), failure.clone())).collect();
        Ok(Estimate { programs: programs.len(), benchmarks, builds: cells * programs.len(), time, mistakes })
    }

    /// How long a build of this program takes, and the timing of a treatment of its first benchmark.
    fn try_one(&self, program: &Program) -> Result<(Duration, Duration)> {
        let (cell, store, start) = (self.experiment.baseline(), BuildStore::temporary()?, Instant::now());
        let usable = program.usable_benchmarks().collect_vec();
        let row = self.toolchains.build(&Workload::of(program, usable.clone()), &[cell], &store, &Silent)?.remove(0)?;
        // A cached build still knows how long it took.
        let build = start.elapsed().max(Duration::from_millis(row.compile_ms));

        let executable =
            self.toolchains.of(cell).load(program, &cell.settings, &row, &store)?.context("it cannot be run")?;
        let binary = Verified::check(self.corpus.judge.reference(program, usable[0])?.into(), executable, &row.binary)?;
        let control = Treatment::new(&program.name, binary.clone(), binary);
        Ok((build, effort::cost_of(&control, &self.experiment.measurement)?))
    }
}
