//! Runs the phases in order, for one results folder.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use pgolab_corpus::{Program, Reference};
use pgolab_host::in_parallel;
use pgolab_model::{Attempt, BenchmarkRow, Failure, Progress, ResultsFolder, Row, Share, Status, latest};

use super::subject::{Build, ByCell, Case, Subject};
use super::{building, counting};
use crate::Plan;
use crate::recorder::Recorder;
use crate::timing::{Timer, Treatment, Verified};

pub(crate) struct Pipeline<'a> {
    pub plan: &'a Plan,
    pub folder: &'a ResultsFolder,
    pub recorder: Recorder<'a>,
    pub subjects: Vec<Subject<'a>>,
    share: Share<'a>,
}

impl<'a> Pipeline<'a> {
    /// Runs the phases that every workflow needs: it finds the right results, builds, and checks each binary. A subject's
    /// failure is a result, and no error.
    pub fn build_and_check(plan: &'a Plan, folder: &'a ResultsFolder, progress: &'a dyn Progress) -> Result<Self> {
        let (recorder, share) = (Recorder::open(folder, progress)?, plan.manifest.share());
        let pipeline = Self { plan, folder, recorder, subjects: Vec::new(), share };
        let mut subjects = pipeline.find_references()?;
        building::build_all(plan, &mut subjects, &folder.store, &pipeline.recorder)?;

        let cases = subjects.iter().flat_map(|subject| subject.cases.iter().map(move |case| (subject, case)));
        let checks =
            in_parallel("Checking", &cases.collect_vec(), progress, |(subject, case)| pipeline.check(subject, case))?;
        subjects.iter_mut().flat_map(|subject| &mut subject.cases).map(|case| &mut case.checks).set_from(checks);
        Ok(Self { subjects, ..pipeline })
    }

    pub fn count_calls(&self) -> Result<()> {
        counting::count_all(self.plan, &self.subjects, &self.folder.store, &self.recorder)
    }

    /// The treatments of some benchmarks, without their controls.
    pub fn differing_treatments(&self, benchmarks: &[String]) -> Vec<Treatment> {
        let is_wanted = |it: &Treatment| !it.is_same_code() && benchmarks.iter().any(|name| name == it.name());
        self.subjects.iter().flat_map(Subject::treatments).filter(is_wanted).collect()
    }

    pub fn timer(&self) -> Result<Timer<'_>> {
        Timer::new(&self.recorder, self.plan.corpus.conditions)
    }

    /// Closes the journal. A result may have been found to vary only when a binary disagreed with it, so that comes last.
    pub fn finish(&self) -> Result<()> {
        let recorded = latest(BenchmarkRow::read_all(self.folder)?, |row| row.benchmark.clone());
        for Subject { program, cases, .. } in &self.subjects {
            for Case { benchmark, reference, .. } in cases {
                let caveat = reference.as_ref().ok().and_then(|reference| reference.settled().caveat());
                if caveat.is_some() && recorded[&benchmark.name].status == Status::Ok {
                    self.recorder.benchmark(&program.name, &benchmark.name, caveat.as_ref())?;
                }
            }
        }
        self.folder.mark_finished()
    }

    fn find_references(&self) -> Result<Vec<Subject<'a>>> {
        let corpus = &self.plan.corpus;
        for (program, failure) in corpus.rejected.iter().filter(|(name, _)| self.share.has_benchmark(name)) {
            self.recorder.benchmark(program, program, Some(failure))?;
        }
        let is_ours = |program: &&Program| program.benchmarks.iter().any(|it| self.share.has_benchmark(&it.name));
        let programs = corpus.programs.iter().filter(is_ours).collect_vec();
        in_parallel("Running CoreCLR", &programs, self.recorder.progress, |program| self.subject_of(program))
    }

    fn subject_of(&self, program: &'a Program) -> Result<Subject<'a>> {
        let mut subject = Subject { program, runnable: Vec::new(), cases: Vec::new(), builds: ByCell::new() };
        for benchmark in &program.benchmarks {
            let reference = Failure::contain(self.plan.corpus.judge.reference(program, benchmark))?.map(Arc::new);
            subject.runnable.extend(reference.is_ok().then_some(benchmark));
            if self.share.has_benchmark(&benchmark.name) {
                let remark = reference.as_ref().map_or_else(|it| Some(it.clone()), |it| it.expected.caveat());
                self.recorder.benchmark(&program.name, &benchmark.name, remark.as_ref())?;
                subject.cases.push(Case { benchmark, reference, checks: ByCell::new() });
            }
        }
        Ok(subject)
    }

    /// Runs each distinct binary once for its result.
    fn check(&self, subject: &Subject<'_>, case: &Case<'_>) -> Result<ByCell<Verified>> {
        let Ok(reference) = &case.reference else { return Ok(ByCell::new()) };
        let (mut checks, mut by_binary) = (ByCell::new(), HashMap::new());
        for (&place, build) in &subject.builds {
            let cell = &self.plan.experiment.cells[place];
            let Ok(build @ Build { row, executable: Some(executable) }) = build else { continue };
            if !self.share.has(&case.benchmark.name, cell) {
                continue;
            }
            if let Some(earlier) = self.plan.toolchains.of(cell).earlier_version(case.benchmark) {
                // Its result was stored with this binary, which is then the only witness to it.
                let own = earlier.map(|own| {
                    let (benchmark, witness) = (own.benchmark.clone(), executable.clone());
                    Arc::new(own.repeated_by(move || witness.observe(&benchmark)))
                });
                checks.insert(place, self.check_binary(case, own, build)?);
                continue;
            }
            if !by_binary.contains_key(&row.binary) {
                by_binary.insert(&row.binary, self.check_binary(case, Ok(reference.clone()), build)?);
            }
            checks.insert(place, by_binary[&row.binary].clone());
        }
        Ok(checks)
    }

    fn check_binary(
        &self,
        case: &Case<'_>,
        reference: Attempt<Arc<Reference>>,
        build: &Build,
    ) -> Result<Attempt<Verified>> {
        let (benchmark, binary) = (&case.benchmark.name, &build.row.binary);
        let executable = build.executable.clone().expect("only a build that can run is checked");
        // A binary that failed once has failed for good. A second try would only hide a fault that comes and goes.
        let outcome = match (self.recorder.earlier.failure(benchmark, binary), reference) {
            (Some(failure), _) | (None, Err(failure)) => Err(failure),
            (None, Ok(reference)) => Failure::contain(Verified::check(reference, executable, binary))?,
        };
        self.recorder.check(benchmark, binary, outcome.as_ref().err()).map(|()| outcome)
    }
}
