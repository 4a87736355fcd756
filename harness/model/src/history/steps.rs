//! Each benchmark along a history, and the changes between its neighbouring points.

use std::ops::Range;

use itertools::Itertools;
use pgolab_stats::Ratio;

use super::points::{Confirmation, History, State};
use crate::gate::Metric;
use crate::observations::Observations;
use crate::rows::BenchmarkRow;
use crate::{Status, pairs};

/// The least changes that count as steps, as fractions.
pub const LEAST_TIME_STEP: f64 = 0.02;
const LEAST_SIZE_STEP: f64 = 0.01;

pub struct Timeline<'a> {
    history: &'a History,
    pub series: Vec<Series<'a>>,
}

pub struct Series<'a> {
    pub benchmark: &'a BenchmarkRow,
    /// One for each point that has been measured, in order.
    pub readings: Vec<Reading<'a>>,
}

#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// Its place in the history.
    pub point: usize,
    pub status: Status,
    pub binary: &'a str,
    /// Absent if the build failed.
    pub code_bytes: Option<u64>,
    /// Against the anchor. Absent unless both work.
    pub time: Option<Ratio>,
}

/// A difference between two readings that have none between them.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    /// A benchmark, or for code size a program.
    pub subject: &'a str,
    pub metric: Metric,
    pub from: Reading<'a>,
    pub to: Reading<'a>,
    /// The later over the earlier. A result has none.
    pub ratio: Option<Ratio>,
}

impl Change<'_> {
    /// The places of the points that lie between its two.
    pub fn between(&self) -> Range<usize> {
        self.from.point + 1..self.to.point
    }
}

impl<'a> Timeline<'a> {
    pub fn new(history: &'a History, anchor: &str, seen: &'a Observations) -> Self {
        let pairs = pairs::by_treatment(&seen.samples, &seen.long_runs);
        let series = |benchmark: &'a BenchmarkRow| {
            let (name, program) = (benchmark.benchmark.as_str(), &benchmark.program);
            let anchor = seen.build(program, anchor).map(|build| build.binary.as_str());
            let measured = history.points.iter().enumerate().filter(|(_, point)| point.state == State::Measured);
            let readings = measured.filter_map(|(point, it)| {
                let build = seen.build(program, &it.name)?;
                let binary = build.binary.as_str();
                let status = seen.failure(name, binary).map_or(build.status, |failure| failure.status);
                let time = if Some(binary) == anchor {
                    Some(Ratio::ONE)
                } else {
                    pairs.get(&(name, binary)).and_then(|it| it.ratio())
                };
                let code_bytes = (build.status == Status::Ok).then_some(build.code_bytes);
                Some(Reading { point, status, binary, code_bytes, time: time.filter(|_| status.is_usable()) })
            });
            Series { benchmark, readings: readings.collect() }
        };
        Self { history, series: seen.benchmarks.values().filter(|row| row.status.is_usable()).map(series).collect() }
    }

    /// How many times two neighbours have different binaries, each of which is a chance to see a step in time.
    pub fn comparisons(&self) -> usize {
        self.time_changes().count()
    }

    /// The changes that may be steps. One in time is only a suspicion, until fresh pairs confirm it.
    pub fn suspects(&self) -> Vec<Change<'a>> {
        let times = self.time_changes().filter(|it| it.ratio.is_some_and(is_step_in_time));
        let programs = self.series.iter().unique_by(|series| &series.benchmark.program);
        let sizes = programs.flat_map(|series| {
            let built = series.readings.iter().filter_map(|&it| Some((it, it.code_bytes? as f64)));
            built.tuple_windows().filter_map(|((from, before), (to, after))| {
                let (subject, ratio) = (series.benchmark.program.as_str(), Some(Ratio::exactly(after / before)));
                let change = Change { subject, metric: Metric::CodeSize, from, to, ratio };
                ((after / before - 1.0).abs() >= LEAST_SIZE_STEP).then_some(change)
            })
        });
        let results = self.series.iter().flat_map(|Series { benchmark, readings }| {
            let neighbours = readings.iter().copied().tuple_windows::<(_, _)>();
            let changed = neighbours.filter(|(from, to)| from.status.is_usable() != to.status.is_usable());
            changed.map(|(from, to)| Change {
                subject: &benchmark.benchmark,
                metric: Metric::Result,
                from,
                to,
                ratio: None,
            })
        });
        results.chain(times).chain(sizes).collect()
    }

    /// The real steps, in the order of their points. One in time has the ratio of its fresh pairs, with an interval that
    /// allows for all the comparisons.
    pub fn steps(&self) -> Vec<Change<'a>> {
        let comparisons = self.comparisons();
        let confirmed = self.suspects().into_iter().filter_map(|change| match change.metric {
            Metric::Time => {
                let ratio = self.confirmation(&change)?.pairs.ratio()?.as_best_of(comparisons);
                is_step_in_time(ratio).then_some(Change { ratio: Some(ratio), ..change })
            }
            _ => Some(change),
        });
        confirmed.sorted_by_key(|change| (change.to.point, change.from.point)).collect()
    }

    pub fn confirmation(&self, change: &Change<'_>) -> Option<&'a Confirmation> {
        let binaries = [change.from.binary, change.to.binary];
        self.history.confirmations.iter().find(|it| it.benchmark == change.subject && it.binaries == binaries)
    }

    fn time_changes(&self) -> impl Iterator<Item = Change<'a>> {
        self.series.iter().flat_map(|Series { benchmark, readings }| {
            let timed = readings.iter().filter_map(|&it| Some((it, it.time?)));
            let differing = timed.tuple_windows().filter(|((from, _), (to, _))| from.binary != to.binary);
            differing.map(|((from, before), (to, after))| Change {
                subject: &benchmark.benchmark,
                metric: Metric::Time,
                from,
                to,
                ratio: Some(after.over(before)),
            })
        })
    }
}

fn is_step_in_time(ratio: Ratio) -> bool {
    !ratio.covers(1.0) && ratio.estimate.ln().abs() >= LEAST_TIME_STEP.ln_1p()
}
