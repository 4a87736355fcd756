//! `report.html`: one page with no script and nothing to fetch. This module works out the numbers and the geometry,
//! and the templates, which escape all text, lay them out.

mod builds;
mod cells;
mod frontier;
mod grid;
mod scale;
mod start_up;

use anyhow::Result;
use itertools::Itertools;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context};
use pgolab_engine::manifest::Manifest;
use pgolab_engine::{ResultsFolder, Status};
use pgolab_stats::Ratio;

use self::builds::Builds;
use self::cells::CellEntry;
use self::frontier::FrontierPlot;
use self::grid::Grid;
use self::start_up::StartUpPlot;
use crate::tuning::Findings;
use crate::{Confidence, Recommendation, Report, format};

/// Bounds the page, whatever the size of the grid.
const MOST_CELLS_LISTED: usize = 200;

const TEMPLATES: [(&str, &str); 5] = [
    ("page.html", include_str!("../../templates/page.html")),
    ("parts.html", include_str!("../../templates/parts.html")),
    ("frontier.svg", include_str!("../../templates/frontier.svg")),
    ("start-up.svg", include_str!("../../templates/start-up.svg")),
    ("style.css", include_str!("../../templates/style.css")),
];

/// If the sweep is a search's confirmation, its `findings` take the place of a recommendation.
pub(crate) fn html(folder: &ResultsFolder, report: &Report, findings: Option<Findings<'_>>) -> Result<String> {
    let recommendation = Recommendation::of(report);
    let chosen = findings.map(Findings::chosen_cell).or(recommendation.map(|it| it.cell));
    let confirmed = |_| if chosen == Some(0) { Confidence::None } else { Confidence::Clear };
    // With no cell to recommend, the page still has something to say about the best of the grid.
    let featured = chosen.into_iter().chain(report.cells.iter().map(|row| row.cell));
    let compared = [0].into_iter().chain(featured.filter(|&cell| cell != 0).take(1)).collect_vec();
    let is_listed =
        |&(place, row): &(usize, &crate::CellRow)| place < MOST_CELLS_LISTED || compared.contains(&row.cell);
    let listed = report.cells.iter().enumerate().filter(is_listed).map(|(_, row)| row).collect_vec();

    let builds = Builds::new(folder, report);
    let mut changes = builds.changes(&listed.iter().map(|row| row.cell).collect_vec())?;
    let site_outcomes = builds::site_outcomes(&changes, &compared);
    let mut benchmarks = report.summary.iter().into_group_map_by(|row| row.cell);
    let entries = listed.iter().map(|row| {
        let (benchmarks, changes) = (benchmarks.remove(&row.cell), changes.remove(&row.cell));
        CellEntry::new(report, row, &benchmarks.unwrap_or_default(), changes.unwrap_or_default())
    });
    let entries = entries.collect_vec();

    let (grid, manifest) = (Grid::new(report), Manifest::read(folder)?);
    let page = context! {
        headline => findings.map(Findings::headline).or(recommendation.map(|it| it.headline(report))),
        grounds => findings.map(Findings::grounds).or(recommendation.map(|it| it.grounds())),
        confidence => findings.map(confirmed).or(recommendation.map(|it| it.confidence)),
        search => findings.map(|it| context! { tables => [it.finalist_table(), it.knob_table()], failures => it.failures() }),
        control => control(&report.controls),
        failures => failures(report),
        costly_first_calls => report.costly_first_calls().map(|(benchmark, _)| benchmark).collect_vec(),
        unchecked => report.benchmarks_that_are(Status::Unchecked).iter().map(|row| &row.benchmark).collect_vec(),
        plot => frontier_plot(report, chosen),
        start_up => StartUpPlot::new(report),
        importance => grid.importance(),
        heat_maps => grid.heat_maps(),
        featured => entries.iter().find(|entry| Some(&entry.index) == compared.last()),
        compared => compared.iter().map(|&cell| &report.experiment.cells[cell].name).collect_vec(),
        site_outcomes,
        inline_refusals => builds.inline_refusals(&compared)?,
        cells => entries,
        cell_count => report.cells.len(),
        backend => report.experiment.backend,
        started => manifest.started,
        tools => manifest.tools,
        host => manifest.host,
        shards => manifest.origins.len(),
        processors => manifest.origins.iter().filter_map(|origin| origin.host.cpu.as_ref()).unique().join(" and "),
    };
    render("page.html", page)
}

pub(crate) fn frontier_svg(report: &Report) -> Result<String> {
    render("frontier.svg", context! { plot => frontier_plot(report, Recommendation::of(report).map(|it| it.cell)) })
}

/// `None` unless the sweep timed first results.
pub(crate) fn start_up_svg(report: &Report) -> Result<Option<String>> {
    StartUpPlot::new(report).map(|start_up| render("start-up.svg", context! { start_up })).transpose()
}

fn frontier_plot(report: &Report, chosen: Option<usize>) -> FrontierPlot<'_> {
    let importance = Grid::new(report).importance();
    FrontierPlot::new(report, chosen, importance.first().map(|most| &most.axis))
}

fn control(controls: &[Ratio]) -> Option<Value> {
    let Ratio { estimate, low, high } = Ratio::geometric_mean(controls)?;
    let false_alarms = controls.iter().filter(|control| !control.covers(1.0)).count();
    Some(context! { time => [estimate, low, high], false_alarms, benchmarks => controls.len() })
}

/// One entry for each benchmark and way of failing.
fn failures(report: &Report) -> Vec<Value> {
    let own = report.failures().filter(|row| row.status != Status::BaselineFailed);
    let counts = own.clone().counts_by(|row| (&row.benchmark, row.status));
    let entry = |row: &crate::SummaryRow| {
        let cells = counts[&(&row.benchmark, row.status)];
        context! { benchmark => row.benchmark, status => row.status, detail => row.detail, cells }
    };
    own.unique_by(|row| (&row.benchmark, row.status)).map(entry).collect()
}

fn render(template: &str, values: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_keep_trailing_newline(true);
    environment.add_filter("change", format::percent);
    environment.add_filter("share", |share: f64| format!("{:.0}%", share * 100.0));
    environment.add_filter("thousands", format::count);
    environment.add_filter("signed", format::signed_count);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment.get_template(template)?.render(values)?)
}
