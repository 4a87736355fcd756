//! A search whose corpus has been compiled and split, so that it knows which results are its own.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgolab_corpus::Corpus;
use pgolab_host::in_parallel;
use pgolab_model::search::{self, Search, TuneClaim};
use pgolab_model::{Cell, Experiment, Failure, Families, Occupied, Progress};

use crate::Plan;
use crate::plan::member;

pub struct Tune {
    /// The plan for the whole corpus. It is never run, but lends its programs and toolchains to the stages.
    pub(super) whole: Plan,
    /// The search as it is before the first trial.
    search: Search,
    /// The benchmarks whose time and code count. The rest need only work in the confirmation.
    pub(super) deciding: HashSet<String>,
    pub(super) started: Instant,
}

impl Tune {
    /// Does all that can refuse the experiment, and writes no results.
    pub fn prepare(experiment: Experiment, pgoc: Option<&Path>, progress: &dyn Progress) -> Result<Self> {
        let (started, cells) = (Instant::now(), experiment.tuning.representative_cells());
        let tune = Self::new(Plan::prepare(Experiment { cells, ..experiment }, pgoc, progress)?, progress)?;
        Ok(Self { started, ..tune })
    }

    pub(crate) fn new(plan: Plan, progress: &dyn Progress) -> Result<Self> {
        let tuning = plan.experiment.tuning.clone();
        let mut whole = plan.for_purpose(&tuning)?;
        set_aside_broken(&mut whole.corpus, progress)?;

        let corpus = whole.experiment.corpus.iter().map(|file| file.program.as_str()).collect_vec();
        let programs = whole.corpus.programs.iter();
        let usable = programs.flat_map(|program| program.usable_benchmarks().map(move |it| member(program, it)));
        let usable = usable.collect_vec();
        ensure!(!usable.is_empty(), "no benchmark of the corpus works, so there is nothing to tune on");
        let (group, deciding) = whole.experiment.groups.first(&usable).unzip();
        let deciding = deciding.unwrap_or(usable);
        let programs = deciding.iter().map(|member| member.program).dedup().collect_vec();
        let search = Search {
            format_version: search::FORMAT_VERSION,
            identity: whole.manifest.identity.clone(),
            objective: tuning.objective,
            sampler: tuning.sampler,
            budget_s: tuning.budget.as_secs_f64(),
            spent_s: 0.0,
            building_s: 0.0,
            group,
            families: Families::split(
                &corpus,
                &programs,
                tuning.holdout.as_deref(),
                whole.experiment.measurement.seed,
            )?,
            trials: Vec::new(),
            stages: Vec::new(),
            finalists: None,
            winner: None,
        };
        let deciding = deciding.iter().map(|member| member.benchmark.into()).collect();
        Ok(Self { whole, search, deciding, started: Instant::now() })
    }

    pub fn claim(&self, path: &Path) -> Result<Result<TuneClaim, Occupied>> {
        self.search.claim(path)
    }

    /// The plan of a stage: these cells against the defaults, on the wanted programs.
    pub(super) fn stage(
        &self,
        mut experiment: Experiment,
        cells: Vec<Cell>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Plan> {
        experiment.cells = [vec![experiment.tuning.defaults.clone()], cells].concat();
        experiment.corpus.retain(|file| is_wanted(&file.program));
        let mut corpus = self.whole.corpus.clone();
        corpus.programs.retain(|program| is_wanted(&program.name));
        corpus.rejected.retain(|(name, _)| is_wanted(name));
        Plan::new(experiment, corpus, Arc::clone(&self.whole.toolchains))
    }
}

/// A benchmark that CoreCLR cannot run must not count as a family's, or take part in a trial's training.
fn set_aside_broken(corpus: &mut Corpus, progress: &dyn Progress) -> Result<()> {
    corpus.programs = in_parallel("Running CoreCLR", &corpus.programs, progress, |original| {
        let mut program = original.clone();
        for benchmark in &mut program.benchmarks {
            benchmark.refusal = Failure::contain(corpus.judge.reference(original, benchmark))?.err();
        }
        Ok(program)
    })?;

    let benchmarks = corpus.programs.iter().flat_map(|program| &program.benchmarks);
    let broken = benchmarks.filter_map(|benchmark| Some((&benchmark.name, benchmark.refusal.as_ref()?)));
    for (name, failure) in corpus.rejected.iter().map(|(name, failure)| (name, failure)).chain(broken) {
        progress.warn(&format!("{name}: {failure}"));
    }
    Ok(())
}
