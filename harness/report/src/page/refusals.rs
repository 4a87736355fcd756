//! Why calls were not guarded or inlined, ranked by the calls that this costs.
//!
//! Benchmarks differ widely in their numbers of calls. So a cost is a share of those that its benchmark makes in the
//! baseline, and a reason's cost is the mean of those shares.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{BuildStore, Counts, ResultsFolder, interrupt, place_of_site};
use rayon::prelude::*;
use serde::Serialize;

use crate::refusals::{RefusedCall, reason_of, refused_calls};
use crate::report::Report;
use crate::summary::SummaryRow;

const CALLS_SHOWN: usize = 12;

#[derive(Serialize)]
pub(super) struct Refusals {
    indirect: Vec<Reason>,
    inlines: Vec<Reason>,
    /// The single refused inlines that cost most, in the last of the cells.
    costliest: Vec<CostlyCall>,
    is_counted: bool,
}

#[derive(Serialize)]
struct Reason {
    reason: String,
    /// One for each cell.
    tallies: Vec<Tally>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Tally {
    sites: u64,
    cost: f64,
}

#[derive(Serialize)]
struct CostlyCall {
    cost: f64,
    benchmark: String,
    callee: String,
    place: String,
    reason: String,
}

/// What one cell refused, or one program's part of that.
#[derive(Default)]
struct Refused {
    indirect: BTreeMap<String, Tally>,
    inlines: BTreeMap<String, Tally>,
    calls: Vec<CostlyCall>,
}

impl Refusals {
    pub fn read(folder: &ResultsFolder, report: &Report, cells: &[usize]) -> Result<Self> {
        let mut baseline_calls = HashMap::new();
        for (row, id) in report.by_benchmark().filter_map(|rows| Some((&rows[0], rows[0].counts.as_ref()?))) {
            let calls = all_calls(&folder.store.read_counts(id)?).filter(|&calls| calls > 0);
            baseline_calls.extend(calls.map(|calls| (row.benchmark.as_str(), calls as f64)));
        }
        let of_cell = |&cell: &usize| {
            let rows = report.summary.iter().filter(|row| row.cell == cell).collect_vec();
            let programs = rows.chunk_by(|one, other| one.program == other.program).collect_vec();
            programs.par_iter().map(|rows| Refused::of_program(&folder.store, rows, &baseline_calls)).collect()
        };
        let mut all: Vec<Vec<Refused>> = cells.iter().map(of_cell).collect::<Result<_>>()?;
        let (indirect, inlines) = (side_by_side(&all, |it| &it.indirect), side_by_side(&all, |it| &it.inlines));
        let calls = all.pop().into_iter().flatten().flat_map(|part| part.calls);
        let costliest = calls.sorted_by(|one, other| other.cost.total_cmp(&one.cost)).take(CALLS_SHOWN).collect();
        Ok(Self { indirect, inlines, costliest, is_counted: !baseline_calls.is_empty() })
    }
}

fn all_calls(counts: &Counts) -> Option<u64> {
    let direct = counts.direct.as_ref()?.calls.iter().map(|call| call.executions);
    Some(direct.chain(counts.sites.iter().map(|site| site.misses)).sum())
}

impl Refused {
    /// `rows` are the program's in one cell.
    fn of_program(store: &BuildStore, rows: &[&SummaryRow], baseline_calls: &HashMap<&str, f64>) -> Result<Self> {
        interrupt::check()?;
        let mut refused = Self::default();
        let Some(build) = rows.iter().find_map(|row| row.build.as_ref()) else { return Ok(refused) };
        let (record, inlines) = (store.read_record(&build.build)?, store.read_inlines(&build.build)?);
        let mut outcomes = HashMap::new();
        for site in &record.sites {
            let outcome = format!("{} call: {}", site.kind, site.outcome);
            refused.indirect.entry(outcome.clone()).or_default().sites += 1;
            outcomes.insert((site.method.as_str(), &site.inline_path, site.il_offset), outcome);
        }
        for tree in inlines.trees()? {
            for attempt in tree.attempts()?.iter().filter(|attempt| !attempt.inlined) {
                refused.inlines.entry(reason_of(attempt)).or_default().sites += 1;
            }
        }

        for row in rows {
            let Some((id, whole)) = row.counts.as_ref().zip(baseline_calls.get(&*row.benchmark)) else { continue };
            let (counts, benchmarks) = (store.read_counts(id)?, baseline_calls.len() as f64);
            for (site, outcome) in counts.sites.iter().filter_map(|it| Some((it, outcomes.get(&place_of_site(it))?))) {
                refused.indirect.entry(outcome.clone()).or_default().cost += site.misses as f64 / whole / benchmarks;
            }
            for RefusedCall { call, reason } in refused_calls(&counts, &inlines)? {
                let cost = call.executions as f64 / whole;
                refused.inlines.entry(reason.clone()).or_default().cost += cost / benchmarks;
                // The driver's own calls are never inlined, on purpose.
                if !call.source_method.starts_with("Pgolab.") {
                    let line = call.file.as_ref().zip(call.line).map(|(file, line)| format!("{file}:{line}"));
                    let (benchmark, place) = (row.benchmark.clone(), line.unwrap_or(call.source_method.clone()));
                    refused.calls.push(CostlyCall { cost, benchmark, callee: call.callee.clone(), place, reason });
                }
            }
        }
        Ok(refused)
    }
}

/// The costliest in the last cell comes first, and then the commonest.
fn side_by_side(cells: &[Vec<Refused>], part: fn(&Refused) -> &BTreeMap<String, Tally>) -> Vec<Reason> {
    let mut by_reason = BTreeMap::new();
    for (place, programs) in cells.iter().enumerate() {
        for (reason, tally) in programs.iter().flat_map(part) {
            let total = &mut by_reason.entry(reason).or_insert(vec![Tally::default(); cells.len()])[place];
            *total = Tally { sites: total.sites + tally.sites, cost: total.cost + tally.cost };
        }
    }
    let reasons = by_reason.into_iter().map(|(reason, tallies)| Reason { reason: reason.clone(), tallies });
    let weight = |it: &Reason| (it.tallies[cells.len() - 1].cost, it.tallies.iter().map(|it| it.sites).sum::<u64>());
    reasons.sorted_by(|one, other| weight(other).partial_cmp(&weight(one)).expect("costs are numbers")).collect()
}
