//! A bisection from start to end.

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_contract::decision::DecisionId;
use pgoc_contract::{Knob, Mode};
use pgolab_host::InstructionCounter;
use pgolab_model::gate::Metric;
use pgolab_model::{Experiment, Failure, Progress, SKIP_DECISIONS, Side};

use super::answer::{Answer, Culprit, Finding};
use super::gauge::{Gap, Gauge, other_than};
use super::search::{Found, find_culprits};
use super::suspects::{self, Coverage, Other};
use super::trials::Trials;
use crate::rebuild::{Noted, Rebuild};

/// The share of the gap that culprits must account for.
const GOAL: f64 = 0.5;

/// Counts have no noise, so they are first searched for nearly all of it.
const FIRST_GOAL_OF_COUNTS: f64 = 0.9;

/// A search that noise has misled is made this many times in all.
const MOST_SEARCHES: usize = 2;

/// The two cells of `rebuild` are the base and the head.
pub fn bisect(rebuild: Rebuild<'_>, metric: Metric, progress: &dyn Progress) -> Result<Noted<Answer>> {
    ensure_possible(&rebuild.experiment)?;
    let counter = (metric == Metric::Instructions).then(InstructionCounter::find).transpose()?;
    rebuild.ask(progress, |rebuilt| {
        let mut gauge = Gauge::new(rebuilt, metric, counter.as_ref());
        progress.tell("Comparing the two cells.");
        let (difference, gap) = gauge.compare_cells()?;
        let Some(gap) = gap else { return Ok(Answer { difference, finding: Finding::Nothing }) };
        let finding = Inquiry { trials: Trials(rebuilt), gauge, gap, metric, progress }.explain_gap()?;
        Ok(Answer { difference, finding })
    })
}

fn ensure_possible(experiment: &Experiment) -> Result<()> {
    let backends = Knob::find(SKIP_DECISIONS)?.backends;
    for cell in &experiment.cells {
        let (name, toolchain) = (&cell.name, &experiment.toolchains[&cell.toolchain]);
        ensure!(
            backends.contains(&toolchain.backend),
            "`{name}` is on the {} back end, which cannot skip single decisions; only {} can",
            toolchain.backend,
            backends.iter().join(", ")
        );
        ensure!(toolchain.baseline.is_none(), "`{name}` is a stored baseline, which cannot be built again");
        ensure!(cell.settings.knobs().mode == Mode::Aot, "`{name}` decides as it runs; bisect needs mode=aot");
    }
    Ok(())
}

/// The search for the cause of a gap that is known to be there.
struct Inquiry<'a> {
    trials: Trials<'a>,
    gauge: Gauge<'a>,
    gap: Gap,
    metric: Metric,
    progress: &'a dyn Progress,
}

impl Inquiry<'_> {
    fn explain_gap(mut self) -> Result<Finding> {
        let decisions = [self.trials.decisions(Side::Base, &[])?, self.trials.decisions(Side::Head, &[])?];
        let coverage = self.coverage()?;
        let (worse, of_other) = (self.gap.worse, |side| Other::new(&decisions[other_than(side) as usize]));
        // A faulty compiler may get wrong a decision that both cells take.
        let attempts = match self.metric {
            Metric::Result => [(worse, of_other(worse), coverage.as_ref()), (worse, Other::default(), None)],
            _ => [Side::Head, Side::Base].map(|side| (side, of_other(side), coverage.as_ref())),
        };
        let (mut searched, mut unresolved) = (0, None);
        for (side, other, coverage) in attempts {
            let list = |skipped: &[DecisionId]| self.trials.decisions(side, skipped);
            let suspects = suspects::gather(&decisions[side as usize], &other, coverage, list)?;
            self.progress.tell(&format!("Suspects in the {}: {}.", <&str>::from(side), suspects.len()));
            searched += suspects.len();
            match self.search_side(side, &suspects)? {
                Some(found @ Finding::Culprits { .. }) => return Ok(found),
                finding => unresolved = unresolved.or(finding),
            }
        }
        Ok(unresolved.unwrap_or(Finding::NotInDecisions { suspects: searched }))
    }

    /// Without it, all code counts as having run.
    fn coverage(&self) -> Result<Option<Coverage>> {
        if self.metric == Metric::CodeSize {
            return Ok(None);
        }
        let coverage =
            Failure::contain(self.trials.coverage(other_than(self.gap.worse), self.metric != Metric::Result))?;
        let warn = |it: &Failure| self.progress.warn(&format!("cannot tell which code runs, so all is searched: {it}"));
        Ok(coverage.inspect_err(warn).ok())
    }

    /// Gives nothing if these suspects do not account for the gap.
    fn search_side(&mut self, side: Side, suspects: &[Culprit]) -> Result<Option<Finding>> {
        let is_count = ![Metric::Time, Metric::Result].contains(&self.metric);
        if is_count && let found @ Some(Finding::Culprits { .. }) = self.search(side, suspects, FIRST_GOAL_OF_COUNTS)? {
            return Ok(found);
        }
        for _ in 0..MOST_SEARCHES {
            match self.search(side, suspects, GOAL)? {
                Some(Finding::Unconfirmed) => self.progress.tell("That search was not borne out."),
                finding => return Ok(finding),
            }
        }
        Ok(Some(Finding::Unconfirmed))
    }

    fn search(&mut self, side: Side, suspects: &[Culprit], goal: f64) -> Result<Option<Finding>> {
        let ids = |places: &[usize]| places.iter().map(|&place| suspects[place].decision.id).collect_vec();
        let found = find_culprits(suspects.len(), |places| {
            let closes = self.gauge.closes(self.gap, goal, side, &self.trials.build(side, &ids(places))?)?;
            let verb = if closes { "goes" } else { "stays" };
            self.progress.tell(&format!("With {} of {} skipped, the difference {verb}.", places.len(), suspects.len()));
            Ok(closes)
        })?;
        let places = match found {
            Found::Culprits(places) => places,
            Found::Absent => return Ok(None),
            Found::Spread => return Ok(Some(Finding::Spread { side, suspects: suspects.len() })),
            Found::Unsteady => return Ok(Some(Finding::Unconfirmed)),
        };

        let trial = self.trials.build(side, &ids(&places))?;
        let (is_confirmed, share) = match self.metric {
            // A fault that comes and goes would pass for any decision, so the cell itself must fail again.
            Metric::Result => (trial.check.is_ok() && self.trials.build(side, &[])?.check.is_err(), None),
            Metric::Time => {
                self.progress.tell("Confirming on fresh samples.");
                let share = self.gauge.share_of_time(self.gap, side, &trial)?;
                (share.is_some(), share)
            }
            _ => (true, Some(self.gauge.share_of_counts(side, &trial)?)),
        };
        if !is_confirmed {
            return Ok(Some(Finding::Unconfirmed));
        }
        let culprits = places.iter().map(|&place| suspects[place].clone()).collect();
        let setting = self.trials.settings(side, &ids(&places)).knobs().skip_decisions.clone();
        Ok(Some(Finding::Culprits { side, suspects: suspects.len(), culprits, share, setting }))
    }
}
