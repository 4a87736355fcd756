//! A history's steps in words, and its tables.

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_model::gate::Metric;
use pgolab_model::history::{Change, History, Point, State, Timeline};
use pgolab_model::{Drafts, Manifest, Observations, ResultsFolder};

use crate::format::{interval, percent, plural};
use crate::table::{frame, write_csv};
use crate::text_table::TextTable;

pub struct HistoryReport {
    pub(super) history: History,
    pub(super) manifest: Manifest,
    pub(super) seen: Observations,
}

/// The changes between the same two points.
pub(super) struct Step<'a> {
    pub from: &'a Point,
    pub to: &'a Point,
    pub title: String,
    pub changes: Vec<Change<'a>>,
}

impl HistoryReport {
    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let history = History::read(folder)?.context("these results are no history")?;
        Ok(Self { history, manifest: Manifest::read(folder)?, seen: Observations::read(folder)? })
    }

    pub(super) fn timeline(&self) -> Timeline<'_> {
        Timeline::new(&self.history, &self.manifest.experiment.baseline().name, &self.seen)
    }

    pub(super) fn steps(&self) -> Vec<Step<'_>> {
        let points = &self.history.points;
        let (changes, mut steps) = (self.timeline().steps(), Vec::new());
        for changes in changes.chunk_by(|one, other| one.between() == other.between()) {
            let (from, to) = (&points[changes[0].from.point], &points[changes[0].to.point]);
            let title = match changes[0].between().map(|place| &points[place].name).join(", ") {
                others if others.is_empty() => describe_point(to),
                others => format!("{}, or one before it that gave no figure: {others}", describe_point(to)),
            };
            steps.push(Step { from, to, title, changes: changes.into() });
        }
        steps
    }

    /// Sentences on what was measured, and on how the steps were judged.
    pub(super) fn overview(&self) -> Vec<String> {
        let (points, timeline) = (&self.history.points, self.timeline());
        let measured = points.iter().filter(|point| point.state == State::Measured).count();
        let suspects = timeline.suspects().into_iter().filter(|it| it.metric == Metric::Time).collect_vec();
        let untested = suspects.iter().filter(|it| timeline.confirmation(it).is_none()).count();
        let real = timeline.steps().iter().filter(|it| it.metric == Metric::Time).count();
        let mut sentences = vec![
            format!(
                "{measured} of {} were measured, each in pairs with the anchor, {}.",
                plural(points.len(), "point"),
                self.manifest.experiment.baseline().name
            ),
            format!(
                "Of {} between neighbours with different binaries, {} looked like steps in time, and fresh pairs confirmed {real}.",
                plural(timeline.comparisons(), "comparison"),
                suspects.len(),
            ),
        ];
        sentences.extend((untested > 0).then(|| format!("{untested} could not be timed again.")));
        sentences.extend(points.iter().filter_map(|point| match &point.state {
            State::Broken(reason) => {
                Some(format!("{} is broken: {}", point.name, reason.lines().next().unwrap_or_default()))
            }
            _ => None,
        }));
        let failed = self.seen.benchmarks.values().filter(|row| !row.status.is_usable());
        sentences.extend(failed.map(|row| format!("{} is left out, as {}.", row.benchmark, row.status)));
        let untimed = timeline.series.iter().filter(|it| it.readings.iter().all(|reading| reading.time.is_none()));
        sentences.extend(
            untimed.map(|it| format!("{} has no times, since it fails at the anchor.", it.benchmark.benchmark)),
        );
        sentences
    }

    /// Paragraphs for a terminal.
    pub fn describe(&self) -> Vec<String> {
        let steps = self.steps();
        let described =
            steps.iter().map(|step| format!("{}\n{}", step.title, step.table().for_terminal(1..3, usize::MAX)));
        let none = steps.is_empty().then(|| "There is no step.".into());
        [self.overview().join("\n")].into_iter().chain(described).chain(none).collect()
    }

    pub(super) fn write_tables(&self, out: &Drafts) -> Result<()> {
        let (points, timeline) = (&self.history.points, self.timeline());
        let commit =
            |place: usize| self.manifest.toolchains.get(&points[place].name).and_then(|it| it.commit.as_deref());
        let readings =
            timeline.series.iter().flat_map(|series| series.readings.iter().map(move |it| (series.benchmark, it)));
        let readings = readings.collect_vec();
        let readings = frame!(for (benchmark, reading) in readings;
            benchmark: benchmark.benchmark.as_str(),
            position: reading.point as u64,
            cell: points[reading.point].name.as_str(),
            commit: commit(reading.point),
            date: points[reading.point].commit.as_ref().map(|it| it.date.as_str()),
            status: <&str>::from(reading.status),
            code_bytes: reading.code_bytes,
            time_ratio: reading.time.map(|it| it.estimate),
            time_ratio_low: reading.time.map(|it| it.low),
            time_ratio_high: reading.time.map(|it| it.high),
        )?;
        let steps = timeline.steps();
        let steps = frame!(for step in steps;
            subject: step.subject,
            metric: step.metric.to_string(),
            base: points[step.from.point].name.as_str(),
            head: points[step.to.point].name.as_str(),
            commit: commit(step.to.point),
            points_between: step.between().len() as u64,
            status: <&str>::from(step.to.status),
            ratio: step.ratio.map(|it| it.estimate),
            ratio_low: step.ratio.map(|it| it.low),
            ratio_high: step.ratio.map(|it| it.high),
        )?;
        write_csv(out, "history", &readings)?;
        write_csv(out, "steps", &steps)
    }
}

impl Step<'_> {
    pub fn table(&self) -> TextTable {
        let row = |change: &Change<'_>| {
            let [figure, bounds] = match change.ratio {
                Some(ratio) if change.metric == Metric::Time => [percent(ratio.estimate, 1), interval(ratio)],
                Some(ratio) => [percent(ratio.estimate, 2), "exact".into()],
                None => [format!("{} -> {}", change.from.status, change.to.status), String::new()],
            };
            vec![change.metric.to_string(), figure, bounds, change.subject.into()]
        };
        TextTable::new(["metric", "change", "95% interval", "of"], self.changes.iter().map(row))
    }
}

pub(super) fn describe_point(point: &Point) -> String {
    point
        .commit
        .as_ref()
        .map_or(point.name.clone(), |commit| format!("{} ({}) {}", point.name, commit.date, commit.subject))
}
