//! A sweep from start to end. Each phase finishes before the next begins, so nothing competes with the timing.

use anyhow::Result;
use itertools::{Itertools, iproduct};
use pgoc_sdk::Sdk;
use rayon::prelude::*;

use crate::benchmark::{Reference, Workload};
use crate::experiment::{Cell, Experiment};
use crate::journal::Journal;
use crate::manifest::Manifest;
use crate::program::{Program, Workshop};
use crate::recorder::Recorder;
use crate::timing::{self, Contest};
use crate::{Compiler, Failure, Progress, ResultsFolder, interrupt};

pub struct Sweep<'a> {
    pub experiment: &'a Experiment,
    pub sdk: &'a Sdk,
    pub compiler: &'a Compiler,
    pub folder: &'a ResultsFolder,
}

/// A program with those of its benchmarks that CoreCLR can run, of which there is at least one.
struct Subject<'a> {
    program: &'a Program,
    references: Vec<Reference<'a>>,
}

/// What a subject's builds came to.
struct Binaries {
    baseline: Option<String>,
    /// Includes the baseline's.
    distinct: Vec<String>,
}

impl Sweep<'_> {
    /// Fills the folder's manifest, journal and builds. A subject's failure is a result, and no error.
    pub fn run(&self, progress: &dyn Progress) -> Result<()> {
        Manifest::new(self.experiment, self.compiler, self.sdk).write(self.folder)?;
        let recorder = &Recorder::new(Journal::create(self.folder)?, progress);
        let workshop = Workshop::new(self.sdk, self.experiment)?;

        let programs = self.prepare(&workshop, recorder)?;
        let subjects = self.run_on_coreclr(&programs, recorder)?;
        let binaries = self.build(&subjects, recorder)?;
        let contests = self.check(&subjects, &binaries, recorder)?;
        timing::run(&contests, &self.experiment.measurement, recorder)
    }

    fn prepare(&self, workshop: &Workshop<'_>, recorder: &Recorder<'_>) -> Result<Vec<Program>> {
        let programs = in_parallel("Compiling C#", &self.experiment.corpus, recorder.progress, |file| {
            let outcome = Failure::contain(workshop.prepare(file))?;
            if let Err(failure) = &outcome {
                recorder.benchmark(&file.program, &file.program, Some(failure))?;
            }
            Ok(outcome.ok())
        })?;
        Ok(programs.into_iter().flatten().collect())
    }

    fn run_on_coreclr<'a>(&self, programs: &'a [Program], recorder: &Recorder<'_>) -> Result<Vec<Subject<'a>>> {
        let timeout = self.experiment.measurement.run_timeout();
        let subjects = in_parallel("Running CoreCLR", programs, recorder.progress, |program| {
            let mut references = Vec::new();
            for benchmark in &program.benchmarks {
                let outcome = Failure::contain(benchmark.reference(self.sdk, &program.assembly, timeout))?;
                recorder.benchmark(&program.name, &benchmark.name, outcome.as_ref().err())?;
                references.extend(outcome);
            }
            Ok(Subject { program, references })
        })?;
        Ok(subjects.into_iter().filter(|subject| !subject.references.is_empty()).collect())
    }

    fn build(&self, subjects: &[Subject<'_>], recorder: &Recorder<'_>) -> Result<Vec<Binaries>> {
        let cells = &self.experiment.cells;
        let timeout = self.experiment.measurement.build_timeout();
        // The baseline is built first, and once for any cell of the grid that repeats it.
        let is_baseline = |cell: &&Cell| cell.knobs == self.experiment.baseline().knobs;
        let (baselines, others): (Vec<_>, Vec<_>) = cells.iter().partition(is_baseline);
        let alike = [baselines].into_iter().chain(others.into_iter().map(|cell| vec![cell])).collect_vec();

        // Programs alternate, which keeps the estimate of the time remaining steady.
        let jobs = iproduct!(&alike, subjects).collect_vec();
        let built = in_parallel("Building", &jobs, recorder.progress, |(cells, Subject { program, references })| {
            let workload = Workload::of(program, references.iter().map(|reference| reference.benchmark));
            let outcome = Failure::contain(self.compiler.build(&workload, cells[0], timeout, self.folder))?;
            cells.iter().try_for_each(|cell| recorder.build(&program.name, &cell.name, &outcome))?;
            Ok(outcome.ok().map(|row| row.binary))
        })?;
        self.compiler.ensure_unchanged()?;

        let of_subject = |index| {
            let mut all = built.iter().skip(index).step_by(subjects.len()).cloned().peekable();
            Binaries { baseline: all.peek().cloned().flatten(), distinct: all.flatten().unique().collect() }
        };
        Ok((0..subjects.len()).map(of_subject).collect())
    }

    /// A benchmark whose baseline fails has no contest, but its other binaries are checked all the same.
    fn check<'a>(
        &self,
        subjects: &'a [Subject<'a>],
        binaries: &'a [Binaries],
        recorder: &Recorder<'_>,
    ) -> Result<Vec<Contest<'a>>> {
        let benchmarks =
            subjects.iter().zip(binaries).flat_map(|(subject, built)| iproduct!(&subject.references, [built]));
        let benchmarks = benchmarks.collect_vec();
        let contests = in_parallel("Checking", &benchmarks, recorder.progress, |&(reference, built)| {
            let mut passed = Vec::new();
            for binary in &built.distinct {
                let outcome = Failure::contain(reference.check(binary, self.folder.binary(binary)))?;
                recorder.check(&reference.benchmark.name, binary, outcome.as_ref().err())?;
                passed.extend(outcome);
            }
            let baseline = passed.iter().position(|verified| Some(verified.binary) == built.baseline.as_deref());
            Ok(baseline.map(|baseline| Contest { binaries: passed, baseline }))
        })?;
        Ok(contests.into_iter().flatten().collect())
    }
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
