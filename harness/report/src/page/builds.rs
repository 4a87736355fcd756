//! What the page shows from the stored builds: the largest method diffs, and why calls were not guarded or inlined.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{ResultsFolder, interrupt};
use rayon::prelude::*;
use serde::Serialize;

use crate::diff::sizes::{MethodChange, SizeDiff, largest};
use crate::report::Report;

const METHODS_SHOWN: usize = 6;

type Counts = BTreeMap<String, u64>;

/// A cell against the baseline, or one program's part of that.
#[derive(Clone, Default, Serialize)]
pub(super) struct Changes {
    regressions: Vec<MethodChange>,
    improvements: Vec<MethodChange>,
    #[serde(skip)]
    site_outcomes: Counts,
}

/// A reason, with its count in each of the cells compared.
#[derive(Serialize)]
pub(super) struct Reason {
    reason: String,
    counts: Vec<u64>,
}

pub(super) struct Builds<'a> {
    folder: &'a ResultsFolder,
    /// Each program's build in each cell that has one.
    by_program: BTreeMap<&'a str, HashMap<usize, &'a str>>,
}

impl<'a> Builds<'a> {
    pub fn new(folder: &'a ResultsFolder, report: &'a Report) -> Self {
        let mut by_program = BTreeMap::<_, HashMap<_, _>>::new();
        for (row, build) in report.summary.iter().filter_map(|row| Some((row, row.build.as_ref()?))) {
            by_program.entry(row.program.as_str()).or_default().insert(row.cell, build.build.as_str());
        }
        Self { folder, by_program }
    }

    /// Reads each distinct build once, and keeps only its few largest changes.
    pub fn changes(&self, cells: &[usize]) -> Result<HashMap<usize, Changes>> {
        let of_program = |(program, builds): (&&str, &HashMap<usize, &str>)| {
            let base = builds.get(&0).map(|build| self.folder.store.read_record(build)).transpose()?;
            let mut parts = Vec::new();
            for (build, cells) in cells.iter().filter_map(|&cell| Some((builds.get(&cell)?, cell))).into_group_map() {
                interrupt::check()?;
                let head = self.folder.store.read_record(build)?;
                // Against a record that lists no methods, every method would seem to be new or gone.
                let base = base.as_ref().filter(|base| !base.methods.is_empty() && !head.methods.is_empty());
                let diff = SizeDiff::of(program, base.unwrap_or(&head), &head);
                let part = Changes {
                    regressions: diff.regressions(METHODS_SHOWN),
                    improvements: diff.improvements(METHODS_SHOWN),
                    site_outcomes: tally(
                        head.sites.iter().map(|site| (format!("{} call: {}", site.kind, site.outcome), 1)),
                    ),
                };
                parts.extend(cells.into_iter().map(|cell| (cell, part.clone())));
            }
            Ok(parts)
        };
        let parts: Vec<_> = self.by_program.par_iter().map(of_program).collect::<Result<_>>()?;
        let merge = |parts: Vec<Changes>| Changes {
            regressions: largest(parts.iter().flat_map(|part| &part.regressions), METHODS_SHOWN),
            improvements: largest(parts.iter().flat_map(|part| &part.improvements), METHODS_SHOWN),
            site_outcomes: tally(parts.into_iter().flat_map(|part| part.site_outcomes)),
        };
        Ok(parts.into_iter().flatten().into_group_map().into_iter().map(|(cell, parts)| (cell, merge(parts))).collect())
    }

    pub fn inline_refusals(&self, cells: &[usize]) -> Result<Vec<Reason>> {
        let of_build = |build: &&str| {
            interrupt::check()?;
            let mut reasons = Vec::new();
            for tree in self.folder.store.read_inlines(build)?.trees()? {
                let refused = tree.attempts()?.into_iter().filter(|attempt| !attempt.inlined);
                reasons.extend(refused.map(|it| (it.reason + if it.guarded { " (behind a guard)" } else { "" }, 1)));
            }
            Ok(tally(reasons))
        };
        let of_cell = |cell| {
            let builds = self.by_program.values().filter_map(|builds| builds.get(cell).copied()).collect_vec();
            Ok(tally(builds.par_iter().map(of_build).collect::<Result<Vec<_>>>()?.into_iter().flatten()))
        };
        Ok(side_by_side(&cells.iter().map(of_cell).collect::<Result<Vec<_>>>()?))
    }
}

pub(super) fn site_outcomes(changes: &HashMap<usize, Changes>, cells: &[usize]) -> Vec<Reason> {
    let of_cell = |cell| changes.get(cell).map(|changes| changes.site_outcomes.clone()).unwrap_or_default();
    side_by_side(&cells.iter().map(of_cell).collect_vec())
}

fn tally(counts: impl IntoIterator<Item = (String, u64)>) -> Counts {
    let mut totals = Counts::new();
    for (reason, count) in counts {
        *totals.entry(reason).or_default() += count;
    }
    totals
}

/// The commonest first.
fn side_by_side(columns: &[Counts]) -> Vec<Reason> {
    let reasons = columns.iter().flat_map(Counts::keys).unique().map(|reason| Reason {
        reason: reason.clone(),
        counts: columns.iter().map(|column| column.get(reason).copied().unwrap_or(0)).collect(),
    });
    reasons.sorted_by_key(|reason| std::cmp::Reverse(reason.counts.iter().sum::<u64>())).collect()
}
