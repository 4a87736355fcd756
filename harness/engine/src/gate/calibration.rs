//! Measures how often the gate is wrong on this machine, by gating code against itself.

use std::slice;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgolab_stats::gate::{Verdict, naive_rule_alarms};
use serde::Serialize;

use super::pairing::Matcher;
use super::race::{Duel, Race};
use super::{Gate, Outcome};
use crate::progress::Silent;
use crate::{Failure, Progress};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Calibration {
    pub benchmarks: Vec<String>,
    /// Gates in which both sides are the same code.
    pub equal: Tally,
    /// Gates in which one benchmark is slower, each in turn. Only an alarm about that one counts.
    pub slowed: Tally,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    pub gates: u32,
    pub regressed: u32,
    pub inconclusive: u32,
    /// By the naive rule, on each gate's first five pairs.
    pub naive_regressed: u32,
    /// How long each gate took.
    pub seconds: Vec<f64>,
}

impl Gate<'_> {
    /// Runs `gates` of each kind, alternately, and keeps `calibration` up to date so that an interrupt loses nothing.
    /// `slowdown` is a fraction.
    pub fn calibrate(
        &self,
        gates: u32,
        slowdown: f64,
        calibration: &mut Calibration,
        progress: &dyn Progress,
    ) -> Result<()> {
        let stage = self.set_stage(slice::from_ref(&self.head.cell), progress)?;
        // Two builds give two files, which the kernel places in memory apart, as it does a real gate's.
        let (base, head) = (stage.build("base", self.head, progress)?, stage.build("head", self.head, progress)?);

        let mut outcome = Outcome::default();
        let timeout = self.experiment.measurement.run_timeout();
        let pairings =
            Matcher { settings: &self.experiment.gate, metrics: &[], timeout }.pair([&base.0, &head.0], &mut outcome);
        let contenders = self.verify(&pairings, &mut outcome, progress)?;
        if let Some(check) = outcome.checks.iter().find(|check| check.detail.is_some()) {
            bail!("{} cannot be timed: {}", check.subject, check.detail.as_deref().unwrap_or_default());
        }
        let mut ready = contenders.iter().map(|contender| self.duel(contender)).collect_vec();
        ready.retain(|duel| !duel.series.waived);
        ensure!(!ready.is_empty(), "every benchmark's time is waived");
        ready.iter_mut().try_for_each(|duel| duel.warm_up(self.sample_time()))?;
        calibration.benchmarks = ready.iter().map(|duel| duel.sides[0].benchmark().name.clone()).collect();

        progress.begin("Gating", 2 * gates as usize);
        let race = self.race(ready.len());
        for number in 0..2 * gates as usize {
            let victim = (number % 2 == 1).then_some(number / 2 % ready.len());
            let mut duels = ready.clone();
            victim.inspect(|&victim| duels[victim].slowdown = 1.0 + slowdown);
            let tally = if victim.is_some() { &mut calibration.slowed } else { &mut calibration.equal };
            tally.run(&Race { seed: race.seed.wrapping_add(number as u64), ..race }, duels, victim)?;
            progress.step();
        }
        Ok(())
    }
}

impl Tally {
    fn run(&mut self, race: &Race, mut duels: Vec<Duel<'_>>, victim: Option<usize>) -> Result<()> {
        let start = Instant::now();
        let assessment = race.run(&mut duels, &Silent)?;
        for duel in &duels {
            let failure = duel.failure.clone().map_or(Ok::<_, Failure>(()), |(_, failure)| Err(failure));
            failure.with_context(|| format!("{} cannot be timed", duel.sides[0].benchmark().name))?;
        }
        let verdict = victim.map_or(assessment.verdict, |victim| assessment.benchmarks[victim].verdict);
        let watched = victim.map_or(&duels[..], |victim| &duels[victim..=victim]);
        self.gates += 1;
        self.regressed += u32::from(verdict == Verdict::Regressed);
        self.inconclusive += u32::from(verdict == Verdict::Inconclusive);
        self.naive_regressed += u32::from(watched.iter().any(|duel| naive_rule_alarms(&duel.series.pairs)));
        self.seconds.push(start.elapsed().as_secs_f64());
        Ok(())
    }
}
