//! Times benchmarks in pairs, look by look, until the statistics have nothing more to ask or time runs out.

use std::time::Duration;

use anyhow::Result;
use itertools::{Itertools, iproduct};
use pgolab_stats::gate::{Assessment, Kind, LONG_LOOKS, Look, SHORT_LOOKS, assess};

use super::duel::Duel;
use crate::{Progress, schedule, timing};

#[derive(Clone, Copy)]
pub(super) struct Race {
    pub mean_margin: f64,
    /// On the looks after the first.
    pub time_limit: Duration,
    pub seed: u64,
}

impl Race {
    /// A duel that has not been warmed up counts as unchanged. One that has pairs already goes on from those.
    pub fn run(&self, duels: &mut [Duel<'_>], progress: &dyn Progress) -> Result<Assessment> {
        let _pinned = timing::pin_unless_jit(duels.iter().flat_map(|duel| &duel.sides))?;
        let mut seed = self.seed;
        take(&first_looks(duels, &[Kind::Short, Kind::Long]), duels, seed, progress)?;
        let deadline = time_spent(duels) + self.time_limit;
        loop {
            let assessment = assess(&duels.iter().map(|duel| duel.series.clone()).collect_vec(), self.mean_margin);
            let looks = affordable(&assessment.next_looks, duels, deadline.saturating_sub(time_spent(duels)));
            if looks.is_empty() {
                return Ok(assessment);
            }
            seed = seed.wrapping_add(1 << 32);
            take(&looks, duels, seed, progress)?;
        }
    }

    /// Takes only the one long pair that shows rare allocations.
    pub fn weigh(&self, duels: &mut [Duel<'_>], progress: &dyn Progress) -> Result<()> {
        take(&first_looks(duels, &[Kind::Long]), duels, self.seed, progress)
    }
}

/// Time in which we were suspended is no part of it.
pub(super) fn time_spent(duels: &[Duel<'_>]) -> Duration {
    duels.iter().map(|duel| duel.spent(Kind::Short) + duel.spent(Kind::Long)).sum()
}

fn first_looks(duels: &[Duel<'_>], kinds: &[Kind]) -> Vec<Look> {
    let look = |((series, duel), &kind): ((usize, &Duel<'_>), &Kind)| {
        let (pairs, is_run) = match kind {
            Kind::Short => (SHORT_LOOKS[0], duel.calls > 0),
            Kind::Long => (LONG_LOOKS[0], duel.long_run.is_some()),
        };
        (is_run && duel.series.count(kind) == 0).then_some(Look { series, kind, pairs, is_essential: true })
    };
    iproduct!(duels.iter().enumerate(), kinds).filter_map(look).collect()
}

fn take(looks: &[Look], duels: &mut [Duel<'_>], seed: u64, progress: &dyn Progress) -> Result<()> {
    let counts = looks.iter().map(|look| (look.pairs - duels[look.series].series.count(look.kind)) as u32);
    let plan = schedule::plan(&counts.collect_vec(), seed);
    progress.begin("Timing", plan.len());
    for planned in plan {
        let Look { series, kind, .. } = looks[planned.treatment];
        duels[series].run_pair(kind, planned)?;
        progress.step();
    }
    Ok(())
}

/// Cheapest first. An essential look is taken whatever it costs.
fn affordable(looks: &[Look], duels: &[Duel<'_>], time_left: Duration) -> Vec<Look> {
    let cost = |&Look { series, kind, pairs, .. }: &Look| {
        duels[series].spent(kind).mul_f64(pairs as f64 / duels[series].series.count(kind) as f64 - 1.0)
    };
    let mut total = Duration::ZERO;
    let fits = |look: &Look| {
        total += cost(look);
        look.is_essential || total <= time_left
    };
    looks.iter().copied().sorted_by_key(cost).filter(fits).collect()
}
