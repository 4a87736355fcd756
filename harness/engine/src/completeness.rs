//! Tells whether a finished sweep's journal still has all its rows.
//!
//! `journal/finished` says how many rows each file had at the end. Some versions of pgolab left it empty, and their
//! journals are judged by whether each row has the others that a sweep writes with it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};

use crate::journal::{BenchmarkRow, BuildRow, CheckRow, CountRow, EffortRow, Row, SampleRow, latest, row_ends};
use crate::manifest::{Extent, Manifest};
use crate::shard::Share;
use crate::{ResultsFolder, Status};

/// The number of rows in each table of the journal, by its name.
type RowCounts = BTreeMap<String, usize>;

/// What `journal/finished` is to hold.
pub(crate) fn mark(folder: &ResultsFolder) -> Result<String> {
    let count = |table: String| Ok((table.clone(), count_rows(&folder.journal_file(&table))?));
    let counts = folder.journal_tables()?.into_iter().map(count).collect::<Result<RowCounts>>()?;
    Ok(serde_json::to_string(&counts)? + "\n")
}

/// `mark_file` is the folder's `journal/finished`.
pub(crate) fn check(folder: &ResultsFolder, mark_file: &Path) -> Result<()> {
    let mark = crate::read_text(mark_file)?;
    if mark.is_empty() {
        return check_without_counts(folder);
    }
    let counts: RowCounts =
        serde_json::from_str(&mark).with_context(|| format!("cannot read {}", mark_file.display()))?;
    for (table, expected) in counts {
        let found = count_rows(&folder.journal_file(&table))?;
        ensure!(found >= expected, "journal/{table}.csv has {found} of its {expected} rows");
    }
    Ok(())
}

/// Without the header.
fn count_rows(path: &Path) -> Result<usize> {
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (lines, whole_length) = row_ends(&text).fold((0usize, 0), |(lines, _), end| (lines + 1, end));
    ensure!(whole_length == text.len(), "{} ends in the middle of a row", path.display());
    Ok(lines.saturating_sub(1))
}

fn read_whole<R: Row>(folder: &ResultsFolder) -> Result<Vec<R>> {
    count_rows(&folder.journal_file(R::TABLE))?;
    R::read_all(folder)
}

fn lack<R: Row>(subject: &str) -> String {
    format!("journal/{}.csv lacks rows about {subject}", R::TABLE)
}

fn check_without_counts(folder: &ResultsFolder) -> Result<()> {
    let manifest = &Manifest::read(folder)?;
    let benchmarks = latest(read_whole::<BenchmarkRow>(folder)?, |row| row.benchmark.clone());
    let builds = latest(read_whole::<BuildRow>(folder)?, |row| (row.program.clone(), row.cell.clone()));
    let checks = latest(read_whole::<CheckRow>(folder)?, |row| (row.benchmark.clone(), row.binary.clone()));
    let efforts = latest(read_whole::<EffortRow>(folder)?, |row| row.benchmark.clone());
    let samples = read_whole::<SampleRow>(folder)?;
    let sample_counts: HashMap<_, _> = samples.iter().counts_by(|row| (&row.benchmark, &row.head_binary));
    let is_merged = matches!(manifest.extent, Extent::Merged { .. });

    let planned = match &manifest.extent {
        Extent::Shard { work, .. } => work.keys().collect(),
        _ => Vec::new(),
    };
    for benchmark in checks.values().map(|row| &row.benchmark).chain(planned) {
        ensure!(benchmarks.contains_key(benchmark), lack::<BenchmarkRow>(benchmark));
    }
    for BuildRow { program, .. } in builds.values() {
        ensure!(benchmarks.values().any(|row| row.program == *program), lack::<BenchmarkRow>(program));
    }
    // Only a shard can have no work.
    let is_shard = matches!(manifest.extent, Extent::Shard { .. });
    ensure!(is_shard || !benchmarks.is_empty(), lack::<BenchmarkRow>("every program"));

    let (share, usable) = (Share::of(manifest), benchmarks.values().filter(|row| row.status.is_usable()));
    for (BenchmarkRow { benchmark, program, .. }, cell) in iproduct!(usable, &manifest.experiment.cells) {
        if !share.has(benchmark, cell) {
            continue;
        }
        let build_in = |cell: &String| builds.get(&(program.clone(), cell.clone())).context(lack::<BuildRow>(program));
        let passes = |build: &BuildRow| -> Result<bool> {
            let check = || checks.get(&(benchmark.clone(), build.binary.clone())).context(lack::<CheckRow>(benchmark));
            Ok(build.status == Status::Ok && check()?.status == Status::Ok)
        };
        let (build, baseline) = (build_in(&cell.name)?, build_in(&manifest.experiment.baseline().name)?);
        if passes(build)? && passes(baseline)? {
            let effort = efforts.get(benchmark).context(lack::<EffortRow>(benchmark))?;
            // Each shard chooses its own number of pairs, and a merge keeps only the first one's.
            let pairs = if is_merged { manifest.experiment.measurement.pairs.unwrap_or(1) } else { effort.pairs };
            let found = sample_counts.get(&(benchmark, &build.binary)).copied().unwrap_or(0);
            ensure!(found >= pairs as usize * SampleRow::GROUP, lack::<SampleRow>(benchmark));
        }
    }

    // A merge keeps the files of every shard that counted a treatment, but the row of only one.
    let named: HashSet<_> = read_whole::<CountRow>(folder)?.into_iter().map(|row| row.counts).collect();
    let has_every_count = is_merged || folder.stored_counts().iter().all(|id| named.contains(id));
    ensure!(has_every_count, lack::<CountRow>("counts that builds/ holds"));
    Ok(())
}
