//! What a sweep would cost, from one real build and the budget for timing.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::Backend;

use crate::benchmark::Workload;
use crate::coreclr::CoreClr;
use crate::{Failure, ReadySweep, ResultsFolder, effort};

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

impl ReadySweep<'_> {
    pub fn estimate(&self) -> Result<Estimate> {
        let (experiment, programs) = (self.sweep.experiment, &self.programs.compiled);
        let cells = experiment.cells.iter().map(|cell| cell.effective_knobs()).unique().count();
        let (builds, benchmarks) =
            (cells * programs.len(), self.programs.names().count() - self.programs.mistakes().count());
        let counts = experiment.measurement.counts && experiment.is_for(Backend::Native);
        let repeat = if experiment.is_for(Backend::Native) { COST_OF_A_REPEAT } else { 1.0 };
        let time = self.try_one()?.map(|(build, treatment)| {
            let with = |binaries: usize| {
                let cold = (1 + usize::from(counts)) * binaries;
                let per_program = cold as f64 + (cells - binaries) as f64 * repeat;
                build.mul_f64(per_program * programs.len() as f64 / rayon::current_num_threads() as f64)
                    + treatment.mul_f64((binaries * benchmarks) as f64)
            };
            (with(cells.min(2)), with(cells))
        });
        let mistakes = self.programs.mistakes().map(|(name, failure)| (name.clone(), failure.clone())).collect();
        Ok(Estimate { programs: programs.len(), benchmarks, builds, time, mistakes })
    }

    /// How long a build takes, and the timing of a treatment, for the first program that works.
    fn try_one(&self) -> Result<Option<(Duration, Duration)>> {
        let (experiment, limits) = (self.sweep.experiment, &self.sweep.experiment.measurement);
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let folder = ResultsFolder::create(scratch.path())?;
        for program in &self.programs.compiled {
            let usable = program.benchmarks.iter().filter(|benchmark| benchmark.refusal.is_none()).collect_vec();
            let Some(first) = usable.first() else { continue };
            let attempt = || {
                let start = Instant::now();
                let built =
                    self.builder.build(&Workload::of(program, usable.clone()), experiment.baseline(), &folder)?;
                // A cached build still knows how long it took.
                let build = start.elapsed().max(Duration::from_millis(built.row.compile_ms));
                let coreclr = CoreClr::for_experiment(self.sweep.sdk, experiment);
                let reference = first.reference(coreclr, &program.assembly, limits.run_timeout())?;
                Ok((build, effort::cost_of_treatment(&reference.check(&built.row.binary, &built.launcher)?, limits)?))
            };
            if let Ok(costs) = Failure::contain(attempt())? {
                return Ok(Some(costs));
            }
        }
        Ok(None)
    }
}
