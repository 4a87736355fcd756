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
use pgolab_model::{Manifest, ResultsFolder, Status};
use serde::Serialize;

use self::builds::Builds;
use self::cells::CellEntry;
use self::frontier::FrontierPlot;
use self::grid::Grid;
use self::start_up::StartUpPlot;
use crate::cells::CellRow;
use crate::format;
use crate::rankings::Rankings;
use crate::recommendation::{Confidence, Recommendation};
use crate::report::Report;

/// Bounds the page, whatever the size of the grid.
const MOST_CELLS_LISTED: usize = 200;

const TEMPLATES: [(&str, &str); 5] = [
    ("page.html", include_str!("../../templates/page.html")),
    ("parts.html", include_str!("../../templates/parts.html")),
    ("frontier.svg", include_str!("../../templates/frontier.svg")),
    ("start-up.svg", include_str!("../../templates/start-up.svg")),
    ("style.css", include_str!("../../templates/style.css")),
];

/// What a search found. It takes the place of a recommendation on the page of the search's confirmation.
#[derive(Serialize)]
pub(crate) struct Search {
    /// The winner's place in the confirmation's cells, or else that of the defaults.
    pub chosen: usize,
    pub headline: String,
    pub grounds: Vec<String>,
    pub tables: [TextTable; 2],
    pub failures: Vec<String>,
}

/// Text in rows and columns, for a terminal or a page.
#[derive(Serialize)]
pub struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

pub(crate) fn html(folder: &ResultsFolder, report: &Report, search: Option<&Search>) -> Result<String> {
    let recommendation = Recommendation::of(report);
    let chosen = search.map(|it| it.chosen).or(recommendation.map(|it| it.cell));
    let confirmed = |_| if chosen == Some(0) { Confidence::None } else { Confidence::Clear };
    // With no cell to recommend, the page still has something to say about the best of the grid.
    let featured = chosen.into_iter().chain(report.cells.iter().map(|row| row.cell));
    let compared = [0].into_iter().chain(featured.filter(|&cell| cell != 0).take(1)).collect_vec();
    let is_listed = |&(place, row): &(usize, &CellRow)| place < MOST_CELLS_LISTED || compared.contains(&row.cell);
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

    let failures =
        report.distinct_failures().into_iter().map(|(it, cells)| (&it.benchmark, it.status, &it.detail, cells));
    let (grid, manifest) = (Grid::new(report), Manifest::read(folder)?);
    let page = context! {
        headline => search.map(|it| it.headline.clone()).or(recommendation.map(|it| it.headline(report))),
        grounds => search.map(|it| it.grounds.clone()).or(recommendation.map(|it| it.grounds())),
        confidence => search.map(confirmed).or(recommendation.map(|it| it.confidence)),
        search,
        missing_time => report.missing_time(),
        rankings => Rankings::of(report),
        mixed_backends => report.mixed_backends(),
        control => report.control(),
        failures => failures.collect_vec(),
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
        toolchains => manifest.toolchains.iter().map(|(name, it)| format!("{name}: {it}")).join("; "),
        started => manifest.started,
        tools => manifest.tools,
        host => manifest.host,
        shards => manifest.origins.len(),
        processors => manifest.origins.iter().filter_map(|origin| origin.host.cpu.as_ref()).unique().join(" and "),
    };
    render("page.html", page)
}

/// The name and SVG of each main plot that the sweep has the figures for.
pub(crate) fn plots(report: &Report) -> Result<Vec<(&'static str, String)>> {
    let chosen = Recommendation::of(report).map(|it| it.cell);
    let frontier = frontier_plot(report, chosen).map(|plot| ("frontier.svg", context! { plot }));
    let start_up = StartUpPlot::new(report).map(|start_up| ("start-up.svg", context! { start_up }));
    frontier.into_iter().chain(start_up).map(|(name, values)| Ok((name, render(name, values)?))).collect()
}

fn frontier_plot(report: &Report, chosen: Option<usize>) -> Option<FrontierPlot<'_>> {
    let colour_by = Grid::new(report).importance().into_iter().next().map(|most| most.axis);
    report.missing_time().is_none().then(|| FrontierPlot::new(report, chosen, colour_by.as_ref()))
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
