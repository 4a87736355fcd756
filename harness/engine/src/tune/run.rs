//! One run of a search, which may be taking up an earlier one: it carries out the planner's steps, and judges the end.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use pgolab_corpus::{Program, Workload};
use pgolab_host::in_parallel;
use pgolab_model::search::{Cost, Fate, Finalist, Search, Stage, Trial, TuneClaim, Verdict};
use pgolab_model::{
    Assignments, Attempt, BenchmarkRow, BuildRow, BuildStore, Cell, Experiment, Observations, Progress, ResultsFolder,
    short_hash,
};
use pgolab_stats::geometric_mean;
use pgolab_stats::selection::Figures;

use super::evidence::{Evidence, size_ratio};
use super::planner::{Planner, Step};
use super::prepared::Tune;
use crate::sweep;

const NOTHING_TO_COMPARE: &str = "no benchmark that could judge it works with the defaults";

impl Tune {
    /// Does what the folder's search still lacks.
    pub fn run(&self, TuneClaim { root, search, .. }: &mut TuneClaim, progress: &dyn Progress) -> Result<()> {
        if search.is_finished() { Ok(()) } else { Run::new(self, root, search, progress)?.finish() }
    }
}

struct Run<'a> {
    tune: &'a Tune,
    experiment: &'a Experiment,
    root: &'a Path,
    search: &'a mut Search,
    progress: &'a dyn Progress,
    /// The seconds that earlier runs spent.
    spent_before_s: f64,
    /// The journals of every stage but the confirmation.
    screening: Observations,
    /// Each searched program that the defaults can build, with that build.
    subjects: Vec<(&'a Program, BuildRow)>,
}

impl<'a> Run<'a> {
    fn new(tune: &'a Tune, root: &'a Path, search: &'a mut Search, progress: &'a dyn Progress) -> Result<Self> {
        let mut screening = Observations::default();
        for stage in search.stages.iter().filter(|stage| stage.cost.is_some()) {
            screening.add(&ResultsFolder::open(&root.join(&stage.name))?)?;
        }
        let (experiment, spent_before_s) = (&tune.whole.experiment, search.spent_s);
        let mut run =
            Self { tune, experiment, root, search, progress, spent_before_s, screening, subjects: Vec::new() };

        let programs = tune.whole.corpus.programs.iter().filter(|it| run.search.families.is_searched(&it.name));
        let programs = programs.collect_vec();
        let builds = run.build(&programs, &[experiment.baseline()])?;
        let working = programs.into_iter().zip(builds).filter_map(|(it, mut built)| Some((it, built.remove(0).ok()?)));
        run.subjects = working.collect();
        Ok(run)
    }

    fn finish(mut self) -> Result<()> {
        while !self.search.is_finished() {
            let outcome = self.step();
            self.search.spent_s = self.spent_before_s + self.tune.started.elapsed().as_secs_f64();
            let saved = self.search.save(self.root);
            outcome.and(saved)?;
        }
        Ok(())
    }

    /// A stage is saved before it is run, so that a resumed search goes on with that same sweep.
    fn step(&mut self) -> Result<()> {
        if let Some(stage) = self.search.stages.last().filter(|stage| stage.cost.is_none()) {
            return self.run_stage(&stage.clone());
        }
        let count = |program: &Program| program.usable_benchmarks().count();
        let searched = self.subjects.iter().map(|(program, _)| count(program)).sum::<usize>().max(1);
        let benchmarks = [searched, self.tune.whole.corpus.programs.iter().map(count).sum()];
        let planner = Planner { experiment: self.experiment, search: self.search, benchmarks };
        match if self.subjects.is_empty() { Step::Time(planner.halve(2)) } else { planner.next() } {
            Step::Build(settings) => self.add_trials(settings)?,
            Step::Time(stage) => self.search.stages.push(stage),
        }
        Ok(())
    }

    /// Each program in each cell. The builds are cached, which is where a stage finds them.
    fn build(&self, programs: &[&Program], cells: &[&Cell]) -> Result<Vec<Vec<Attempt<BuildRow>>>> {
        let (toolchains, store) = (&self.tune.whole.toolchains, &BuildStore::temporary()?);
        in_parallel("Building trials", programs, self.progress, |program| {
            toolchains.build(&Workload::of(program, program.usable_benchmarks()), cells, store, self.progress)
        })
    }

    fn add_trials(&mut self, settings: Vec<Assignments>) -> Result<()> {
        let (start, first) = (Instant::now(), self.search.trials.len() + 1);
        let cell = |(number, knobs)| self.experiment.tuning.cell(&format!("trial-{number}"), knobs);
        let cells = (first..).zip(&settings).map(cell).collect_vec();
        let programs = self.subjects.iter().map(|&(program, _)| program).collect_vec();
        let builds = self.build(&programs, &cells.iter().collect_vec())?;
        for (index, (cell, knobs)) in cells.into_iter().zip(settings).enumerate() {
            let trial = self.appraise(cell.name, knobs, builds.iter().map(|of_program| &of_program[index]));
            self.search.trials.push(trial);
        }
        self.search.building_s += start.elapsed().as_secs_f64();
        Ok(())
    }

    /// Makes a trial from its build of each subject.
    fn appraise<'b>(
        &self,
        name: String,
        knobs: Assignments,
        builds: impl Iterator<Item = &'b Attempt<BuildRow>>,
    ) -> Trial {
        let (mut binaries, mut sizes) = (Vec::new(), Vec::new());
        for ((program, base), build) in self.subjects.iter().zip(builds) {
            let head = match build {
                Ok(head) => head,
                Err(failure) => {
                    let reason = format!("{}: {failure}", program.name);
                    self.progress.warn(&format!("{name}: {reason}"));
                    return Trial {
                        name,
                        knobs,
                        binaries: String::new(),
                        size: None,
                        time: None,
                        fate: Fate::Failed(reason),
                    };
                }
            };
            binaries.push(&head.binary);
            sizes.push(size_ratio(head, base));
        }
        let (binaries, size) = (short_hash(binaries), geometric_mean(sizes));
        let fate = if binaries == short_hash(self.subjects.iter().map(|(_, base)| &base.binary)) {
            Fate::SameAs(None)
        } else if let Some(twin) = self.search.trials.iter().position(|trial| trial.binaries == binaries) {
            Fate::SameAs(Some(twin))
        } else if size.is_some_and(|size| self.search.objective.admits_size(size)) {
            Fate::Waiting
        } else {
            Fate::TooLarge
        };
        Trial { name, knobs, binaries, size, time: None, fate }
    }

    fn run_stage(&mut self, stage: &Stage) -> Result<()> {
        let Search { trials, spent_s, budget_s, .. } = &*self.search;
        self.progress.tell(&format!(
            "{}: {} of {} trials, {} pairs each; {spent_s:.0} of {budget_s:.0} s spent",
            stage.name,
            stage.trials.len(),
            trials.len(),
            stage.pairs
        ));
        let start = Instant::now();
        let folder = self.sweep(stage)?;
        let own = Observations::read(&folder)?;
        if stage.is_confirmation() {
            self.confirm(stage, &own)
        } else {
            self.screen(stage, &folder)?
        }
        let (pairs_timed, timing_s) =
            (own.samples.len() / 2, own.samples.last().map_or(0.0, |it| it.started_ms as f64 / 1000.0));
        let cost = Cost { timing_s, pairs_timed, other_s: (start.elapsed().as_secs_f64() - timing_s).max(0.0) };
        self.search.stages.last_mut().expect("it is the last").cost = Some(cost);
        Ok(())
    }

    fn sweep(&self, stage: &Stage) -> Result<ResultsFolder> {
        let trials = stage.trials.iter().map(|&trial| &self.search.trials[trial]);
        let cells = trials.map(|trial| self.experiment.tuning.cell(&trial.name, &trial.knobs)).collect();
        let is_wanted = |program: &str| stage.is_confirmation() || self.search.families.is_searched(program);
        let mut experiment = self.experiment.clone();
        let measurement = &mut experiment.measurement;
        // A seed of its own gives each stage new layouts.
        measurement.seed = measurement.seed.wrapping_add(self.search.stages.len() as u64);
        (measurement.pairs, measurement.counts) = (Some(stage.pairs), false);
        if !stage.is_confirmation() {
            // Long runs would triple the cost of a trial, and the confirmation has them.
            measurement.long_run_ms = Some(0.0);
        }

        let path = self.root.join(&stage.name);
        let plan = self.tune.stage(experiment, cells, is_wanted)?;
        let claim = plan.claim(&path)?.map_err(|reason| anyhow!("{} {reason}", path.display()))?;
        claim.folder.ensure_undamaged()?;
        sweep::run(&plan, &claim.folder, self.progress).map(|()| claim.folder)
    }

    fn screen(&mut self, stage: &Stage, folder: &ResultsFolder) -> Result<()> {
        self.screening.add(folder)?;
        let evidence = Evidence::new(&self.screening);
        let decides = |row: &BenchmarkRow| self.tune.deciding.contains(&row.benchmark);
        for &trial in &stage.trials {
            let trial = &mut self.search.trials[trial];
            match evidence.compare(&trial.name, &self.experiment.baseline().name, decides) {
                Ok(Some(Figures { time, size })) => {
                    // A JIT's code can differ from one build to the next.
                    trial.fate = if self.search.objective.admits_size(size) { Fate::Timed } else { Fate::TooLarge };
                    (trial.time, trial.size) = (Some(time), Some(size));
                }
                Ok(None) => trial.fate = Fate::Failed(NOTHING_TO_COMPARE.into()),
                Err(reason) => trial.fate = Fate::Failed(reason),
            }
        }
        Ok(())
    }

    /// Judges the finalists, on no sample that helped to choose them.
    fn confirm(&mut self, stage: &Stage, own: &Observations) {
        let fresh = Evidence::new(own);
        let finalists = stage.trials.iter().map(|&trial| self.judge(trial, &fresh, stage.trials.len())).collect_vec();
        let confirmed = finalists.iter().filter(|finalist| finalist.verdict == Verdict::Confirmed);
        self.search.winner =
            self.search.objective.best(&confirmed.filter_map(|it| Some((it.trial, it.deciding()?))).collect_vec());
        self.search.finalists = Some(finalists);
    }

    fn judge(&self, trial: usize, fresh: &Evidence<'_>, finalists: usize) -> Finalist {
        let Search { trials, families, objective, .. } = &*self.search;
        let on = |searched: bool| {
            let is_wanted = |row: &BenchmarkRow| {
                self.tune.deciding.contains(&row.benchmark) && families.is_searched(&row.program) == searched
            };
            let figures = fresh.compare(&trials[trial].name, &self.experiment.baseline().name, is_wanted)?;
            Ok(figures.map(|figures| Figures { time: figures.time.as_best_of(finalists), ..figures }))
        };
        let (held_out, searched) = match (on(false), on(true)) {
            (Ok(held_out), Ok(searched)) => (held_out, searched),
            (Err(reason), _) | (_, Err(reason)) => {
                return Finalist { trial, held_out: None, searched: None, verdict: Verdict::Failed(reason) };
            }
        };
        let (judge, others) = if families.held_out.is_empty() { (searched, None) } else { (held_out, searched) };
        let verdict = judge.map_or(Verdict::Failed(NOTHING_TO_COMPARE.into()), |judge| {
            objective.shortfall(judge, others).map_or(Verdict::Confirmed, Verdict::Short)
        });
        Finalist { trial, held_out, searched, verdict }
    }
}
