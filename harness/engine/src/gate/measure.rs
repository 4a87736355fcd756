//! The checks that need runs: allocation, instructions and time.

use anyhow::Result;
use itertools::Itertools;
use pgolab_stats::gate::{Judgement, Kind};
use pgolab_stats::{Pair, median};

use super::duel::Duel;
use super::instructions::InstructionCounter;
use super::pairing::failed;
use super::{Check, Gate, Metric, Outcome, Verdict};
use crate::first_calls::cost_of_first_call;
use crate::sample::Verified;
use crate::sweep::in_parallel;
use crate::{Failure, Progress};

/// A benchmark that gave the right result on both sides, with the names that pick it out in the settings.
pub(super) type Contender<'a> = ([&'a str; 2], [Verified<'a>; 2]);

const BY_LONG_RUNS: &str = "by long runs, since the mean call has not changed as the typical one has";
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
            duel.warm_up(self.sample_time(), self.long_run_time())?;
        }
        let race = self.race(duels.len());
        let assessment = self.metrics.contains(&Metric::Time).then(|| race.run(&mut duels, progress)).transpose()?;
        if assessment.is_none() {
            race.weigh(&mut duels, progress)?;
        }

        for (index, ((names, _), duel)) in contenders.iter().zip(&duels).enumerate() {
            if let Some((side, failure)) = &duel.failure {
                outcome.checks.retain(|check| check.subject != names[0] || check.metric != Metric::Result);
                outcome.checks.push(self.excused(failed(names[0], *side, failure), names));
                continue;
            }
            if self.metrics.contains(&Metric::Allocation) && !duel.sides[1].benchmark().is_plain_program() {
                outcome.checks.push(match duel.bytes_per_operation() {
                    [Some(base), Some(head)] => self.of_counts(Metric::Allocation, names, [base, head]),
                    _ => self.unchanged(Metric::Allocation, names),
                });
            }
            let Some(assessment) = &assessment else { continue };
            outcome.checks.push(self.of_time(names, duel, assessment.benchmarks[index]));
            if duel.long_run.is_some()
                && let Some(ratio) = cost_of_first_call(&duel.sides[1], duel.calls)?
            {
                let (name, timed) = (names[0], "and only later ones are timed");
                outcome
                    .notes
                    .push(format!("The first call of {name} takes {ratio:.0} times as long as a later one, {timed}."));
            }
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

    fn of_time(&self, names: &[&str], duel: &Duel<'_>, judgement: Judgement) -> Check {
        let (short, long) = (&duel.series.pairs.short, &duel.series.pairs.long);
        let Some(base) = median(if long.is_empty() { short } else { long }.iter().map(|pair| pair.base)) else {
            return self.unchanged(Metric::Time, names);
        };
        let listed = |pairs: &[Pair]| pairs.iter().map(|pair| [pair.base, pair.head]).collect();
        let check = Check {
            base: Some(base),
            // Going through the ratio keeps the machine's drift out of the two times.
            head: Some(base * judgement.estimate),
            pairs: listed(short),
            long_pairs: listed(long),
            detail: (judgement.kind == Kind::Long).then(|| BY_LONG_RUNS.into()),
            ..Check::of_time(names[0], judgement, duel.series.margin)
        };
        self.excused(check, names)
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
