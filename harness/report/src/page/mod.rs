//! `report.html`: one page with no script and nothing to fetch. This module works out the numbers and the geometry,
//! and the templates, which escape all text, lay them out.

mod cells;
mod frontier;
mod grid;
mod methods;
mod refusals;
mod start_up;

use anyhow::Result;
use itertools::Itertools;
use minijinja::{Value, context};
use pgolab_model::{Manifest, ResultsFolder, Status};
use serde::Serialize;

use self::cells::CellEntry;
use self::frontier::FrontierPlot;
use self::grid::Grid;
use self::refusals::Refusals;
use self::start_up::StartUpPlot;
use crate::cells::CellRow;
use crate::rankings::Rankings;
use crate::recommendation::Advice;
use crate::report::Report;
use crate::templates::render;
use crate::text_table::TextTable;

/// Bounds the page, whatever the size of the grid.
const MOST_CELLS_LISTED: usize = 200;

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

pub(crate) fn html(folder: &ResultsFolder, report: &Report, search: Option<&Search>) -> Result<String> {
    let advice = Advice::of(report).filter(|_| search.is_none());
    let chosen = search.map(|it| it.chosen).or(advice.as_ref().map(|it| it.winner));
    // With no cell to recommend, the page still has something to say about the best of the grid.
    let featured = chosen.into_iter().chain(report.cells.iter().map(|row| row.cell));
    let compared = [0].into_iter().chain(featured.filter(|&cell| cell != 0).take(1)).collect_vec();
    let is_listed = |&(place, row): &(usize, &CellRow)| place < MOST_CELLS_LISTED || compared.contains(&row.cell);
    let rows = report.cells.iter().enumerate().filter(is_listed).map(|(_, row)| row).collect_vec();
    let listed = rows.iter().map(|row| row.cell).collect_vec();

    let mut changes = methods::changes(folder, report, &listed)?;
    let mut benchmarks = report.summary.iter().into_group_map_by(|row| row.cell);
    let entries = rows.iter().map(|row| {
        let (benchmarks, changes) = (benchmarks.remove(&row.cell), changes.remove(&row.cell));
        CellEntry::new(report, row, &benchmarks.unwrap_or_default(), changes.unwrap_or_default())
    });
    let entries = entries.collect_vec();

    let of_group = |(place, name): (usize, &String)| -> Value {
        let (grid, plot) = (Grid::new(report, place), frontier_plot(report, place, chosen, &listed));
        context! { name, plot, importance => grid.importance(), heat_maps => grid.heat_maps() }
    };
    let failures =
        report.distinct_failures().into_iter().map(|(it, cells)| (&it.benchmark, it.status, &it.detail, cells));
    let page = context! {
        name => report.experiment.name,
        context => report.context(),
        advice,
        search,
        missing_time => report.missing_time(),
        rankings => Rankings::of(report),
        mixed_backends => report.mixed_backends(),
        control => report.control(),
        failures => failures.collect_vec(),
        costly_first_calls => report.costly_first_calls().map(|(benchmark, _)| benchmark).collect_vec(),
        unchecked => report.benchmarks_that_are(Status::Unchecked).iter().map(|row| &row.benchmark).collect_vec(),
        groups => report.groups.iter().enumerate().map(of_group).collect_vec(),
        start_up => StartUpPlot::new(report),
        featured => entries.iter().find(|entry| Some(&entry.index) == compared.last()),
        refusals => Refusals::read(folder, report, &compared)?,
        cells => entries,
        cell_count => report.cells.len(),
        toolchains => Manifest::read(folder)?.toolchains.iter().map(|(name, it)| format!("{name}: {it}")).join("; "),
    };
    render("page.html", page)
}

/// The name and SVG of each main plot that the sweep has the figures for.
pub(crate) fn plots(report: &Report) -> Result<Vec<(&'static str, String)>> {
    let chosen = Advice::of(report).map(|it| it.winner);
    let frontier = frontier_plot(report, 0, chosen, &[]).map(|plot| ("frontier.svg", context! { plot }));
    let start_up = StartUpPlot::new(report).map(|start_up| ("start-up.svg", context! { start_up }));
    frontier.into_iter().chain(start_up).map(|(name, values)| Ok((name, render(name, values)?))).collect()
}

/// The point of each `linked` cell leads to its entry on the page.
fn frontier_plot<'a>(
    report: &'a Report,
    group: usize,
    chosen: Option<usize>,
    linked: &[usize],
) -> Option<FrontierPlot<'a>> {
    let colour_by = Grid::new(report, group).importance().into_iter().next().map(|most| most.axis);
    report.missing_time().is_none().then(|| FrontierPlot::new(report, group, chosen, colour_by.as_ref(), linked))
}
