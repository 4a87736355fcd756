//! The checks that need runs: allocation, instructions and time.

use anyhow::Result;
use itertools::Itertools;
use pgolab_stats::median;

use super::instructions::InstructionCounter;
use super::pairing::failed;
use super::race::Duel;
use super::{Check, Gate, Metric, Outcome, Verdict};
use crate::benchmark::Verified;
use crate::sweep::in_parallel;
use crate::{Failure, Progress};

/// A benchmark that gave the right result on both sides, with the names that pick it out in the settings.
pub(super) type Contender<'a> = ([&'a str; 2], [Verified<'a>; 2]);

const SAME_CODE: &str = "both sides are the same binary";

impl Gate<'_> {
    pub(super) fn count_instructions(
        &self,
        counter: &InstructionCounter,
        contenders: &[Contender<'_>],
        progress: &dyn Progress,
    ) -> Result<Vec<Check>> {
        in_parallel("Counting", contenders, progress, |(names, sides)| {
            if sides[0].binary == sides[1].binary {
                return Ok(self.unchanged(Metric::Instructions, names));
            }
            let mut counts = [0.0; 2];
            for (side, binary) in sides.iter().enumerate() {
                match Failure::contain(binary.count_per_operation(|command, timeout| counter.run(command, timeout)))? {
                    Ok(count) => counts[side] = count,
                    Err(failure) => {
                        return Ok(Check { metric: Metric::Instructions, ..failed(names[0], side, &failure) });
                    }
                }
            }
            Ok(self.of_counts(Metric::Instructions, names, counts))
        })
    }

    pub(super) fn duel<'a>(&self, (names, sides): &Contender<'a>) -> Duel<'a> {
        let settings = &self.experiment.gate;
        Duel::new(*sides, settings.margin(Metric::Time, names), settings.waiver(Metric::Time, names).is_some())
    }

    pub(super) fn time_and_weigh(
        &self,
        contenders: &[Contender<'_>],
        outcome: &mut Outcome,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut duels = contenders.iter().map(|contender| self.duel(contender)).collect_vec();
        for duel in duels.iter_mut().filter(|duel| !duel.is_same_code()) {
            duel.warm_up(self.sample_time())?;
        }
        let race = self.race(duels.len());
        let assessment = self.metrics.contains(&Metric::Time).then(|| race.run(&mut duels, progress)).transpose()?;

        for (index, ((names, _), duel)) in contenders.iter().zip(&duels).enumerate() {
            if let Some((side, failure)) = &duel.failure {
                outcome.checks.retain(|check| check.subject != names[0] || check.metric != Metric::Result);
                outcome.checks.push(self.excused(failed(names[0], *side, failure), names));
                continue;
            }
            if self.metrics.contains(&Metric::Allocation) && duel.sides[1].benchmark().reports_allocation() {
                outcome.checks.push(match duel.allocation.clone().map(median) {
                    [Some(base), Some(head)] => self.of_counts(Metric::Allocation, names, [base, head]),
                    _ => self.unchanged(Metric::Allocation, names),
                });
            }
            let Some(assessment) = &assessment else { continue };
            let pairs = duel.series.pairs.iter().map(|pair| [pair.base, pair.head]).collect_vec();
            let check = Check::of_time(names[0], assessment.benchmarks[index], duel.series.margin);
            outcome.checks.push(match median(pairs.iter().map(|[base, _]| *base)) {
                // Going through the ratio keeps the machine's drift out of the two times.
                Some(base) => self
                    .excused(Check { base: Some(base), head: check.ratio.map(|it| it * base), pairs, ..check }, names),
                None => self.unchanged(Metric::Time, names),
            });
        }
        if let Some(mean) = assessment.and_then(|assessment| assessment.mean) {
            outcome.checks.push(Check::of_time(Check::MEAN, mean, race.mean_margin));
        }
        let is_unsettled = |check: &Check| check.metric == Metric::Time && check.verdict == Verdict::Inconclusive;
        if outcome.verdict() == Verdict::Inconclusive && outcome.checks.iter().any(is_unsettled) {
            let advice =
                "A time was too near its margin for this machine's noise. Try a quieter one, or a longer time_limit_s.";
            outcome.notes.push(advice.into());
        }
        Ok(())
    }

    pub(super) fn excused(&self, check: Check, names: &[&str]) -> Check {
        let waiver = self.experiment.gate.waiver(check.metric, names);
        check.unless_waived(waiver)
    }

    fn of_counts(&self, metric: Metric, names: &[&str], counts: [f64; 2]) -> Check {
        self.excused(Check::of_counts(names[0], metric, counts, self.experiment.gate.margin(metric, names)), names)
    }

    fn unchanged(&self, metric: Metric, names: &[&str]) -> Check {
        let margin = Some(self.experiment.gate.margin(metric, names));
        Check { ratio: Some(1.0), margin, ..Check::new(names[0], metric, Verdict::Pass).because(SAME_CODE) }
    }
}
