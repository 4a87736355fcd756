//! A sweep from start to end. Each phase finishes before the next begins, so nothing competes with the timing.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::{Itertools, iproduct, izip};
use pgoc_contract::{Backend, Mode};
use pgoc_sdk::Sdk;
use rayon::prelude::*;

use crate::backend::{Builder, Built};
use crate::benchmark::{Benchmark, Workload};
use crate::coreclr::CoreClr;
use crate::expected::Expected;
use crate::experiment::{Cell, Experiment};
use crate::journal::{BenchmarkRow, CountRow, Row, latest};
use crate::launcher::Launcher;
use crate::manifest::{Extent, Manifest};
use crate::program::Program;
use crate::programs::Programs;
use crate::recorder::Recorder;
use crate::reference::Reference;
use crate::ryujit::settings;
use crate::shard::{self, Shard, Share};
use crate::timing::{self, Contest};
use crate::{Claim, Compiler, Failure, Occupied, Progress, ResultsFolder, counting, interrupt};

#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub experiment: &'a Experiment,
    pub sdk: &'a Sdk,
    pub compiler: &'a Compiler,
}

/// A sweep whose corpus has been compiled, so that it knows which results are its own.
pub struct ReadySweep<'a> {
    pub(crate) sweep: Sweep<'a>,
    pub(crate) programs: Programs<'a>,
    pub(crate) builder: Builder<'a>,
    pub(crate) manifest: Manifest,
}

/// One run of a sweep, which may be taking up an earlier one.
struct Run<'a> {
    experiment: &'a Experiment,
    sdk: &'a Sdk,
    compiler: &'a Compiler,
    folder: &'a ResultsFolder,
    share: Share<'a>,
}

/// A program with those of its benchmarks that CoreCLR can run, of which there is at least one.
struct Subject<'a> {
    program: &'a Program,
    /// With those of other shards, since a build must not depend on how the sweep is split.
    runnable: Vec<&'a Benchmark>,
    references: Vec<Reference<'a>>,
}

impl<'a> Subject<'a> {
    fn workload(&self) -> Workload<'a> {
        Workload::of(self.program, self.runnable.iter().copied())
    }
}

/// What a subject's builds came to.
struct Binaries<'a> {
    baseline: Option<String>,
    /// Includes the baseline's.
    distinct: Vec<Binary<'a>>,
    by_cell: Vec<Binary<'a>>,
}

#[derive(Clone)]
struct Binary<'a> {
    id: String,
    launcher: Launcher,
    /// The first of those that give it.
    cell: &'a Cell,
}

impl<'a> Sweep<'a> {
    /// Does all that can refuse the experiment, and writes no results.
    pub fn prepare(self, progress: &dyn Progress) -> Result<ReadySweep<'a>> {
        let Experiment { cells, tuning, runtime, .. } = self.experiment;
        let names = cells.iter().flat_map(|cell| cell.knobs.keys()).chain(tuning.knobs.keys());
        settings::ensure_known(names, self.sdk, runtime.as_deref())?;
        let mut programs = Programs::prepare(self.experiment, self.sdk, progress)?;
        let builder = Builder::new(&self, &programs.workshop)?;
        programs.set_aside_unsupported(self.experiment, &builder, progress)?;
        programs.find_data_files(progress)?;
        self.ready(programs, builder)
    }

    /// For programs that another sweep has prepared.
    pub(crate) fn of_compiled(self, programs: Programs<'a>) -> Result<ReadySweep<'a>> {
        let builder = Builder::new(&self, &programs.workshop)?;
        self.ready(programs, builder)
    }

    fn ready(self, programs: Programs<'a>, builder: Builder<'a>) -> Result<ReadySweep<'a>> {
        let manifest = Manifest::new(&self, &programs, builder.jit_hash())?;
        Ok(ReadySweep { sweep: self, programs, builder, manifest })
    }
}

impl ReadySweep<'_> {
    /// Narrows it to one machine's part.
    pub fn only(mut self, shard: Shard) -> Self {
        self.manifest.extent =
            Extent::Shard { shard, work: shard::work_of(shard, self.sweep.experiment, &self.programs) };
        self
    }

    /// Leaves the work to shards, which are merged into its folder.
    pub fn in_shards(mut self, count: Option<u32>) -> Self {
        let shards = count.unwrap_or_else(|| shard::default_count(self.sweep.experiment, &self.programs));
        self.manifest.extent = Extent::Merged { shards };
        self
    }

    pub fn claim(&self, path: &Path) -> Result<Result<Claim, Occupied>> {
        Claim::take(path, &self.manifest)
    }

    /// Adds what the folder's journal and builds still lack. A subject's failure is a result, and no error.
    pub fn run(&self, Claim { folder, .. }: &Claim, progress: &dyn Progress) -> Result<()> {
        if folder.is_finished() {
            return Ok(());
        }
        let Sweep { experiment, sdk, compiler } = self.sweep;
        let run = Run { experiment, sdk, compiler, folder, share: Share::of(&self.manifest) };
        let recorder = &Recorder::open(folder, progress)?;
        for (program, failure) in self.programs.rejected.iter().filter(|(name, _)| run.share.has_benchmark(name)) {
            recorder.benchmark(program, program, Some(failure))?;
        }
        let subjects = run.run_on_coreclr(&self.programs.compiled, recorder)?;
        let binaries = run.build(&self.builder, &subjects, recorder)?;
        let contests = run.check(&subjects, &binaries, recorder)?;
        if experiment.measurement.counts && experiment.is_for(Backend::Native) {
            run.count(&subjects, &binaries, &contests, recorder)?;
        }
        timing::run(&contests, &experiment.measurement, folder, recorder)?;
        // A result may have been found to vary only when a binary disagreed with it.
        let recorded = latest(BenchmarkRow::read_all(folder)?, |row| row.benchmark.clone());
        let is_newly_unchecked =
            |it: &&Reference<'_>| it.has_proved_unsteady() && recorded[&it.benchmark.name].status.is_usable();
        for Subject { program, references, .. } in &subjects {
            for Reference { benchmark, .. } in references.iter().filter(is_newly_unchecked) {
                recorder.benchmark(&program.name, &benchmark.name, Expected::unchecked(0).caveat().as_ref())?;
            }
        }
        folder.mark_finished()
    }
}

impl<'r> Run<'r> {
    fn run_on_coreclr<'a>(&self, programs: &'a [Program], recorder: &Recorder<'_>) -> Result<Vec<Subject<'a>>> {
        let (coreclr, timeout) =
            (CoreClr::for_experiment(self.sdk, self.experiment), self.experiment.measurement.run_timeout());
        let is_ours = |benchmark: &Benchmark| self.share.has_benchmark(&benchmark.name);
        let programs = programs.iter().filter(|program| program.benchmarks.iter().any(is_ours)).collect_vec();
        let subjects = in_parallel("Running CoreCLR", &programs, recorder.progress, |&program| {
            let (mut runnable, mut references) = (Vec::new(), Vec::new());
            for benchmark in &program.benchmarks {
                let outcome = Failure::contain(benchmark.reference(coreclr, &program.assembly, timeout))?;
                runnable.extend(outcome.is_ok().then_some(benchmark));
                if is_ours(benchmark) {
                    let remark = outcome.as_ref().map_or_else(|it| Some(it.clone()), |it| it.expected.caveat());
                    recorder.benchmark(&program.name, &benchmark.name, remark.as_ref())?;
                    references.extend(outcome);
                }
            }
            Ok(Subject { program, runnable, references })
        })?;
        Ok(subjects.into_iter().filter(|subject| !subject.references.is_empty()).collect())
    }

    fn build(
        &self,
        builder: &Builder<'_>,
        subjects: &[Subject<'_>],
        recorder: &Recorder<'_>,
    ) -> Result<Vec<Binaries<'r>>> {
        // The baseline is built first. Cells that differ in nothing that matters are built once.
        let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
        self.experiment.cells.iter().for_each(|cell| alike.entry(cell.effective_knobs()).or_default().push(cell));

        let wanted_by = |subject: &Subject<'_>| {
            let is_wanted = |cell| subject.references.iter().any(|it| self.share.has(&it.benchmark.name, cell));
            alike.values().filter(|cells| is_wanted(cells[0])).collect_vec()
        };
        let wanted = subjects.iter().map(wanted_by).collect_vec();

        // Programs alternate, which keeps the estimate of the time remaining steady.
        let total = wanted.iter().map(Vec::len).sum();
        let jobs =
            wanted.iter().enumerate().flat_map(|(index, cells)| iproduct!(batches(cells, total).enumerate(), [index]));
        let jobs = jobs.sorted_by_key(|&((turn, _), _)| turn).map(|((_, batch), index)| (batch, index)).collect_vec();
        let built = in_parallel("Building", &jobs, recorder.progress, |&(batch, index)| {
            let subject = &subjects[index];
            let earlier = |cell: &Cell| {
                builder.recall(subject.program, recorder.earlier.build(&subject.program.name, &cell.name)?, self.folder)
            };
            let new = batch.iter().map(|cells| cells[0]).filter(|cell| earlier(cell).is_none()).collect_vec();
            builder.build_ahead(&subject.workload(), &new)?;
            let build = |cells: &Vec<&'r Cell>| {
                let outcome = Failure::contain(
                    earlier(cells[0]).map_or_else(|| builder.build(&subject.workload(), cells[0], self.folder), Ok),
                )?;
                let row = outcome.as_ref().map(|built| built.row.clone()).map_err(Failure::clone);
                cells.iter().try_for_each(|cell| recorder.build(&subject.program.name, &cell.name, &row))?;
                Ok(outcome.ok().map(|Built { row, launcher }| Binary { id: row.binary, launcher, cell: cells[0] }))
            };
            batch.iter().copied().map(build).collect::<Result<Vec<_>>>()
        })?;
        self.compiler.ensure_unchanged()?;

        let built = jobs.iter().map(|&(_, index)| index).zip(built).into_group_map();
        let of_subject = |index| {
            let mut all = built[&index].iter().flatten().peekable();
            let baseline = all.peek().and_then(|first| Some(first.as_ref()?.id.clone()));
            let by_cell = all.flatten().cloned().collect_vec();
            Binaries { baseline, distinct: by_cell.iter().unique_by(|binary| &binary.id).cloned().collect(), by_cell }
        };
        Ok((0..subjects.len()).map(of_subject).collect())
    }

    /// A benchmark whose baseline fails has no contest, but its other binaries are checked all the same.
    fn check<'a>(
        &self,
        subjects: &'a [Subject<'a>],
        binaries: &'a [Binaries<'a>],
        recorder: &Recorder<'_>,
    ) -> Result<Vec<Contest<'a>>> {
        let benchmarks = subjects
            .iter()
            .zip(binaries)
            .flat_map(|(subject, built)| iproduct!([subject.program], &subject.references, [built]));
        let benchmarks = benchmarks.collect_vec();
        let contests = in_parallel("Checking", &benchmarks, recorder.progress, |&(program, reference, built)| {
            let mut passed = Vec::new();
            let ours = built.by_cell.iter().filter(|binary| self.share.has(&reference.benchmark.name, binary.cell));
            for Binary { id, launcher, .. } in ours.unique_by(|binary| &binary.id) {
                let outcome = match recorder.earlier.failure(&reference.benchmark.name, id) {
                    Some(failure) => Err(failure),
                    None => Failure::contain(reference.check(id, launcher))?,
                };
                recorder.check(&reference.benchmark.name, id, outcome.as_ref().err())?;
                passed.extend(outcome);
            }
            let baseline = passed.iter().position(|verified| Some(verified.binary) == built.baseline.as_deref());
            Ok(baseline.map(|baseline| Contest { program: &program.name, binaries: passed, baseline }))
        })?;
        Ok(contests.into_iter().flatten().collect())
    }

    /// Counts the treatments that are to be timed. One that cannot be counted is timed all the same.
    fn count(
        &self,
        subjects: &[Subject<'_>],
        binaries: &[Binaries<'_>],
        contests: &[Contest<'_>],
        recorder: &Recorder<'_>,
    ) -> Result<()> {
        let verified = contests.iter().flat_map(|contest| &contest.binaries);
        let verified: HashSet<_> = verified.map(|it| (it.benchmark().name.as_str(), it.binary)).collect();
        let total = binaries.iter().map(|built| built.distinct.len()).sum();
        let jobs = subjects
            .iter()
            .zip(binaries)
            .flat_map(|(subject, built)| batches(&built.distinct, total).map(move |batch| (subject, batch)));
        in_parallel("Counting", &jobs.collect_vec(), recorder.progress, |&(subject, batch)| {
            let uncounted = |binary: &Binary<'_>| {
                let benchmarks = subject.references.iter().map(|reference| reference.benchmark);
                let benchmarks = benchmarks.filter(|it| !recorder.earlier.has_counts(&it.name, &binary.id));
                benchmarks.filter(|it| verified.contains(&(&it.name, &binary.id))).collect_vec()
            };
            let ahead_of_time = batch.iter().filter(|binary| binary.cell.mode() == Mode::Aot);
            let wanted = ahead_of_time.map(|binary| (binary, (binary.cell, uncounted(binary))));
            let (binaries, jobs): (Vec<_>, Vec<_>) =
                wanted.filter(|(_, (_, benchmarks))| !benchmarks.is_empty()).unzip();
            let outcomes = counting::count(self.compiler, &subject.workload(), &jobs, &self.experiment.measurement)?;
            for (binary, (_, benchmarks), outcome) in izip!(binaries, jobs, outcomes) {
                match outcome {
                    Ok(all) => benchmarks.iter().zip(all).try_for_each(|(benchmark, counts)| {
                        let (benchmark, counts) = (benchmark.name.clone(), self.folder.store_counts(&counts)?);
                        recorder.journal.counts.append(&[CountRow { benchmark, binary: binary.id.clone(), counts }])
                    })?,
                    Err(failure) => recorder.warn_once(&format!("counting {}", subject.program.name), &failure),
                }
            }
            Ok(())
        })?;
        self.compiler.ensure_unchanged()
    }
}

/// One program's builds in runs of nearly equal length, each for one pgoc. `total` counts those of every program.
///
/// Each run starts cold, so they are as long as can be while every core has one. But their inline XML waits on disk.
fn batches<T>(builds: &[T], total: usize) -> std::slice::Chunks<'_, T> {
    const MOST_WAITING: usize = 128;
    const WORTH_A_COLD_START: usize = 18;
    let longest = total.min(MOST_WAITING).div_ceil(rayon::current_num_threads()).max(WORTH_A_COLD_START);
    builds.chunks(builds.len().div_ceil(builds.len().div_ceil(longest).max(1)).max(1))
}

/// Runs one phase on every core. Jobs start in order, and their results keep it.
pub(crate) fn in_parallel<'a, Job: Sync, Done: Send>(
    phase: &str,
    jobs: &'a [Job],
    progress: &dyn Progress,
    work: impl Fn(&'a Job) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    progress.begin(phase, jobs.len());
    let run = |(index, job)| {
        interrupt::check()?;
        let done = work(job)?;
        progress.step();
        Ok((index, done))
    };
    let mut results: Vec<(usize, Done)> = jobs.iter().enumerate().par_bridge().map(run).collect::<Result<_>>()?;
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, done)| done).collect())
}
