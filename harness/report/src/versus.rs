//! Tells a sweep whose baseline is pgoc, and whose other cells are its rivals, as pgoc's time over each rival's.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use pgolab_model::{EffortRow, MethodKey, ResultsFolder, Row};
use pgolab_stats::Ratio;

use crate::format::{count, plural};
use crate::report::Report;
use crate::summary::SummaryRow;

/// The cells that are CoreCLR with no tiers and no profile, and with both.
pub const OPTIMIZED: &str = "optimized";
pub const DYNAMIC_PGO: &str = "dynamic-pgo";

pub fn describe(folder: &ResultsFolder, report: &Report) -> Result<String> {
    let (cells, efforts) = (&report.experiment.cells, EffortRow::read_all(folder)?);
    // One call of a plain program's `Main` would charge a JIT for loading its types.
    let is_cold = |row: &SummaryRow| {
        row.alloc_bytes.is_none() && efforts.iter().any(|it| it.benchmark == row.benchmark && it.calls == 1)
    };
    let ratio = |row: &SummaryRow| Some(Ratio::ONE.over(row.time_ratio.filter(|_| !is_cold(row))?));
    let interval = |Ratio { estimate, low, high }| format!("{estimate:.2} ({low:.2} to {high:.2})");

    let mut table = Table::new();
    let rivals = cells[1..].iter().map(|cell| format!("over {}", cell.name));
    table.load_preset(presets::NOTHING).set_header(["benchmark".into(), "pgoc's ns".into()].into_iter().chain(rivals));
    let times = report.summary_frame["time_ns"].f64()?;
    for (index, rows) in report.summary.chunks(cells.len()).enumerate() {
        let time = times.get(index * cells.len()).map_or("-".into(), |time| format!("{time:.1}"));
        let ratios = rows[1..].iter().map(|row| ratio(row).map_or("-".into(), interval));
        table.add_row([rows[0].benchmark.clone(), time].into_iter().chain(ratios));
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let mut text = format!("{}\n\n", table.trim_fmt());
    for (place, cell) in cells.iter().enumerate().skip(1) {
        let (rival, rows) = (&cell.name, report.summary.iter().filter(|row| row.cell == place));
        let ratios = rows.clone().filter_map(ratio).collect_vec();
        if let Some(mean) = Ratio::geometric_mean(&ratios).map(interval) {
            let (over, worst) =
                (plural(ratios.len(), "benchmark"), ratios.iter().map(|it| it.estimate).fold(0.0, f64::max));
            writeln!(text, "Time over {rival}: {mean} as a geometric mean of {over}, and {worst:.2} at worst.")?;
        }
        for row in rows.filter(|row| ratio(row).is_none()) {
            match row.status.is_usable() {
                true => writeln!(
                    text,
                    "  {rival} has no warmed-up time for {}, whose Main does not repeat its work",
                    row.benchmark
                )?,
                false => writeln!(text, "  {rival} cannot run {}: {}: {}", row.benchmark, row.status, row.detail)?,
            }
        }
    }
    text.extend(hot_code(folder, report)?);
    text.extend(report.control().map(|control| format!("Control: {control}\n")));
    Ok(text)
}

/// A line on the methods that CoreCLR's tiers find hot, and that have code of their own in all three compilations.
fn hot_code(folder: &ResultsFolder, report: &Report) -> Result<Option<String>> {
    let place = |name| report.experiment.cells.iter().position(|cell| cell.name == name);
    let Some((optimized, tiered)) = place(OPTIMIZED).zip(place(DYNAMIC_PGO)) else { return Ok(None) };
    let mut hot = Vec::new();
    for rows in report.summary.chunks(report.experiment.cells.len()).unique_by(|rows| &rows[0].program) {
        let own = method_sizes(folder, &rows[0], false)?;
        let (optimized, tiered) =
            (method_sizes(folder, &rows[optimized], false)?, method_sizes(folder, &rows[tiered], true)?);
        hot.extend(
            tiered.iter().filter_map(|(key, &last_tier)| Some([*own.get(key)?, *optimized.get(key)?, last_tier])),
        );
    }
    let [own, optimized, tiered] = [0, 1, 2].map(|side| count(hot.iter().map(|sizes| sizes[side]).sum::<f64>() as u64));
    let methods = plural(hot.len(), "hot method");
    Ok(Some(format!(
        "Bytes of {methods}: {own} from pgoc, {optimized} from {OPTIMIZED}, {tiered} from {DYNAMIC_PGO}.\n"
    )))
}

/// Instantiations and overloads that share a key count as one method of their mean size.
fn method_sizes(folder: &ResultsFolder, row: &SummaryRow, only_recompiled: bool) -> Result<HashMap<MethodKey, f64>> {
    let record =
        row.build.as_ref().map(|build| folder.store.read_record(&build.build)).transpose()?.unwrap_or_default();
    let methods = record.methods.iter().filter(|method| method.is_recompiled || !only_recompiled);
    let sizes = methods.map(|method| (MethodKey::loose(&method.method), f64::from(method.code_bytes))).into_group_map();
    Ok(sizes.into_iter().map(|(key, all)| (key, all.iter().sum::<f64>() / all.len() as f64)).collect())
}
