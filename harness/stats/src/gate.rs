//! The gate's verdicts, and its rule for when to stop timing. docs/gate.md gives the reasons.
//!
//! A *margin* is the growth that counts as a regression, as a fraction. A *look* is one of the few planned moments at
//! which a benchmark's pairs are judged. The error rates are shared among all the looks, so timing may stop at any of
//! them, for any reason.

use crate::ratio::WalshAverages;
use crate::{Pair, Ratio};

/// How many pairs a benchmark has at each look.
pub const LOOKS: [usize; 6] = [10, 20, 40, 80, 160, 320];

/// The most that a whole gate risks calling equal code slower. At 1%, a hundred gates could have two false alarms a
/// quarter of the time.
const FALSE_ALARM_RATE: f64 = 0.001;

/// The most that it risks passing a slowdown as large as the margin. Every test must pass for the gate to, so this
/// needs no correction for their number.
const FALSE_PASS_RATE: f64 = 0.05;
const PASS_TAIL: f64 = FALSE_PASS_RATE / LOOKS.len() as f64;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pass,
    Inconclusive,
    Regressed,
}

impl Verdict {
    /// For a count, which has no noise. Growth of exactly the margin passes, so that a margin of 0 allows equality.
    pub fn of_counts(base: f64, head: f64, margin: f64) -> Self {
        const ROUNDING: f64 = 1e-12;
        if head > base * (1.0 + margin + ROUNDING) { Self::Regressed } else { Self::Pass }
    }
}

/// One benchmark's timings so far.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// As many as some look has; or none, if the two sides are the same code.
    pub pairs: Vec<Pair>,
    pub margin: f64,
    /// It is estimated once, and bears on nothing else.
    pub waived: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Head over base.
    pub estimate: f64,
    /// The bound that a regression rests on. It takes more pairs than the first look has.
    pub at_least: Option<f64>,
    /// The bound that a pass rests on.
    pub at_most: f64,
}

impl Judgement {
    const SAME: Self = Self { verdict: Verdict::Pass, estimate: 1.0, at_least: Some(1.0), at_most: 1.0 };

    fn new(estimate: f64, at_least: Option<f64>, at_most: f64, margin: f64) -> Self {
        let verdict = if at_most < 1.0 + margin {
            Verdict::Pass
        } else if estimate >= 1.0 + margin && at_least.is_some_and(|bound| bound > 1.0) {
            Verdict::Regressed
        } else {
            Verdict::Inconclusive
        };
        Self { verdict, estimate, at_least, at_most }
    }
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub benchmarks: Vec<Judgement>,
    /// The geometric mean of those not waived, if there are two or more.
    pub mean: Option<Judgement>,
    /// The worst of those not waived.
    pub verdict: Verdict,
    /// The series that are worth timing further, each with the number of pairs at its next look.
    pub next_looks: Vec<(usize, usize)>,
}

pub fn assess(all: &[Series], mean_margin: f64) -> Assessment {
    let tests = all.iter().filter(|series| !series.pairs.is_empty() && !series.waived).count() + 1;
    let alarm_tail = FALSE_ALARM_RATE / (tests * LOOKS.len()) as f64;
    let (benchmarks, ratios): (Vec<_>, Vec<_>) = all.iter().map(|series| judge(series, alarm_tail)).unzip();

    let counted: Vec<_> = (0..all.len()).filter(|&index| !all[index].waived).collect();
    let counted_ratios: Vec<_> = counted.iter().map(|&index| ratios[index]).collect();
    let mean = Ratio::geometric_mean(&counted_ratios).filter(|_| counted.len() > 1).map(|mean| {
        Judgement::new(mean.estimate, Some(mean.with_tail(alarm_tail).low), mean.with_tail(PASS_TAIL).high, mean_margin)
    });
    let judged = counted.iter().map(|&index| benchmarks[index]).chain(mean);
    let verdict = judged.map(|judgement| judgement.verdict).max().unwrap_or(Verdict::Pass);

    let next_look = |&index: &usize| {
        let taken = all[index].pairs.len();
        Some((index, LOOKS.into_iter().find(|&look| taken > 0 && look > taken)?))
    };
    let open: Vec<_> = counted.iter().filter_map(next_look).collect();
    let mut next_looks = open.clone();
    next_looks.retain(|&(index, _)| benchmarks[index].verdict == Verdict::Inconclusive);
    if next_looks.is_empty() && verdict == Verdict::Inconclusive && mean.is_some_and(|it| it.verdict == verdict) {
        next_looks = least_certain(open, &ratios);
    }
    Assessment { benchmarks, mean, verdict, next_looks }
}

/// Also gives the plain 95% interval, from which the mean's is made.
fn judge(series: &Series, alarm_tail: f64) -> (Judgement, Ratio) {
    let Some(ratio) = Ratio::from_pairs(&series.pairs) else { return (Judgement::SAME, Ratio::ONE) };
    let walsh = WalshAverages::new(&series.pairs);
    let at_least = walsh.bounds(alarm_tail).map(|(low, _)| low);
    let at_most = walsh.bounds(PASS_TAIL).map_or(f64::INFINITY, |(_, high)| high);
    (Judgement::new(ratio.estimate, at_least, at_most, series.margin), ratio)
}

/// The mean gains most from the series whose intervals are wider than is usual.
fn least_certain(mut looks: Vec<(usize, usize)>, ratios: &[Ratio]) -> Vec<(usize, usize)> {
    let width = |&(index, _): &(usize, usize)| ratios[index].high / ratios[index].low;
    let usual = crate::median(looks.iter().map(width)).unwrap_or_default();
    looks.retain(|look| width(look) >= usual);
    looks
}

/// The rule that the gate is calibrated against: five runs of each side, and means 5% apart.
pub fn naive_rule_alarms(pairs: &[Pair]) -> bool {
    let total = |side: fn(&Pair) -> f64| pairs.iter().take(5).map(side).sum::<f64>();
    total(|pair| pair.head) > 1.05 * total(|pair| pair.base)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;
    use crate::simulation::noisy_pairs;

    const GATES: usize = 300;

    #[derive(Debug, Default)]
    struct Tally {
        regressed: usize,
        inconclusive: usize,
        naive_alarms: usize,
        pairs: usize,
    }

    fn series(pairs: Vec<Pair>) -> Series {
        Series { pairs, margin: 0.05, waived: false }
    }

    fn simulate(truths: &[f64]) -> Tally {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut tally = Tally::default();
        for _ in 0..GATES {
            let mut all: Vec<_> = truths.iter().map(|&truth| series(noisy_pairs(&mut rng, LOOKS[0], truth))).collect();
            let verdict = loop {
                let Assessment { verdict, next_looks, .. } = assess(&all, 0.02);
                if next_looks.is_empty() {
                    break verdict;
                }
                for (index, look) in next_looks {
                    let more = noisy_pairs(&mut rng, look - all[index].pairs.len(), truths[index]);
                    all[index].pairs.extend(more);
                }
            };
            tally.regressed += usize::from(verdict == Verdict::Regressed);
            tally.inconclusive += usize::from(verdict == Verdict::Inconclusive);
            tally.naive_alarms += usize::from(all.iter().any(|series| naive_rule_alarms(&series.pairs)));
            tally.pairs += all.iter().map(|series| series.pairs.len()).sum::<usize>();
        }
        tally
    }

    #[test]
    fn equal_code_passes_early_where_the_naive_rule_cries_wolf() {
        let tally = simulate(&[1.0; 10]);
        assert!(tally.regressed == 0 && tally.inconclusive == 0, "{tally:?}");
        assert!(tally.naive_alarms > GATES / 2 && tally.pairs < GATES * 10 * 30, "{tally:?}");
    }

    #[test]
    fn one_slower_benchmark_is_caught() {
        assert_eq!(simulate(&[1.0, 1.0, 1.0, 1.1, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]).regressed, GATES);
    }

    #[test]
    fn a_slowdown_within_each_margin_is_caught_by_the_mean() {
        assert!(simulate(&[1.03; 6]).regressed >= GATES * 98 / 100);
    }

    #[test]
    fn a_slowdown_of_exactly_the_margin_seldom_passes() {
        let tally = simulate(&[1.05]);
        assert!(tally.regressed + tally.inconclusive >= GATES * 95 / 100, "{tally:?}");
    }

    #[test]
    fn waived_and_unchanged_benchmarks_are_not_timed_further() {
        let doubled = series(vec![Pair { base: 1.0, head: 2.0 }; LOOKS[0]]);
        let mut all = [series(vec![]), series(vec![]), doubled];
        assert_eq!(assess(&all, 0.02).next_looks, [(2, LOOKS[1])]);
        all[2].waived = true;
        let assessment = assess(&all, 0.02);
        assert_eq!((assessment.verdict, assessment.next_looks), (Verdict::Pass, vec![]));
        assert_eq!((assessment.benchmarks[2].estimate, assessment.mean.unwrap().estimate), (2.0, 1.0));
    }

    #[test]
    fn counts_may_grow_by_the_margin_and_no_more() {
        let cases = [(100.0, 101.0, 0.01), (100.0, 102.0, 0.01), (0.0, 0.0, 0.0), (0.0, 24.0, 0.5)];
        let verdicts = cases.map(|(base, head, margin)| Verdict::of_counts(base, head, margin));
        assert_eq!(verdicts, [Verdict::Pass, Verdict::Regressed, Verdict::Pass, Verdict::Regressed]);
    }
}
