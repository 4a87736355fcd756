//! Measures how often the gate is wrong on this machine, by gating code against itself.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pgolab_model::gate::{self, Metric};
use pgolab_model::{Progress, ResultsFolder, Silent};
use pgolab_stats::gate::{Verdict, naive_rule_alarms};
use serde::Serialize;

use super::checks::Checks;
use super::sequential::{Purpose, SequentialSchedule, names, time_spent};
use super::slowdown::{Slowdown, Slowed};
use crate::Plan;
use crate::pipeline::Pipeline;
use crate::timing::{Timer, Treatment};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Calibration {
    pub benchmarks: Vec<String>,
    /// Gates in which both sides are the same code.
    pub equal: Tally,
    /// Gates in which one benchmark is slower, each in turn. Only an alarm about that one counts.
    pub slowed: Tally,
    /// Likewise, with all of a class benchmark's slowdown in rare calls.
    pub rarely_slowed: Tally,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    pub gates: u32,
    pub regressed: u32,
    pub inconclusive: u32,
    /// By the naive rule, on each gate's first five pairs.
    pub naive_regressed: u32,
    /// How long each gate's timing took.
    pub seconds: Vec<f64>,
}

/// Runs `gates` of each kind, in turn, and keeps `calibration` up to date so that an interrupt loses nothing. The plan's
/// two cells must be alike. The even and the rare slowdown are fractions.
pub fn calibrate(
    plan: &Plan,
    folder: &ResultsFolder,
    gates: u32,
    [even, rare]: [f64; 2],
    calibration: &mut Calibration,
    progress: &dyn Progress,
) -> Result<()> {
    let (experiment, pipeline) = (&plan.experiment, Pipeline::build_and_check(plan, folder, progress)?);
    let mut checks = Checks::new(&pipeline, &[], None);
    let mut ready = checks.compare_builds()?;
    if let Some(check) = checks.outcome.checks.iter().find(|check| check.verdict == gate::Verdict::Failed) {
        bail!("{} cannot be timed: {}", check.subject, check.detail.as_deref().unwrap_or_default());
    }
    ready.retain(|treatment| experiment.gate.waiver(Metric::Time, &names(treatment)).is_none());
    ensure!(!ready.is_empty(), "every benchmark's time is waived");

    let schedule = |gate: usize, kind: usize| {
        let seed = experiment.measurement.seed.wrapping_add((3 * gate + kind) as u64);
        SequentialSchedule::new(experiment, Purpose::Calibration, seed)
    };
    let mut timer = pipeline.timer()?;
    timer.calibrate(&mut ready, &schedule(0, 0))?;
    calibration.benchmarks = ready.iter().map(|treatment| treatment.name().into()).collect();
    let everyone = (0..ready.len()).collect_vec();
    let with_long_runs =
        ready.iter().positions(|treatment| schedule(0, 0).long_run_time(treatment).is_some()).collect_vec();

    progress.begin("Gating", gates as usize);
    for gate in 0..gates as usize {
        let mut equal = ready.clone();
        calibration.equal.run(&timer, schedule(gate, 0), &mut equal, None)?;
        let kinds = [
            (&mut calibration.slowed, Slowdown::Even(even), &everyone),
            (&mut calibration.rarely_slowed, Slowdown::Rare(rare), &with_long_runs),
        ];
        for (kind, (tally, slowdown, candidates)) in (1..).zip(kinds) {
            let Some(&slowed) = candidates.iter().cycle().nth(gate) else { continue };
            // The other benchmarks are equal code again, so their pairs are kept, and their time still counts.
            let mut treatments = equal.clone();
            treatments[slowed] = ready[slowed].clone();
            treatments[slowed].head.executable =
                Arc::new(Slowed { inner: ready[slowed].head.executable.clone(), slowdown });
            tally.run(&timer, schedule(gate, kind), &mut treatments, Some(slowed))?;
        }
        progress.step();
    }
    Ok(())
}

impl Tally {
    fn run(
        &mut self,
        timer: &Timer<'_>,
        mut schedule: SequentialSchedule<'_>,
        treatments: &mut [Treatment],
        slowed: Option<usize>,
    ) -> Result<()> {
        timer.run_rounds(treatments, &mut schedule, &Silent)?;
        for treatment in &*treatments {
            if let Some((_, failure)) = &treatment.failure {
                bail!("{} cannot be timed: {failure}", treatment.name());
            }
        }
        let assessment = schedule.assess(treatments);
        let verdict = slowed.map_or(assessment.verdict, |slowed| assessment.benchmarks[slowed].verdict);
        let watched = slowed.map_or(&treatments[..], |slowed| &treatments[slowed..=slowed]);
        self.gates += 1;
        self.regressed += u32::from(verdict == Verdict::Regressed);
        self.inconclusive += u32::from(verdict == Verdict::Inconclusive);
        self.naive_regressed += u32::from(watched.iter().any(|it| naive_rule_alarms(&it.pairs.short)));
        self.seconds.push(time_spent(treatments).as_secs_f64());
        Ok(())
    }
}
