//! Which cell to ship, and how sure that is.
//!
//! The fastest cell is partly fastest by luck. So the gain must survive a correction for the number of rivals, and
//! among the cells that cannot be told from the fastest, the defaults win, and then the smallest code.

use std::collections::HashMap;

use itertools::Itertools;
use pgoc_contract::Profile;
use pgolab_model::Cell;
use pgolab_stats::Ratio;

use crate::cells::Standing;
use crate::format::{interval, percent, plural};
use crate::report::Report;
use crate::summary::SummaryRow;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// The gain holds even for the best of this many cells.
    Clear,
    /// Its own interval shows a gain, but the best of this many equal cells might show as much.
    Tentative,
    /// No cell is measurably faster than the baseline.
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Recommendation {
    /// Its place in the experiment's list.
    pub cell: usize,
    pub standing: Standing,
    pub confidence: Confidence,
    /// How many distinct sets of binaries competed with the baseline.
    pub rivals: usize,
    /// How many other cells cannot be told from the fastest.
    pub ties: usize,
}

/// A yardstick, which no ahead-of-time compiler could or would ship.
pub(crate) fn is_reference(cell: &Cell) -> bool {
    [Profile::Measured, Profile::Wrong].contains(&cell.settings.knobs().profile)
}

fn has_default_knobs(cell: &Cell) -> bool {
    cell.settings.changed().next().is_none()
}

impl Recommendation {
    /// `None` if the baseline has no rank, because it failed or some cell is untimed.
    pub fn of(report: &Report) -> Option<Self> {
        let cells = &report.experiment.cells;
        let compared = report.summary.iter().filter(|row| row.time_ratio.is_some());
        let rows: HashMap<_, _> = compared.into_group_map_by(|row| row.cell);
        let ranked = report.cells.iter().filter_map(|row| Some((row.cell, row.standing()?)));
        // Another back end is no setting of the baseline's, and is not measured alike.
        let is_option = |cell: &Cell| !is_reference(cell) && report.experiment.is_on_baseline_backend(cell);
        let candidates = ranked.filter(|&(cell, _)| cell == 0 || is_option(&cells[cell])).collect_vec();
        let baseline = *candidates.iter().find(|&&(cell, _)| cell == 0)?;

        let binaries = |&(cell, _): &(usize, Standing)| rows[&cell].iter().map(|row| row.binary()).collect_vec();
        let rivals = candidates.iter().map(binaries).unique().count() - 1;
        let fastest = &rows[&candidates[0].0];
        let mut tied = candidates.clone();
        tied.retain(|(cell, _)| quotient(&rows[cell], fastest).is_some_and(|ratio| ratio.low <= 1.0));
        let gains = tied.iter().copied().filter(|(_, standing)| standing.time_ratio.high < 1.0);
        let preference =
            |&(cell, standing): &(usize, Standing)| (!has_default_knobs(&cells[cell]), standing.size_ratio);
        let (cell, standing) = gains
            .min_by(|a, b| preference(a).partial_cmp(&preference(b)).expect("sizes are numbers"))
            .unwrap_or(baseline);
        let confidence = match cell {
            0 => Confidence::None,
            _ if standing.time_ratio.as_best_of(rivals).high < 1.0 => Confidence::Clear,
            _ => Confidence::Tentative,
        };
        Some(Self { cell, standing, confidence, rivals, ties: tied.len() - 1 })
    }

    pub fn headline(&self, report: &Report) -> String {
        match self.confidence {
            Confidence::None => "Keep the baseline".into(),
            _ => format!("Choose {}", report.experiment.cells[self.cell].name.replace(',', ", ")),
        }
    }

    /// Sentences, of which the first says how sure it is.
    pub fn grounds(&self) -> Vec<String> {
        let Standing { time_ratio, size_ratio } = self.standing;
        let sureness = match self.confidence {
            Confidence::None if self.rivals == 0 => {
                return vec!["No cell that could be shipped changes the code.".into()];
            }
            Confidence::None => return vec!["No cell that could be shipped is measurably faster.".into()],
            Confidence::Clear => "The gain is clear",
            Confidence::Tentative => "The gain may be luck, so sweep again with more pairs",
        };
        let (time, size) = (percent(time_ratio.estimate, 1), percent(size_ratio, 2));
        let mut sentences = vec![
            format!("{sureness}: time {time} (95% interval {}) for {size} code.", interval(time_ratio)),
            format!(
                "Allowing for a choice among {}, the interval is {}.",
                plural(self.rivals, "distinct cell"),
                interval(time_ratio.as_best_of(self.rivals))
            ),
        ];
        if self.ties > 0 {
            let tied = self.ties + 1;
            sentences.push(format!("{tied} cells are too close to say which is fastest. A tie goes to the defaults, or else to the least code."));
        }
        sentences
    }
}

/// One cell's time over another's. Where they share a binary they share its samples, so no noise comes between them.
fn quotient(rows: &[&SummaryRow], others: &[&SummaryRow]) -> Option<Ratio> {
    let of_benchmark = |(row, other): (&&SummaryRow, &&SummaryRow)| {
        let [own, others] = [row.time_ratio?, other.time_ratio?];
        Some(if row.binary() == other.binary() { Ratio::ONE } else { own.over(others) })
    };
    Ratio::geometric_mean(&rows.iter().zip(others).filter_map(of_benchmark).collect_vec())
}

#[cfg(test)]
mod tests {
    use pgolab_model::{BuildRow, Experiment};

    use super::*;

    /// Each cell is its settings, its time, which is known to within 2%, and its size. There is one benchmark.
    fn advice(grid: &[(&str, f64, f64)]) -> (String, Confidence) {
        let all = [&[("profile=none", 1.0, 1.0)], grid].concat();
        let cell = |&(name, ..): &(&str, f64, f64)| {
            let assignments = name.split_whitespace().filter_map(|text| text.split_once('='));
            Cell::default().with(name, &assignments.map(|(knob, value)| (knob.into(), value.into())).collect())
        };
        let row = |(cell, &(name, time, size_ratio)): (usize, &(&str, f64, f64))| {
            let measured = Ratio { estimate: time, low: time / 1.02, high: time * 1.02 };
            let time_ratio = if cell == 0 { Ratio::ONE } else { measured };
            SummaryRow {
                cell,
                build: Some(BuildRow { binary: name.into(), ..BuildRow::default() }),
                size_ratio: Some(size_ratio),
                time_ratio: Some(time_ratio),
                ..SummaryRow::default()
            }
        };
        let experiment = Experiment { cells: all.iter().map(cell).collect(), ..Experiment::default() };
        let summary = all.iter().enumerate().map(row).collect_vec();
        let report =
            Report { cells: crate::cells::rank(&experiment, &summary), experiment, summary, ..Report::default() };
        let Recommendation { cell, confidence, .. } = Recommendation::of(&report).unwrap();
        (all[cell].0.into(), confidence)
    }

    #[test]
    fn a_tie_goes_to_the_defaults_and_then_to_the_least_code() {
        let mut grid = vec![("seed=1", 0.80, 1.05), ("seed=2", 0.81, 1.02), ("seed=3", 0.9, 1.0)];
        assert_eq!(advice(&grid), ("seed=2".into(), Confidence::Clear));
        grid.push(("", 0.815, 1.1));
        assert_eq!(advice(&grid).0, "");
    }

    #[test]
    fn a_yardstick_is_never_recommended() {
        assert_eq!(
            advice(&[("profile=measured", 0.5, 1.0), ("seed=1", 0.99, 1.0)]),
            ("profile=none".into(), Confidence::None)
        );
    }

    #[test]
    fn a_small_gain_is_less_sure_among_more_rivals() {
        let grid = [("seed=1", 0.977, 1.0), ("seed=2", 1.0, 1.0), ("seed=3", 1.0, 1.0)];
        assert_eq!([advice(&grid[..1]).1, advice(&grid).1], [Confidence::Clear, Confidence::Tentative]);
    }
}
