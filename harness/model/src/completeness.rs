//! Opens a results folder, if its sweep has finished and its journal still has all its rows.
//!
//! `journal/finished` says how many rows each file had at the end. The first release left it empty, and its journals
//! are judged by whether each row has the others that a sweep writes with it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};

use crate::journal::{Row, row_ends};
use crate::manifest::Manifest;
use crate::observations::Observations;
use crate::rows::{BenchmarkRow, BuildRow, CheckRow, CountRow, EffortRow, SampleRow};
use crate::shard::Extent;
use crate::{ResultsFolder, Status, files};

/// The number of rows in each table of the journal, by its name.
type RowCounts = BTreeMap<String, usize>;

impl ResultsFolder {
    /// Takes a folder that a sweep has written.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Self::at(path)?;
        ensure!(Manifest::exists(&folder), "{} is no results folder; `pgolab sweep` makes one", path.display());
        if let Extent::Shard { shard, .. } = Manifest::read(&folder)?.extent {
            ensure!(shard.count == 1, "{} is only {shard}; `pgolab merge` joins it to the others", path.display());
        }
        ensure!(folder.is_finished(), "the sweep in {} has not finished; the same command resumes it", path.display());
        folder.ensure_undamaged().map(|()| folder)
    }

    pub fn mark_finished(&self) -> Result<()> {
        let count = |table: String| Ok((table.clone(), count_rows(&self.journal_file(&table))?));
        let counts = self.journal_tables().into_iter().map(count).collect::<Result<RowCounts>>()?;
        files::write_whole(&self.finished_mark(), (serde_json::to_string(&counts)? + "\n").as_bytes())
    }

    /// Opens a finished sweep to more cells.
    pub fn mark_unfinished(&self) -> Result<()> {
        if self.is_finished() { Ok(std::fs::remove_file(self.finished_mark())?) } else { Ok(()) }
    }

    /// Refuses a finished sweep whose journal has lost rows. An unfinished one makes up for them when it is resumed.
    pub fn ensure_undamaged(&self) -> Result<()> {
        let outcome = if self.is_finished() { check(self) } else { Ok(()) };
        outcome
            .with_context(|| format!("the results in {} are damaged, and are left as they are", self.root().display()))
    }
}

fn check(folder: &ResultsFolder) -> Result<()> {
    let mark = files::read_text(&folder.finished_mark())?;
    if mark.is_empty() {
        return check_without_counts(folder);
    }
    let counts: RowCounts = serde_json::from_str(&mark).context("cannot read journal/finished")?;
    for (table, expected) in counts {
        let found = count_rows(&folder.journal_file(&table))?;
        ensure!(found >= expected, "journal/{table}.csv has {found} of its {expected} rows");
    }
    Ok(())
}

/// The rows of a file, without its header.
fn count_rows(path: &Path) -> Result<usize> {
    let text = files::read(path)?;
    let (lines, whole_length) = row_ends(&text).fold((0usize, 0), |(lines, _), end| (lines + 1, end));
    ensure!(whole_length == text.len(), "{} ends in the middle of a row", path.display());
    Ok(lines.saturating_sub(1))
}

fn lack<R: Row>(subject: &str) -> String {
    format!("journal/{}.csv lacks rows about {subject}", R::TABLE)
}

fn check_without_counts(folder: &ResultsFolder) -> Result<()> {
    let manifest = &Manifest::read(folder)?;
    folder.journal_tables().iter().try_for_each(|table| count_rows(&folder.journal_file(table)).map(drop))?;
    let seen @ Observations { benchmarks, builds, checks, efforts, samples, .. } = &Observations::read(folder)?;
    let sample_counts = samples.iter().counts_by(|row| (&row.benchmark, &row.head_binary));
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

    let (share, usable) = (manifest.share(), benchmarks.values().filter(|row| row.status.is_usable()));
    for (BenchmarkRow { benchmark, program, .. }, cell) in iproduct!(usable, &manifest.experiment.cells) {
        if !share.has(benchmark, cell) {
            continue;
        }
        let build_in = |cell: &String| seen.build(program, cell).context(lack::<BuildRow>(program));
        let passes = |build: &BuildRow| -> Result<bool> {
            let check = || seen.check(benchmark, &build.binary).context(lack::<CheckRow>(benchmark));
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
    let named: HashSet<_> = CountRow::read_all(folder)?.into_iter().map(|row| row.counts).collect();
    let has_every_count = is_merged || folder.store.count_ids().iter().all(|id| named.contains(id));
    ensure!(has_every_count, lack::<CountRow>("counts that builds/ holds"));
    Ok(())
}
