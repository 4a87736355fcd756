//! Searches ranges of knobs for a setting that beats the defaults. docs/tuning.md gives the method.
//!
//! A *trial* is one setting. It is built first, since its size or its equality with another may spare it any timing.
//! All timing is done by *stages*, each of which is an ordinary sweep in a folder of its own.

mod evidence;
mod families;
mod plan;
mod run;
mod search;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
pub use families::Families;
use indexmap::IndexMap;
use itertools::Itertools;
pub use search::{Fate, Finalist, Search, Stage, Trial, TuneClaim, Verdict};

use self::run::Run;
use crate::benchmark::Benchmark;
use crate::coreclr::CoreClr;
use crate::experiment::{Cell, Experiment, Values};
use crate::program::Program;
use crate::programs::Programs;
use crate::sweep::in_parallel;
use crate::{Failure, Occupied, Progress, ReadySweep, Sweep, short_hash};

/// A search whose corpus has been compiled and split, so that it knows which results are its own.
pub struct Tune<'a> {
    /// Of the whole corpus. It is never run, but lends its programs to the stages.
    whole: ReadySweep<'a>,
    /// As it is before the first trial.
    search: Search,
    started: Instant,
}

impl Experiment {
    /// With the cells that [`Tune::prepare`] needs in place of the grid: the defaults, and one for each value that is
    /// listed, since a `mode` shapes the drivers and a `replay_file` the search's identity.
    pub fn for_tuning(self) -> Self {
        let tuning = &self.tuning;
        let listed = tuning.knobs.iter().flat_map(|(name, values)| match values {
            Values::Listed(values) => {
                values.iter().map(|value| IndexMap::from([(name.clone(), value.clone())])).collect()
            }
            Values::Between(_) => Vec::new(),
        });
        let cells = [tuning.defaults.clone()].into_iter().chain(listed.map(|knobs| tuning.cell("", &knobs))).collect();
        Self { cells, ..self }
    }
}

impl<'a> Tune<'a> {
    /// Does all that can refuse the experiment, and writes no results.
    pub fn prepare(sweep: Sweep<'a>, progress: &dyn Progress) -> Result<Self> {
        let (started, experiment @ Experiment { tuning, measurement, .. }) = (Instant::now(), sweep.experiment);
        let mut whole = sweep.prepare(progress)?;
        let identity = short_hash([serde_json::to_vec(&(&whole.manifest.identity, tuning))?]);
        set_aside_broken(&mut whole, progress)?;

        let corpus = experiment.corpus.iter().map(|file| file.program.as_str()).collect_vec();
        let programs = whole.programs.compiled.iter().filter(|program| usable(program).next().is_some());
        let programs = programs.map(|program| program.name.as_str()).collect_vec();
        ensure!(!programs.is_empty(), "no benchmark of the corpus works, so there is nothing to tune on");
        let search = Search {
            format_version: search::FORMAT_VERSION,
            identity,
            objective: tuning.objective,
            sampler: tuning.sampler,
            budget_s: tuning.budget.as_secs_f64(),
            spent_s: 0.0,
            building_s: 0.0,
            families: Families::split(&corpus, &programs, tuning.holdout.as_deref(), measurement.seed)?,
            trials: Vec::new(),
            stages: Vec::new(),
            finalists: None,
            winner: None,
        };
        Ok(Self { whole, search, started })
    }

    pub fn claim(&self, path: &Path) -> Result<Result<TuneClaim, Occupied>> {
        self.search.claim(path)
    }

    /// Does what the folder's search still lacks.
    pub fn run(&self, TuneClaim { root, search, .. }: &mut TuneClaim, progress: &dyn Progress) -> Result<()> {
        if search.is_finished() { Ok(()) } else { Run::new(self, root, search, progress)?.finish() }
    }

    /// The experiment of a stage, with the defaults as its baseline.
    fn narrowed(&self, cells: Vec<Cell>, is_wanted: impl Fn(&str) -> bool) -> (Experiment, Programs<'a>) {
        let (mut experiment, all) = (self.whole.sweep.experiment.clone(), &self.whole.programs);
        experiment.cells = [vec![experiment.tuning.defaults.clone()], cells].concat();
        experiment.corpus.retain(|file| is_wanted(&file.program));
        let programs = Programs {
            workshop: Arc::clone(&all.workshop),
            compiled: all.compiled.iter().filter(|program| is_wanted(&program.name)).cloned().collect(),
            rejected: all.rejected.iter().filter(|(name, _)| is_wanted(name)).cloned().collect(),
        };
        (experiment, programs)
    }
}

fn usable(program: &Program) -> impl Iterator<Item = &Benchmark> {
    program.benchmarks.iter().filter(|benchmark| benchmark.refusal.is_none())
}

/// A benchmark that CoreCLR cannot run must not count as a family's, or take part in a trial's training.
fn set_aside_broken(whole: &mut ReadySweep<'_>, progress: &dyn Progress) -> Result<()> {
    let Sweep { experiment, sdk, .. } = whole.sweep;
    let (coreclr, timeout) = (CoreClr::for_experiment(sdk, experiment), experiment.measurement.run_timeout());
    let programs = in_parallel("Running CoreCLR", &whole.programs.compiled, progress, |original| {
        let mut program = original.clone();
        for benchmark in &mut program.benchmarks {
            benchmark.refusal = Failure::contain(benchmark.reference(coreclr, &original.assembly, timeout))?.err();
        }
        Ok(program)
    })?;
    whole.programs.compiled = programs;

    let benchmarks = whole.programs.compiled.iter().flat_map(|program| &program.benchmarks);
    let broken = benchmarks.filter_map(|benchmark| Some((&benchmark.name, benchmark.refusal.as_ref()?)));
    for (name, failure) in whole.programs.rejected.iter().map(|(name, failure)| (name, failure)).chain(broken) {
        progress.warn(&format!("{name}: {failure}"));
    }
    Ok(())
}
