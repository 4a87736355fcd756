//! The recommendation in words and small tables, which a terminal, the page and Markdown all show.

use itertools::Itertools;
use pgolab_model::MAX_PAIRS;
use pgolab_stats::Ratio;
use serde::Serialize;

use super::axes;
use super::comparison::{Comparison, Comparisons};
use super::shortlist::{Shortlist, TIE};
use super::verdict::{Doubt, MOST_REGRET, Verdict, judge};
use crate::format::{percent, plural, with_interval};
use crate::means::mean;
use crate::report::Report;
use crate::text_table::TextTable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// Some cell is faster than the baseline, and the choice among them stands.
    Clear,
    Inconclusive,
    /// No cell is measurably faster than the baseline.
    None,
}

#[derive(Serialize)]
pub struct Advice {
    /// Its place in the experiment's list.
    pub winner: usize,
    pub confidence: Confidence,
    pub headline: String,
    /// Sentences, of which the first gives the reason.
    pub grounds: Vec<String>,
    /// The winner against each rival, and then against the baseline in each other group.
    pub comparisons: TextTable,
    /// Sentences on what the axes did.
    pub axes: Vec<String>,
    /// The benchmarks whose change is owed to no axis.
    pub unmoved: TextTable,
    /// The benchmarks that are slower in the winner.
    pub slower: TextTable,
}

/// All that the advice is drawn from.
struct Evidence<'a> {
    report: &'a Report,
    shortlist: Shortlist,
    comparisons: Comparisons,
    control: Option<Ratio>,
}

impl Advice {
    /// `None` if the baseline has no rank, because it failed or some cell is untimed.
    pub fn of(report: &Report) -> Option<Self> {
        let shortlist = Shortlist::of(report)?;
        let control = mean(report.in_group(0).map(|rows| (&rows[0], rows[0].control)).filter(|it| it.1.is_some()));
        let evidence = Evidence { report, comparisons: Comparisons::of(report, &shortlist)?, shortlist, control };
        let (shortlist, (confidence, headline, reason)) = (&evidence.shortlist, evidence.conclusion());
        Some(Self {
            winner: shortlist.winner,
            confidence,
            headline,
            grounds: [reason].into_iter().chain(evidence.method()).collect(),
            comparisons: evidence.comparison_table(),
            axes: axes::shared_gain(report, shortlist).into_iter().chain(axes::idle_values(report)).collect(),
            unmoved: axes::unmoved(report, shortlist),
            slower: evidence.slower(),
        })
    }
}

impl Evidence<'_> {
    fn name(&self, cell: usize) -> String {
        spaced(&self.report.experiment.cells[cell].name)
    }

    /// The confidence, the headline and its reason.
    fn conclusion(&self) -> (Confidence, String, String) {
        let (Shortlist { winner, rivals, .. }, Comparisons { baseline, defaults, .. }) =
            (&self.shortlist, &self.comparisons);
        if let Some((cell, row)) = self.report.failure_when_confirmed() {
            let reason = format!("{cell} failed when it was timed again: {} in {}.", row.status, row.benchmark);
            return (Confidence::Inconclusive, "Inconclusive".into(), reason);
        }
        let (name, gain) = (self.name(*winner), with_interval(baseline.time));
        let against_baseline = format!("Against the baseline, time is {gain} and code {}.", percent(baseline.size, 2));
        let cells = &self.report.experiment.cells;
        let is_default = cells[*winner].toolchain == cells[0].toolchain
            && defaults.as_ref().is_some_and(|it| it.rival == cells[*winner].name);
        match judge(&self.comparisons, *winner == 0, self.control.filter(|_| *rivals > 0)) {
            Verdict::Winner if is_default => {
                (Confidence::Clear, format!("Keep the defaults: {name}"), against_baseline)
            }
            Verdict::Winner => (Confidence::Clear, format!("Choose {name}"), against_baseline),
            Verdict::Defaults => (
                Confidence::Clear,
                "Keep the defaults".into(),
                format!("The winner of the sweep, {name}, does not beat them."),
            ),
            Verdict::Baseline => {
                let reason = match (winner, rivals) {
                    (_, 0) => "No cell that could be shipped changes the code.".into(),
                    (0, _) => "No cell that could be shipped is measurably faster.".into(),
                    _ => format!("The gain of the winner, {name}, does not hold: its time is {gain}."),
                };
                (Confidence::None, "Keep the baseline".into(), reason)
            }
            Verdict::Inconclusive { doubt, factor } => (
                Confidence::Inconclusive,
                "Inconclusive".into(),
                format!("{} {}", self.doubt(doubt), self.remedy(factor)),
            ),
        }
    }

    fn doubt(&self, doubt: Doubt) -> String {
        let (name, Comparisons { baseline, runner_up, defaults }) =
            (self.name(self.shortlist.winner), &self.comparisons);
        let (rival, comparison) = match doubt {
            Doubt::Control => {
                let control = self.control.map(with_interval).unwrap_or_default();
                return format!("The control, which should show no change, is too wide: {control}.");
            }
            Doubt::Gain => ("the baseline", Some(baseline)),
            Doubt::RunnerUp => ("the runner-up", runner_up.as_ref()),
            Doubt::Defaults => ("the defaults", defaults.as_ref()),
        };
        let (time, limit) =
            (comparison.map(|it| with_interval(it.time)).unwrap_or_default(), (MOST_REGRET - 1.0) * 100.0);
        format!("Against {rival}, {name} has a time of {time}, so either choice might lose more than {limit:.0}%.")
    }

    fn remedy(&self, factor: f64) -> String {
        let pairs = self.report.in_group(0).map(|rows| rows[0].pairs).collect_vec();
        let now = pairs.iter().sum::<u32>() / pairs.len().max(1) as u32;
        match ((f64::from(now) * factor).ceil() as u32).min(2 * MAX_PAIRS).next_multiple_of(10) {
            needed if needed > MAX_PAIRS => {
                format!("Even {MAX_PAIRS} pairs would not settle it, so use a quieter machine.")
            }
            needed => format!(
                "About {} more pairs for each benchmark would settle it: set pairs = {needed} under [measurement].",
                needed - now
            ),
        }
    }

    /// Sentences on how the winner was chosen and tested.
    fn method(&self) -> Vec<String> {
        let (Shortlist { winner, rivals, tied, .. }, mut sentences) = (&self.shortlist, Vec::new());
        if *winner == 0 {
            return sentences;
        }
        let among = plural(*rivals, "distinct cell");
        sentences.push(match self.comparisons.baseline.is_fresh {
            true => format!("The winner was chosen among {among}, and then timed afresh."),
            false => format!("The winner was not timed afresh, so its interval allows for a choice among {among}."),
        });
        if *tied > 1 {
            sentences.push(format!(
                "{tied} cells are as fast as the fastest. A tie goes to the defaults, or else to the least code."
            ));
        }
        sentences.extend(self.comparisons.defaults.is_none().then(|| "The defaults were not timed.".into()));
        sentences
    }

    fn comparison_table(&self) -> TextTable {
        let (report, winner, Comparisons { baseline, runner_up, defaults }) =
            (self.report, self.shortlist.winner, &self.comparisons);
        let row = |role: &str, group: &String, Comparison { rival, time, size, is_fresh }: &Comparison| {
            let pairs = if *is_fresh { "fresh" } else { "sweep's" };
            [role, group, &with_interval(*time), &percent(*size, 2), pairs, rival].map(String::from).to_vec()
        };
        let rivals = [("baseline", Some(baseline)), ("runner-up", runner_up.as_ref()), ("defaults", defaults.as_ref())];
        let rivals = rivals.into_iter().filter_map(|(role, it)| Some((role, it?)));
        let rivals = rivals.filter(|(_, it)| it.rival != report.experiment.cells[winner].name);
        let deciding = rivals.map(|(role, it)| row(role, &report.groups[0], it));

        let own = report.cells.iter().find(|row| row.cell == winner && winner != 0);
        let others = report.groups.iter().enumerate().skip(1).filter_map(|(place, group)| {
            let (it, rival) = (own?.standing_in(place)?, baseline.rival.clone());
            Some(row(
                "baseline",
                group,
                &Comparison { rival, time: it.time_ratio, size: it.size_ratio, is_fresh: false },
            ))
        });
        TextTable::new(
            ["winner against", "group", "time (95% interval)", "code", "pairs", "cell"],
            deciding.chain(others),
        )
    }

    /// Each interval allows for the number of benchmarks.
    fn slower(&self) -> TextTable {
        let (report, winner) = (self.report, self.shortlist.winner);
        let defaults = self.comparisons.defaults.as_ref();
        let defaults = defaults.and_then(|it| report.experiment.cells.iter().position(|cell| cell.name == it.rival));
        let (benchmarks, mut found) = (report.by_benchmark().count(), Vec::new());
        for (role, rival) in
            [("baseline", 0)].into_iter().chain(defaults.filter(|&it| it != 0).map(|it| ("defaults", it)))
        {
            for rows in report.by_benchmark() {
                let time = rows[winner].time_over(&rows[rival]).map(|time| time.as_best_of(benchmarks));
                found.extend(
                    time.filter(|time| time.low > 1.0 && time.estimate > TIE).map(|time| (time, &rows[0], role)),
                );
            }
        }
        found.sort_by(|(one, ..), (other, ..)| other.estimate.total_cmp(&one.estimate));
        let rows = found
            .iter()
            .map(|&(time, row, role)| vec![row.benchmark.clone(), row.group.clone(), with_interval(time), role.into()]);
        TextTable::new(["benchmark", "group", "time", "against"], rows)
    }
}

fn spaced(cell: &str) -> String {
    cell.replace(',', ", ")
}
