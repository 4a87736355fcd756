//! The gate's verdicts, and its rule for when to stop timing. docs/reference/gate.md gives the reasons.
//!
//! A *margin* is the growth that counts as a regression, as a fraction. A *look* is one of the few planned moments at
//! which a benchmark's pairs are judged. The error rates are shared among all the looks, so timing may stop at any of
//! them, for any reason.

use crate::ratio::{TAIL, WalshAverages};
use crate::{Pair, Pairs, Ratio};

/// How many pairs of each kind a benchmark has at each look. The first look at either kind can show no regression.
pub const SHORT_LOOKS: [usize; 6] = [10, 20, 40, 80, 160, 320];
pub const LONG_LOOKS: [usize; 5] = [1, 2, 4, 8, 16];

/// The most that a whole gate risks calling equal code slower, by each kind of pair. At 1%, a hundred gates could have
/// two false alarms a quarter of the time.
const FALSE_ALARM_RATE: f64 = 0.001;

/// The most that it risks passing a slowdown as large as the margin. Every test must pass for the gate to, so this
/// needs no correction for their number.
const FALSE_PASS_RATE: f64 = 0.05;
const PASS_TAIL: f64 = FALSE_PASS_RATE / SHORT_LOOKS.len() as f64;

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
    /// Of each kind, as many as some look has. There are none if the two sides are the same code, and no long ones for
    /// a plain program.
    pub pairs: Pairs,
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
    /// The pairs that it rests on.
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Short,
    Long,
}

/// More timing that is worth doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Look {
    pub series: usize,
    pub kind: Kind,
    /// How many pairs of that kind the series will then have.
    pub pairs: usize,
    /// Whether it is to be taken even past the time limit, since a regression would otherwise go unreported.
    pub is_essential: bool,
}

impl Kind {
    fn looks(self) -> &'static [usize] {
        match self {
            Self::Short => &SHORT_LOOKS,
            Self::Long => &LONG_LOOKS,
        }
    }
}

impl Series {
    pub fn count(&self, kind: Kind) -> usize {
        match kind {
            Kind::Short => self.pairs.short.len(),
            Kind::Long => self.pairs.long.len(),
        }
    }
}

impl Judgement {
    const SAME: Self =
        Self { verdict: Verdict::Pass, estimate: 1.0, at_least: Some(1.0), at_most: 1.0, kind: Kind::Short };

    fn new(estimate: f64, at_least: Option<f64>, at_most: f64, margin: f64) -> Self {
        let verdict = if at_most < 1.0 + margin {
            Verdict::Pass
        } else if estimate >= 1.0 + margin && at_least.is_some_and(|bound| bound > 1.0) {
            Verdict::Regressed
        } else {
            Verdict::Inconclusive
        };
        Self { verdict, estimate, at_least, at_most, kind: Kind::Short }
    }
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub benchmarks: Vec<Judgement>,
    /// The geometric mean of those not waived, if there are two or more.
    pub mean: Option<Judgement>,
    /// The worst of those not waived.
    pub verdict: Verdict,
    pub next_looks: Vec<Look>,
}

pub fn assess(all: &[Series], mean_margin: f64) -> Assessment {
    let tests = all.iter().filter(|series| !series.pairs.short.is_empty() && !series.waived).count() + 1;
    let alarm_tail = FALSE_ALARM_RATE / (tests * SHORT_LOOKS.len()) as f64;
    let (benchmarks, ratios): (Vec<_>, Vec<_>) = all.iter().map(|series| judge(series, alarm_tail)).unzip();

    let counted: Vec<_> = (0..all.len()).filter(|&index| !all[index].waived).collect();
    let counted_ratios: Vec<_> = counted.iter().map(|&index| ratios[index]).collect();
    let mean = Ratio::geometric_mean(&counted_ratios).filter(|_| counted.len() > 1).map(|mean| {
        Judgement::new(mean.estimate, Some(mean.with_tail(alarm_tail).low), mean.with_tail(PASS_TAIL).high, mean_margin)
    });
    let judged = counted.iter().map(|&index| benchmarks[index]).chain(mean);
    let verdict = judged.map(|judgement| judgement.verdict).max().unwrap_or(Verdict::Pass);

    let next_look = |&index: &usize| {
        let kind = benchmarks[index].kind;
        let taken = all[index].count(kind);
        let &pairs = kind.looks().iter().find(|&&look| taken > 0 && look > taken)?;
        let seems_slower = kind == Kind::Long && benchmarks[index].estimate >= 1.0 + all[index].margin;
        let last_essential = kind.looks()[if seems_slower { 2 } else { 1 }];
        Some(Look { series: index, kind, pairs, is_essential: pairs <= last_essential })
    };
    let open: Vec<_> = counted.iter().filter_map(next_look).collect();
    let mut next_looks = open.clone();
    next_looks.retain(|look| benchmarks[look.series].verdict == Verdict::Inconclusive);
    if next_looks.is_empty() && verdict == Verdict::Inconclusive && mean.is_some_and(|it| it.verdict == verdict) {
        next_looks = least_certain(open, &ratios);
    }
    Assessment { benchmarks, mean, verdict, next_looks }
}

/// Also gives the plain 95% interval, from which the mean's is made.
fn judge(series: &Series, alarm_tail: f64) -> (Judgement, Ratio) {
    let Some(short) = judge_short(series, alarm_tail) else { return (Judgement::SAME, Ratio::ONE) };
    let long = judge_long(series, alarm_tail);
    long.filter(|(long, _)| overrules(long, &short.0, series)).unwrap_or(short)
}

fn judge_short(series: &Series, alarm_tail: f64) -> Option<(Judgement, Ratio)> {
    let ratio = Ratio::from_pairs(&series.pairs.short)?;
    let walsh = WalshAverages::new(&series.pairs.short);
    let at_least = walsh.bounds(alarm_tail).map(|(low, _)| low);
    let at_most = walsh.bounds(PASS_TAIL).map_or(f64::INFINITY, |(_, high)| high);
    Some((Judgement::new(ratio.estimate, at_least, at_most, series.margin), ratio))
}

fn judge_long(series: &Series, alarm_tail: f64) -> Option<(Judgement, Ratio)> {
    let within = |tail| series.pairs.long_ratio(tail);
    let (ratio, at_least, at_most) = (within(TAIL)?, within(alarm_tail)?.low, within(PASS_TAIL)?.high);
    let mut judgement = Judgement::new(ratio.estimate, Some(at_least), at_most, series.margin);
    // One long run may have been disturbed, so it settles nothing by itself.
    if series.pairs.long.len() == 1 {
        judgement.verdict = Verdict::Inconclusive;
    }
    Some((Judgement { kind: Kind::Long, ..judgement }, ratio))
}

/// Whether the long pairs' judgement takes the place of the short ones'.
fn overrules(long: &Judgement, short: &Judgement, series: &Series) -> bool {
    if series.pairs.long_runs_keep_their_pace() {
        return false;
    }
    let is_past_margin = long.estimate >= 1.0 + series.margin;
    match short.verdict {
        // A gain in the long pairs cannot change a pass, so it is followed up only if it is beyond their noise.
        Verdict::Pass if long.estimate < short.estimate => long.at_most < short.estimate && series.pairs.disagree(),
        Verdict::Pass => is_past_margin || series.pairs.disagree(),
        // A cost that falls on about half of the short samples scatters them so widely that they agree with anything.
        Verdict::Inconclusive => {
            series.pairs.disagree() || series.pairs.long_ratio(TAIL).is_some_and(|it| it.low >= 1.0 + series.margin)
        }
        // If both kinds are past the margin, the long ones can only correct the figure.
        Verdict::Regressed => !is_past_margin || (long.verdict == Verdict::Regressed && series.pairs.disagree()),
    }
}

/// The mean gains most from the series whose intervals are wider than is usual.
fn least_certain(mut looks: Vec<Look>, ratios: &[Ratio]) -> Vec<Look> {
    let width = |look: &Look| ratios[look.series].high / ratios[look.series].low;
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
    use crate::simulation::{long_pairs, noisy_pairs, quickest_pair};

    const GATES: usize = 300;

    #[derive(Debug, Default)]
    struct Tally {
        regressed: usize,
        inconclusive: usize,
        naive_alarms: usize,
        pairs: usize,
    }

    fn series(short: Vec<Pair>) -> Series {
        Series { pairs: Pairs { short, ..Pairs::default() }, margin: 0.05, waived: false }
    }

    fn simulate(truths: &[f64]) -> Tally {
        simulate_with_means(truths, truths)
    }

    /// Takes each benchmark's true ratios of typical calls, and of mean calls.
    fn simulate_with_means(typical: &[f64], means: &[f64]) -> Tally {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut tally = Tally::default();
        for _ in 0..GATES {
            let mut all = vec![series(Vec::new()); typical.len()];
            let first_looks = |series| {
                [Kind::Short, Kind::Long].map(|kind| Look { series, kind, pairs: kind.looks()[0], is_essential: true })
            };
            let mut looks: Vec<_> = (0..all.len()).flat_map(first_looks).collect();
            let verdict = loop {
                for Look { series, kind, pairs, .. } in looks {
                    let more = pairs - all[series].count(kind);
                    match kind {
                        Kind::Short => all[series].pairs.short.extend(noisy_pairs(&mut rng, more, typical[series])),
                        Kind::Long => {
                            for pair in long_pairs(&mut rng, more, means[series]) {
                                let quickest = quickest_pair(&mut rng, pair, means[series] / typical[series]);
                                all[series].pairs.long.push(pair);
                                all[series].pairs.quickest.push(quickest);
                            }
                        }
                    }
                }
                let assessment = assess(&all, 0.02);
                if assessment.next_looks.is_empty() {
                    break assessment.verdict;
                }
                looks = assessment.next_looks;
            };
            tally.regressed += usize::from(verdict == Verdict::Regressed);
            tally.inconclusive += usize::from(verdict == Verdict::Inconclusive);
            tally.naive_alarms += usize::from(all.iter().any(|series| naive_rule_alarms(&series.pairs.short)));
            tally.pairs += all.iter().map(|series| series.pairs.short.len()).sum::<usize>();
        }
        tally
    }

    #[test]
    fn where_the_typical_call_and_the_mean_disagree_the_mean_decides() {
        assert_eq!(simulate_with_means(&[1.0; 3], &[1.0, 1.5, 1.0]).regressed, GATES);
        assert!(simulate_with_means(&[1.0], &[1.1]).regressed >= GATES * 95 / 100);
        let traded = simulate_with_means(&[1.2], &[0.9]);
        assert!(traded.regressed == 0 && traded.inconclusive == 0, "{traded:?}");
    }

    #[test]
    fn the_long_pairs_settle_a_cost_that_falls_on_half_of_the_short_ones() {
        let pair = |head| Pair { base: 1.0, head };
        let mut halved = series([0.98, 0.99, 1.0, 8.0, 8.1].repeat(4).into_iter().map(pair).collect());
        halved.pairs.long = vec![pair(2.8); LONG_LOOKS[2]];
        halved.pairs.quickest = vec![pair(1.0); LONG_LOOKS[2]];
        assert!(!halved.pairs.disagree());
        assert_eq!(assess(&[halved], 0.02).verdict, Verdict::Regressed);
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
        let doubled = series(vec![Pair { base: 1.0, head: 2.0 }; SHORT_LOOKS[0]]);
        let mut all = [series(vec![]), series(vec![]), doubled];
        assert_eq!(
            assess(&all, 0.02).next_looks,
            [Look { series: 2, kind: Kind::Short, pairs: SHORT_LOOKS[1], is_essential: true }]
        );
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
