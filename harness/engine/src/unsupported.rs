//! Takes out of a program the benchmarks that a toolchain cannot run, so that they cost the others nothing.
//!
//! To pgoc the benchmarks are a library of their driver, so what it does not support is mostly a trap, which only a run
//! can lay to one benchmark. Left in, that code would swell every size, and stop the training of a measured profile.

use anyhow::Result;
use itertools::Itertools;
use pgolab_backend::{Backend, Toolchains};
use pgolab_corpus::{Benchmark, Corpus, Expected, Loader, Program, Workload};
use pgolab_host::in_parallel;
use pgolab_model::{Attempt, BuildRow, BuildStore, Experiment, Failure, Progress, Settings, Silent};

/// Gives each such benchmark a [`Benchmark::refusal`]. Only the first toolchain that lacks features is asked, so a later
/// one that supports less is seen to fail.
pub(crate) fn set_aside(
    corpus: &mut Corpus,
    experiment: &Experiment,
    toolchains: &Toolchains,
    loader: &Loader,
    progress: &dyn Progress,
) -> Result<()> {
    let is_shared = |program: &Program| program.benchmarks.len() > 1;
    let shared = corpus.programs.iter().filter(|program| is_shared(program)).collect_vec();
    let cell = experiment.cells.iter().find(|cell| toolchains.capabilities(cell).lacks_features);
    let Some(cell) = cell.filter(|_| !shared.is_empty()) else { return Ok(()) };
    // That cell's builds are cached, and needed anyway.
    let settings = if cell.settings.is_cacheable() { &cell.settings } else { &Settings::default() };
    let test = SupportTest { backend: toolchains.of(cell), settings, loader, store: BuildStore::temporary()? };

    let tested = in_parallel("Trying benchmarks", &shared, progress, |&program| test.run(program.clone()))?;
    corpus.programs.iter_mut().filter(|program| is_shared(program)).set_from(tested);
    Ok(())
}

/// A build and a run that are made only to see what is refused.
struct SupportTest<'a> {
    backend: &'a dyn Backend,
    settings: &'a Settings,
    loader: &'a Loader,
    store: BuildStore,
}

impl SupportTest<'_> {
    fn run(&self, mut program: Program) -> Result<Program> {
        let (inputs, mut tried) = (program.inputs.clone(), program.usable_benchmarks().cloned().collect_vec());
        self.mark(&mut program, &mut tried)?;
        program.benchmarks.iter_mut().filter(|it| it.refusal.is_none()).set_from(tried);
        let kept = program.usable_benchmarks().cloned().collect_vec();
        if kept.len() < program.benchmarks.len() || program.inputs != inputs {
            self.loader.drive_only(&mut program, &kept)?;
        }
        Ok(program)
    }

    /// Any other failure is left for the sweep to meet. If they are refused together, each half is tried by itself.
    fn mark(&self, program: &mut Program, benchmarks: &mut [Benchmark]) -> Result<()> {
        let refusal = match self.build(program, benchmarks)? {
            Ok(build) => return self.mark_traps(program, &build, benchmarks),
            Err(failure) => failure.as_unsupported(),
        };
        let is_all = benchmarks.len() == program.usable_benchmarks().count();
        if refusal.is_none() || benchmarks.len() == 1 || (is_all && self.is_refused_anyway(program)?) {
            benchmarks.iter_mut().for_each(|benchmark| benchmark.refusal = refusal.clone());
            return Ok(());
        }
        for half in benchmarks.chunks_mut(benchmarks.len().div_ceil(2)) {
            self.loader.drive_only(program, half)?;
            self.mark(program, half)?;
        }
        Ok(())
    }

    fn mark_traps(&self, program: &Program, build: &BuildRow, benchmarks: &mut [Benchmark]) -> Result<()> {
        let Some(executable) = self.backend.load(program, self.settings, build, &self.store)? else { return Ok(()) };
        for benchmark in benchmarks {
            let outcome = Failure::contain(executable.observe(benchmark))?;
            let failure = outcome.and_then(|observed| Expected::unchecked(0).compare(&observed)).err();
            benchmark.refusal = failure.and_then(|failure| failure.as_unsupported());
        }
        Ok(())
    }

    /// Whether it is refused even with no benchmarks, as it is for a runtime setting that pgoc cannot honour.
    fn is_refused_anyway(&self, program: &mut Program) -> Result<bool> {
        self.loader.drive_only(program, &[])?;
        Ok(self.build(program, &[])?.is_err_and(|failure| failure.as_unsupported().is_some()))
    }

    fn build(&self, program: &Program, benchmarks: &[Benchmark]) -> Result<Attempt<BuildRow>> {
        Ok(self.backend.build(&Workload::of(program, benchmarks), &[self.settings], &self.store, &Silent)?.remove(0))
    }
}
