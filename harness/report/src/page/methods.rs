//! The methods that grew and shrank most in each cell.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{ResultsFolder, interrupt};
use rayon::prelude::*;
use serde::Serialize;

use crate::diff::sizes::{MethodChange, SizeDiff, largest};
use crate::report::Report;

const METHODS_SHOWN: usize = 6;

/// A cell against the baseline, or one program's part of that.
#[derive(Clone, Default, Serialize)]
pub(super) struct Changes {
    regressions: Vec<MethodChange>,
    improvements: Vec<MethodChange>,
}

/// Reads each distinct build once, and keeps only its few largest changes.
pub(super) fn changes(folder: &ResultsFolder, report: &Report, cells: &[usize]) -> Result<HashMap<usize, Changes>> {
    let mut by_program = BTreeMap::<_, HashMap<_, _>>::new();
    for (row, build) in report.summary.iter().filter_map(|row| Some((row, row.build.as_ref()?))) {
        by_program.entry(row.program.as_str()).or_default().insert(row.cell, build.build.as_str());
    }
    let of_program = |(program, builds): (&&str, &HashMap<usize, &str>)| {
        let base = builds.get(&0).map(|build| folder.store.read_record(build)).transpose()?;
        let mut parts = Vec::new();
        for (build, cells) in cells.iter().filter_map(|&cell| Some((builds.get(&cell)?, cell))).into_group_map() {
            interrupt::check()?;
            let head = folder.store.read_record(build)?;
            // Against a record that lists no methods, every method would seem to be new or gone.
            let base = base.as_ref().filter(|base| !base.methods.is_empty() && !head.methods.is_empty());
            let diff = SizeDiff::of(program, base.unwrap_or(&head), &head);
            let part = Changes {
                regressions: diff.regressions(METHODS_SHOWN),
                improvements: diff.improvements(METHODS_SHOWN),
            };
            parts.extend(cells.into_iter().map(|cell| (cell, part.clone())));
        }
        Ok(parts)
    };
    let parts: Vec<_> = by_program.par_iter().map(of_program).collect::<Result<_>>()?;
    let merge = |parts: Vec<Changes>| Changes {
        regressions: largest(parts.iter().flat_map(|part| &part.regressions), METHODS_SHOWN),
        improvements: largest(parts.iter().flat_map(|part| &part.improvements), METHODS_SHOWN),
    };
    Ok(parts.into_iter().flatten().into_group_map().into_iter().map(|(cell, parts)| (cell, merge(parts))).collect())
}
