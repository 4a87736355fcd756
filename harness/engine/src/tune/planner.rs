//! What a search does next, from what it has seen and what its budget has left. Nothing here runs anything.

use itertools::Itertools;
use pgolab_model::search::{CONFIRMATION, Fate, Search, Stage, Trial};
use pgolab_model::{Assignments, Experiment, Tuning};
use pgolab_stats::MIN_PAIRS;
use pgolab_stats::sampler::{Observation, Sampler};
use pgolab_stats::selection::{MAX_FINALISTS, survivors};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::timing::effort;

/// The shares of the budget by which the first rung ends, and by which the last does. The rest is for confirming.
const FIRST_RUNG_ENDS: f64 = 0.5;
const HALVING_ENDS: f64 = 0.72;

/// Trials are built this many at a time, and timed once this many are waiting. The first few show the pace.
const BATCH: usize = 8;
const ROUND: usize = 6;
const FIRST_BATCH: usize = 4;

const FEWEST_FINAL_PAIRS: u32 = 10;
const MOST_FINAL_PAIRS: u32 = 200;

/// A space that gives nothing new in this many draws has been used up.
const MOST_DRAWS: usize = 2000;
const MOST_GUIDED_DRAWS: usize = 10;

pub(super) enum Step {
    Build(Vec<Assignments>),
    Time(Stage),
}

pub(super) struct Planner<'a> {
    pub experiment: &'a Experiment,
    pub search: &'a Search,
    /// How many usable benchmarks are searched on, and how many there are in all.
    pub benchmarks: [usize; 2],
}

impl Planner<'_> {
    pub fn next(&self) -> Step {
        let Search { trials, stages, .. } = self.search;
        let rung = stages.last().map_or(1, |stage| stage.rung);
        if rung == 1 {
            let waiting = trials.iter().positions(|trial| trial.fate == Fate::Waiting).collect_vec();
            let is_full = waiting.len() >= if stages.is_empty() { 1 } else { ROUND };
            let proposed = if is_full { Vec::new() } else { self.propose(self.affordable_trials(waiting.len())) };
            if !proposed.is_empty() {
                return Step::Build(proposed);
            } else if !waiting.is_empty() {
                let name = format!("rung-1-round-{}", stages.len() + 1);
                return Step::Time(Stage { name, rung, trials: waiting, pairs: MIN_PAIRS, cost: None });
            }
        }
        Step::Time(self.halve(rung + 1))
    }

    fn tuning(&self) -> &Tuning {
        &self.experiment.tuning
    }

    /// The stage that takes the best of the rung before.
    pub fn halve(&self, rung: u32) -> Stage {
        let Search { trials, stages, .. } = self.search;
        let previous = stages.iter().filter(|stage| stage.rung == rung - 1).flat_map(|stage| stage.trials.clone());
        let mut best = previous.filter(|&trial| trials[trial].fate == Fate::Timed).collect_vec();
        best.sort_by(|&a, &b| self.cost(&trials[a]).total_cmp(&self.cost(&trials[b])));

        let pairs = MIN_PAIRS << (rung - 1);
        best.truncate(survivors(best.len(), pairs, self.left_of(HALVING_ENDS), |count, pairs| {
            self.stage_s(count, pairs)
        }));
        if best.len() > MAX_FINALISTS {
            return Stage { name: format!("rung-{rung}"), rung, trials: best, pairs, cost: None };
        }
        let pairs = self.experiment.measurement.pairs.unwrap_or_else(|| self.final_pairs(best.len()));
        Stage { name: CONFIRMATION.into(), rung, trials: best, pairs, cost: None }
    }

    /// The pairs of the confirmation. They are fixed before the first is run, so no result can sway how much is measured.
    fn final_pairs(&self, finalists: usize) -> u32 {
        let scale = self.benchmarks[1] as f64 / self.benchmarks[0] as f64;
        let building = self.build_s() * (scale - 1.0) * (finalists + 1) as f64;
        let long_runs = effort::cost_of_long_runs(&self.experiment.measurement, finalists as u32 + 1);
        let fixed = building + long_runs.as_secs_f64() * self.benchmarks[1] as f64;
        let fits = |&pairs: &u32| finalists > 0 && fixed + scale * self.stage_s(finalists, pairs) <= self.left_of(1.0);
        (FEWEST_FINAL_PAIRS..=MOST_FINAL_PAIRS).rev().step_by(2).find(fits).unwrap_or(FEWEST_FINAL_PAIRS)
    }

    fn affordable_trials(&self, waiting: usize) -> usize {
        let seconds = |count: usize| count as f64 * self.build_s() + self.stage_s(waiting + count, MIN_PAIRS);
        let affordable = match self.search.trials.len() {
            0 => FIRST_BATCH,
            _ => (1..=BATCH).take_while(|&count| seconds(count) <= self.left_of(FIRST_RUNG_ENDS)).count(),
        };
        affordable.min(self.tuning().max_trials.saturating_sub(self.search.trials.len()))
    }

    fn left_of(&self, share: f64) -> f64 {
        share * self.search.budget_s - self.search.spent_s
    }

    /// The seconds to build one trial, on the searched families.
    fn build_s(&self) -> f64 {
        self.search.building_s / self.search.trials.len().max(1) as f64
    }

    /// The seconds of a stage, at the pace of the stages so far, on the searched families. The defaults are timed too, as a control.
    fn stage_s(&self, trials: usize, pairs: u32) -> f64 {
        let costs = self.search.stages.iter().filter_map(|stage| stage.cost).collect_vec();
        let timed = costs.iter().map(|cost| cost.pairs_timed).sum::<usize>().max(1);
        let pair_s = costs.iter().map(|cost| cost.timing_s).sum::<f64>() / timed as f64;
        let other_s = pgolab_stats::median(costs.iter().map(|cost| cost.other_s)).unwrap_or_default();
        other_s + pair_s * ((trials + 1) * self.benchmarks[0]) as f64 * f64::from(pairs)
    }

    fn cost(&self, trial: &Trial) -> f64 {
        match (&trial.fate, trial.size) {
            (Fate::SameAs(Some(twin)), _) => self.cost(&self.search.trials[*twin]),
            (Fate::Failed(_), _) | (_, None) => f64::INFINITY,
            (_, Some(size)) => self.search.objective.cost(size, trial.time),
        }
    }

    /// Up to `count` settings that have not been tried.
    fn propose(&self, count: usize) -> Vec<Assignments> {
        let (tuning, trials) = (self.tuning(), &self.search.trials);
        let defaults: Assignments =
            tuning.knobs.keys().map(|it| (it.clone(), tuning.defaults.value(it).into())).collect();
        let observe = |knobs: &Assignments, cost| Observation {
            point: tuning.knobs.iter().map(|(name, it)| it.coordinate_of(&knobs[name])).collect(),
            cost,
        };
        let seen = trials.iter().map(|trial| observe(&trial.knobs, self.cost(trial)));
        let seen = [observe(&defaults, 1.0)].into_iter().chain(seen).collect_vec();
        let dimensions = tuning.knobs.values().map(|values| values.dimension()).collect_vec();

        let mut rng = ChaCha8Rng::seed_from_u64(self.experiment.measurement.seed);
        rng.set_stream(trials.len() as u64 + 1);
        let mut proposed: Vec<Assignments> = Vec::new();
        while proposed.len() < count {
            // A model keeps to the places that it likes, even when they have all been tried.
            let draw = |attempt| {
                let sampler = if attempt < MOST_GUIDED_DRAWS { tuning.sampler } else { Sampler::Random };
                let point = sampler.propose(&dimensions, &seen, &mut rng);
                tuning.knobs.iter().zip(point).map(|((name, values), at)| (name.clone(), values.at(at))).collect()
            };
            let is_new = |knobs: &Assignments| {
                let mut tried = trials.iter().map(|trial| &trial.knobs).chain(&proposed).chain([&defaults]);
                !tried.contains(knobs) && !tuning.excludes(knobs)
            };
            let Some(knobs) = (0..MOST_DRAWS).map(draw).find(is_new) else { break };
            proposed.push(knobs);
        }
        proposed
    }
}
