//! Measures how often the gate is wrong on this machine, by gating code against itself.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgolab_stats::gate::{Verdict, naive_rule_alarms};
use serde::Serialize;

use super::duel::Duel;
use super::pairing::Matcher;
use super::race::{Race, time_spent};
use super::{Gate, Outcome};
use crate::progress::Silent;
use crate::slowdown::Slowdown;
use crate::{Failure, Progress};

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

impl Gate<'_> {
    /// Runs `gates` of each kind, in turn, and keeps `calibration` up to date so that an interrupt loses nothing.
    /// The even and the rare slowdown are fractions.
    pub fn calibrate(
        &self,
        gates: u32,
        [even, rare]: [f64; 2],
        calibration: &mut Calibration,
        progress: &dyn Progress,
    ) -> Result<()> {
        let stage = self.set_stage(&[self.head], progress)?;
        // Two builds give two files, which the kernel places in memory apart, as it does a real gate's.
        let (base, head) = (stage.build("base", self.head, progress)?, stage.build("head", self.head, progress)?);

        let mut outcome = Outcome::default();
        let timeout = self.experiment.measurement.run_timeout();
        let pairings =
            Matcher { settings: &self.experiment.gate, metrics: &[], timeout }.pair([&base.0, &head.0], &mut outcome);
        let contenders = self.verify(&pairings, &mut outcome, progress)?;
        if let Some(check) = outcome.checks.iter().find(|check| check.verdict == super::Verdict::Failed) {
            bail!("{} cannot be timed: {}", check.subject, check.detail.as_deref().unwrap_or_default());
        }
        let mut ready = contenders.iter().map(|contender| self.duel(contender)).collect_vec();
        ready.retain(|duel| !duel.series.waived);
        ensure!(!ready.is_empty(), "every benchmark's time is waived");
        ready.iter_mut().try_for_each(|duel| duel.warm_up(self.sample_time(), self.long_run_time()))?;
        calibration.benchmarks = ready.iter().map(|duel| duel.sides[0].benchmark().name.clone()).collect();

        let has_rare_calls = ready.iter().positions(|duel| duel.long_run.is_some()).collect_vec();
        let everyone = (0..ready.len()).collect_vec();
        let race = self.race(ready.len());
        let race_of =
            |gate: usize, kind: usize| Race { seed: race.seed.wrapping_add((3 * gate + kind) as u64), ..race };
        progress.begin("Gating", gates as usize);
        for gate in 0..gates as usize {
            let mut equal = ready.clone();
            calibration.equal.run(&race_of(gate, 0), &mut equal, None)?;
            let kinds = [
                (&mut calibration.slowed, Slowdown::Even(even), &everyone),
                (&mut calibration.rarely_slowed, Slowdown::Rare(rare), &has_rare_calls),
            ];
            for (kind, (tally, slowdown, victims)) in (1..).zip(kinds) {
                let Some(&victim) = victims.iter().cycle().nth(gate) else { continue };
                // The other benchmarks are equal code again, so their pairs are kept, and their time still counts.
                let mut duels = equal.clone();
                duels[victim] = ready[victim].clone();
                duels[victim].slowdown = slowdown;
                tally.run(&race_of(gate, kind), &mut duels, Some(victim))?;
            }
            progress.step();
        }
        Ok(())
    }
}

impl Tally {
    fn run(&mut self, race: &Race, duels: &mut [Duel<'_>], victim: Option<usize>) -> Result<()> {
        let assessment = race.run(duels, &Silent)?;
        for duel in &*duels {
            let failure = duel.failure.clone().map_or(Ok::<_, Failure>(()), |(_, failure)| Err(failure));
            failure.with_context(|| format!("{} cannot be timed", duel.sides[0].benchmark().name))?;
        }
        let verdict = victim.map_or(assessment.verdict, |victim| assessment.benchmarks[victim].verdict);
        let watched = victim.map_or(&duels[..], |victim| &duels[victim..=victim]);
        self.gates += 1;
        self.regressed += u32::from(verdict == Verdict::Regressed);
        self.inconclusive += u32::from(verdict == Verdict::Inconclusive);
        self.naive_regressed += u32::from(watched.iter().any(|duel| naive_rule_alarms(&duel.series.pairs.short)));
        self.seconds.push(time_spent(duels).as_secs_f64());
        Ok(())
    }
}
