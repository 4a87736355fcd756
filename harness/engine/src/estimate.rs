//! What a sweep would cost, from building a sample of it and timing a few calls.

use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_corpus::{Program, Workload};
use pgolab_host::in_parallel;
use pgolab_model::{BuildRow, BuildStore, Cell, Failure, Progress, Silent};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use crate::Plan;
use crate::timing::{Treatment, Verified, effort};

/// The size of the sample. A toolchain whose builds share no work gets far fewer cells, since each costs as much as the first.
const MOST_PROGRAMS: usize = 6;
const MOST_CELLS: usize = 64;
const MOST_COSTLY_CELLS: usize = 3;

/// Within one batch, as shares of a build that starts cold: a further binary, and a cell that repeats another's code.
const COST_OF_A_BINARY: f64 = 0.35;
const COST_OF_A_REPEAT: f64 = 0.05;

/// The winner is timed again against about this many other binaries.
const RIVALS: f64 = 1.5;

#[derive(Clone, Debug)]
pub struct Estimate {
    pub programs: usize,
    pub benchmarks: usize,
    pub builds: usize,
    /// Absent if no program builds.
    pub time: Option<Duration>,
    /// The files that do not compile and the benchmarks that are not well formed, by name.
    pub mistakes: Vec<(String, Failure)>,
}

/// What one program would cost.
struct Cost {
    /// It is shared among the cores.
    building: Duration,
    /// For each of its benchmarks.
    timing: Duration,
}

impl Plan {
    pub fn estimate(&self, progress: &dyn Progress) -> Result<Estimate> {
        let (experiment, programs) = (&self.experiment, &self.corpus.programs);
        let cells = experiment.cells.iter().unique_by(|cell| cell.effective_values()).collect_vec();
        let benchmarks = self.corpus.names().count() - self.corpus.mistakes().count();

        let usable = programs.iter().filter(|it| it.usable_benchmarks().next().is_some()).collect_vec();
        let sample = usable.iter().copied().step_by(usable.len().div_ceil(MOST_PROGRAMS).max(1)).collect_vec();
        let costs = in_parallel("Estimating", &sample, progress, |it| Failure::contain(self.cost_of(it, &cells)))?;
        let costs = costs.into_iter().flatten().collect_vec();
        let time = (!costs.is_empty()).then(|| {
            let mean = |part: fn(&Cost) -> Duration| costs.iter().map(part).sum::<Duration>() / costs.len() as u32;
            let cores = rayon::current_num_threads().min(usable.len() * cells.len()) as u32;
            mean(|it| it.building) * usable.len() as u32 / cores + mean(|it| it.timing) * benchmarks as u32
        });
        let mistakes = self.corpus.mistakes().map(|(name, failure)| (name.clone(), failure.clone())).collect();
        Ok(Estimate { programs: programs.len(), benchmarks, builds: cells.len() * programs.len(), time, mistakes })
    }

    /// `cells` are distinct, and the baseline is the first.
    fn cost_of(&self, program: &Program, cells: &[&Cell]) -> Result<Cost> {
        let (measurement, capabilities) = (&self.experiment.measurement, self.toolchains.capabilities(cells[0]));
        let most = if capabilities.shares_work { MOST_CELLS } else { MOST_COSTLY_CELLS };
        let others = cells[1..].sample(&mut ChaCha8Rng::seed_from_u64(measurement.seed), most);
        let sample = [cells[0]].into_iter().chain(others.copied()).collect_vec();
        let (usable, store) = (program.usable_benchmarks().collect_vec(), BuildStore::temporary()?);
        let rows = self.toolchains.build(&Workload::of(program, usable.clone()), &sample, &store, &Silent)?;
        let baseline = rows[0].clone()?;
        let rows = rows.into_iter().flatten().collect_vec();

        let binaries = distinct_binaries(&rows, cells.len());
        // Even a cached build knows how long it would take alone.
        let cold = Duration::from_millis(rows.iter().map(|row| row.compile_ms).sum::<u64>() / rows.len() as u64);
        let of_binaries = if capabilities.shares_work { 1.0 + COST_OF_A_BINARY * (binaries - 1.0) } else { binaries };
        let repeats = (cells.len() as f64 - binaries) * if capabilities.shares_work { COST_OF_A_REPEAT } else { 1.0 };
        let builds_of_a_binary = if measurement.counts && capabilities.counts_calls { 2.0 } else { 1.0 };

        let executable = self.toolchains.of(cells[0]).load(program, &cells[0].settings, &baseline, &store)?;
        let reference = self.corpus.judge.reference(program, usable[0])?.into();
        let binary = Verified::check(reference, executable.context("it cannot be run")?, &baseline.binary)?;
        let control = Treatment::new(&program.name, binary.clone(), binary);
        let treatments = binaries + RIVALS.min(binaries - 1.0);
        Ok(Cost {
            building: cold.mul_f64(of_binaries * builds_of_a_binary + repeats),
            timing: effort::cost_of(&control, measurement)?.mul_f64(treatments)
                + effort::cost_of_survey(&control, measurement),
        })
    }
}

/// How many distinct binaries so many cells would give, from the builds of a random sample of them. This is Haas and
/// Stokes's first-order jackknife estimate of the number of classes in a population.
fn distinct_binaries(sample: &[BuildRow], cells: usize) -> f64 {
    let counts = sample.iter().counts_by(|row| &row.binary);
    let (seen, seen_once) = (counts.len() as f64, counts.values().filter(|&&count| count == 1).count() as f64);
    let unsampled = 1.0 - sample.len() as f64 / cells as f64;
    seen / (1.0 - unsampled * seen_once / sample.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_with_no_repeats_stands_for_a_grid_with_none() {
        let estimate = |binaries: &str, cells| {
            let rows = binaries.chars().map(|it| BuildRow { binary: it.into(), ..BuildRow::default() });
            distinct_binaries(&rows.collect_vec(), cells).round()
        };
        assert_eq!([estimate("abcd", 100), estimate("aabb", 100), estimate("aabc", 4)], [100.0, 2.0, 3.0]);
    }
}
