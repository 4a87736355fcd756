//! Takes out of a program the benchmarks that the native back end cannot run, so that they cost the others nothing.
//!
//! To pgoc the benchmarks are a library of their driver, so what it does not support is mostly a trap, which only a run
//! can lay to one benchmark. Left in, that code would swell every size, and stop the training of a measured profile.

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::{Backend, Knobs};

use crate::backend::Builder;
use crate::benchmark::{Benchmark, Workload};
use crate::expected::Expected;
use crate::experiment::{Cell, Experiment};
use crate::program::{Program, Workshop};
use crate::programs::Programs;
use crate::reference::Reference;
use crate::sweep::in_parallel;
use crate::{Failure, Progress, ResultsFolder, Status};

struct Sieve<'a> {
    experiment: &'a Experiment,
    workshop: &'a Workshop<'a>,
    builder: &'a Builder<'a>,
    cell: &'a Cell,
    folder: &'a ResultsFolder,
}

impl Programs<'_> {
    /// Those that it takes out stay listed, each with its [`Benchmark::refusal`].
    pub fn set_aside_unsupported(
        &mut self,
        experiment: &Experiment,
        builder: &Builder<'_>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let is_shared = |program: &Program| program.benchmarks.len() > 1;
        let shared = self.compiled.iter().filter(|program| is_shared(program)).collect_vec();
        if shared.is_empty() || !experiment.is_for(Backend::Native) {
            return Ok(());
        }
        // The baseline's builds are cached, and needed anyway.
        let defaults = Cell::new("defaults", &Knobs::default());
        let cell = Some(experiment.baseline()).filter(|cell| !cell.is_measured()).unwrap_or(&defaults);
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let folder = &ResultsFolder::create(scratch.path())?;
        let sieve = Sieve { experiment, workshop: &self.workshop, builder, cell, folder };

        let sifted = in_parallel("Trying benchmarks", &shared, progress, |&program| sieve.sift(program.clone()))?;
        self.compiled.iter_mut().filter(|program| is_shared(program)).set_from(sifted);
        Ok(())
    }
}

impl Sieve<'_> {
    fn sift(&self, mut program: Program) -> Result<Program> {
        let (mut benchmarks, inputs) = (program.benchmarks.clone(), program.inputs.clone());
        let mut tried = well_formed(&program);
        self.mark(&mut program, &mut tried)?;
        benchmarks.iter_mut().filter(|it| it.refusal.is_none()).set_from(tried);
        let kept = benchmarks.iter().filter(|benchmark| benchmark.refusal.is_none()).cloned().collect_vec();
        if kept.len() < benchmarks.len() || program.inputs != inputs {
            self.workshop.drive_only(&mut program, &kept)?;
        }
        program.benchmarks = benchmarks;
        Ok(program)
    }

    /// Any other failure is left for the sweep to meet. If pgoc refuses them together, each half is tried by itself.
    fn mark(&self, program: &mut Program, benchmarks: &mut [Benchmark]) -> Result<()> {
        match Failure::contain(self.builder.build(&Workload::of(program, &*benchmarks), self.cell, self.folder))? {
            Ok(built) => {
                for benchmark in benchmarks {
                    let timeout = self.experiment.measurement.run_timeout();
                    let anything = Reference::new(benchmark, Expected::unchecked(0), None, timeout);
                    let failure = Failure::contain(anything.check(&built.row.binary, &built.launcher))?.err();
                    benchmark.refusal = failure.filter(|failure| failure.status == Status::Unsupported);
                }
            }
            Err(failure) => match (failure.as_refusal(), benchmarks) {
                (None, _) => {}
                (refusal, [only]) => only.refusal = refusal,
                (refusal, all) if all.len() == well_formed(program).len() && self.is_refused_anyway(program)? => {
                    all.iter_mut().for_each(|benchmark| benchmark.refusal = refusal.clone());
                }
                (_, several) => {
                    for half in several.chunks_mut(several.len().div_ceil(2)) {
                        self.workshop.drive_only(program, half)?;
                        self.mark(program, half)?;
                    }
                }
            },
        }
        Ok(())
    }

    /// Even with no benchmarks, as it is for a runtime setting that pgoc cannot honour.
    fn is_refused_anyway(&self, program: &mut Program) -> Result<bool> {
        self.workshop.drive_only(program, &[])?;
        let outcome = Failure::contain(self.builder.build(&Workload::of(program, []), self.cell, self.folder))?;
        Ok(outcome.is_err_and(|failure| failure.as_refusal().is_some()))
    }
}

fn well_formed(program: &Program) -> Vec<Benchmark> {
    program.benchmarks.iter().filter(|benchmark| benchmark.refusal.is_none()).cloned().collect()
}
