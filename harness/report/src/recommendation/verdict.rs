//! Decides what the comparisons bear out, or how much more timing they would need.

use pgolab_stats::Ratio;

use super::comparison::{Comparison, Comparisons};
use super::shortlist::TIE;

/// A choice stands if it cannot be slower than the next best by more than this.
pub(super) const MOST_REGRET: f64 = 1.03;

/// The control may reach as far as [`MOST_REGRET`], or this share of the winner's gain.
const CONTROL_SHARE: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Winner,
    /// The winner does not beat the defaults.
    Defaults,
    Baseline,
    /// `factor` is how many times as many pairs would settle it.
    Inconclusive {
        doubt: Doubt,
        factor: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Doubt {
    Control,
    Gain,
    RunnerUp,
    Defaults,
}

/// `control` is the baseline against itself.
pub(super) fn judge(comparisons: &Comparisons, is_baseline_the_winner: bool, control: Option<Ratio>) -> Verdict {
    let Comparisons { baseline, runner_up, defaults } = comparisons;
    let reach = control.map_or(0.0, |it| it.low.ln().abs().max(it.high.ln().abs()));
    let allowed = MOST_REGRET.ln().max(CONTROL_SHARE * baseline.time.estimate.ln().abs());
    if reach > allowed {
        return inconclusive(Doubt::Control, reach / allowed);
    }
    let inverse = |it: &Comparison| Ratio::ONE.over(it.time);
    let against_runner_up = runner_up.as_ref().map_or(Ratio::ONE, |it| it.time);
    if is_baseline_the_winner {
        return unless_regret(Verdict::Baseline, against_runner_up, Doubt::RunnerUp);
    }
    if baseline.time.high >= 1.0 {
        return unless_regret(Verdict::Baseline, inverse(baseline), Doubt::Gain);
    }
    let distinct = defaults.as_ref().filter(|it| it.time != Ratio::ONE && it.rival != baseline.rival);
    match distinct.filter(|it| it.time.high >= 1.0 || it.time.estimate * TIE > 1.0) {
        Some(defaults) => unless_regret(Verdict::Defaults, inverse(defaults), Doubt::Defaults),
        None => unless_regret(Verdict::Winner, against_runner_up, Doubt::RunnerUp),
    }
}

/// `regret` is the time of the verdict's cell over that of the next best.
fn unless_regret(verdict: Verdict, regret: Ratio, doubt: Doubt) -> Verdict {
    if regret.high <= MOST_REGRET {
        return verdict;
    }
    // An estimate near the limit has to be told from a tie instead.
    let room = (MOST_REGRET / regret.estimate).ln().max(MOST_REGRET.ln() / 2.0);
    inconclusive(doubt, (regret.high / regret.estimate).ln() / room)
}

/// An interval narrows with the square root of its pairs. Fewer than twice as many would be lost in the luck of a sweep.
fn inconclusive(doubt: Doubt, times_too_wide: f64) -> Verdict {
    Verdict::Inconclusive { doubt, factor: times_too_wide.powi(2).max(2.0) }
}
