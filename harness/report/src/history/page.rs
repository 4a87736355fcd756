//! A history's page: each benchmark over time, and the diff of each step.

use anyhow::Result;
use itertools::Itertools;
use minijinja::context;
use pgolab_model::gate::Metric;
use pgolab_model::history::{Change, Reading, Series};
use pgolab_model::{BuildStore, Drafts, ResultsFolder, Status, files};
use pgolab_stats::Ratio;

use super::plot::{Plot, StepLink, Value};
use super::report::{HistoryReport, Step};
use crate::context::describe_host;
use crate::diff::{ActivityDiff, SizeDiff, describe_sizes};
use crate::publish::PAGE;
use crate::templates::render;

const ROWS_IN_A_DIFF: usize = 6;

impl HistoryReport {
    /// Writes history.csv, steps.csv and the page.
    pub fn write(&self, folder: &ResultsFolder) -> Result<()> {
        let drafts = Drafts::in_folder(folder.root())?;
        self.write_tables(&drafts)?;
        files::write_whole(&drafts.file(PAGE), self.html(&folder.store)?.as_bytes())?;
        drafts.commit()
    }

    fn html(&self, store: &BuildStore) -> Result<String> {
        let (timeline, steps) = (self.timeline(), self.steps());
        let plot = |subject: &str, metric, series: &Series<'_>, ratio: &dyn Fn(&Reading<'_>) -> Option<Ratio>| {
            let value = |it: &Reading<'_>| Value {
                point: it.point,
                ratio: ratio(it),
                step: link(&steps, subject, metric, it.point),
            };
            Plot::new(subject, &self.history.points, &series.readings.iter().map(value).collect_vec())
        };
        let times = timeline.series.iter().map(|it| plot(&it.benchmark.benchmark, Metric::Time, it, &|it| it.time));
        let sizes = timeline.series.iter().unique_by(|it| &it.benchmark.program).map(|series| {
            let anchor = self.seen.build(&series.benchmark.program, &self.manifest.experiment.baseline().name);
            let anchor = anchor.map(|build| build.code_bytes as f64).filter(|&bytes| bytes > 0.0);
            let size = |it: &Reading<'_>| Some(Ratio::exactly(it.code_bytes? as f64 / anchor?));
            plot(&series.benchmark.program, Metric::CodeSize, series, &size)
        });
        let entry = |step: &Step<'_>| {
            let (base, head, diff) = (&step.from.name, &step.to.name, self.diff(step, store)?);
            Ok(context! { title => step.title, table => step.table(), base, head, diff })
        };
        let page = context! {
            name => self.manifest.experiment.name,
            host => describe_host(&self.manifest),
            overview => self.overview(),
            times => times.collect_vec(),
            sizes => sizes.collect_vec(),
            steps => steps.iter().map(entry).collect::<Result<Vec<_>>>()?,
        };
        render("history.html", page)
    }

    /// What `pgolab diff` says of the benchmarks whose time stepped, and of all the code.
    fn diff(&self, step: &Step<'_>, store: &BuildStore) -> Result<String> {
        let builds = |program: &str| {
            let [base, head] = [step.from, step.to].map(|point| self.seen.build(program, &point.name));
            Some([base?, head?]).filter(|rows| rows.iter().all(|row| row.status == Status::Ok))
        };
        let (mut paragraphs, mut sizes) = (Vec::new(), SizeDiff::default());
        for &Change { subject: benchmark, .. } in step.changes.iter().filter(|it| it.metric == Metric::Time) {
            let Some(rows) = builds(&self.seen.benchmarks[benchmark].program) else { continue };
            if let Some(activity) = ActivityDiff::read(store, &self.seen, benchmark, rows)? {
                paragraphs.push(format!("benchmark: {benchmark}\n{}", activity.describe(ROWS_IN_A_DIFF).join("\n\n")));
            }
        }
        for [base, head] in self.manifest.experiment.corpus.iter().filter_map(|file| builds(&file.program)) {
            sizes.add(&base.program, &store.read_record(&base.build)?, &store.read_record(&head.build)?);
        }
        paragraphs.push(describe_sizes(&sizes, ROWS_IN_A_DIFF));
        Ok(paragraphs.join("\n\n"))
    }
}

/// A change of result shows on the plot of time.
fn link(steps: &[Step<'_>], subject: &str, metric: Metric, point: usize) -> Option<StepLink> {
    let is_size = |metric| metric == Metric::CodeSize;
    steps.iter().enumerate().find_map(|(number, step)| {
        let is_there =
            |it: &&Change<'_>| it.subject == subject && it.to.point == point && is_size(it.metric) == is_size(metric);
        let change = step.changes.iter().find(is_there)?;
        Some(StepLink { number, is_worse: change.ratio.map_or(!change.to.status.is_usable(), |it| it.estimate > 1.0) })
    })
}
