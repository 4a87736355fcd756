//! Joins the shards of a sweep into the results that one machine would have left. The shards are only read.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::claim::{Claim, Occupied};
use crate::journal::{Row, Table, latest};
use crate::manifest::{Manifest, Origin};
use crate::rows::{BenchmarkRow, BuildRow, CheckRow, CountRow, EffortRow, LongRunRow, SampleRow};
use crate::shard::{Extent, Shard};
use crate::{Progress, ResultsFolder, Status, interrupt};

/// Every shard of one sweep, each finished, in order.
pub struct Shards(Vec<Source>);

struct Source {
    /// As the user named it.
    path: PathBuf,
    folder: ResultsFolder,
    shard: Shard,
    origin: Origin,
}

impl Shards {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let (first, expected) = Source::open(paths.first().context("there is nothing to merge")?)?;
        let mut sources = vec![first];
        for path in &paths[1..] {
            let (source, manifest) = Source::open(path)?;
            let (first, this) = (sources[0].path.display(), path.display());
            if let Some(difference) = expected.difference(&manifest) {
                bail!("{first} and {this} are shards of {difference}");
            }
            let [one, other] = [sources[0].shard, source.shard];
            ensure!(one.count == other.count, "{first} is {one}, but {this} is {other}: they are split differently");
            sources.push(source);
        }

        sources.sort_by_key(|source| source.shard.number);
        if let Some((one, other)) = sources.iter().tuple_windows().find(|(one, other)| one.shard == other.shard) {
            bail!("{} is given twice, as {} and {}", one.shard, one.path.display(), other.path.display());
        }
        let count = sources[0].shard.count;
        let is_missing = |number: &u32| sources.binary_search_by_key(number, |source| source.shard.number).is_err();
        let missing = (1..=count).filter(is_missing).map(|number| format!("{number}/{count}")).join(", ");
        let unfinished = sources.iter().filter(|source| !source.folder.is_finished());
        let unfinished = unfinished.map(|source| {
            format!("{} in {} has not finished; the same command resumes it", source.shard, source.path.display())
        });
        let missing = (!missing.is_empty()).then(|| format!("missing shards: {missing}"));
        let complaints = missing.into_iter().chain(unfinished).join("\n");
        ensure!(complaints.is_empty(), complaints);
        sources.iter().try_for_each(|source| source.folder.ensure_undamaged())?;
        Ok(Self(sources))
    }

    /// A folder can be had if it is empty, or if it holds no other measurements than these.
    pub fn claim(&self, path: &Path) -> Result<Result<Claim, Occupied>> {
        let manifest = self.manifest()?;
        Ok(match Claim::take(path, &manifest)? {
            Ok(Claim { folder, .. })
                if folder.is_finished() && Manifest::read(&folder)?.origins != manifest.origins =>
            {
                Err(Occupied::OtherRun)
            }
            outcome => outcome,
        })
    }

    /// It replaces whatever an earlier attempt left.
    pub fn merge(&self, Claim { folder, .. }: &Claim, progress: &dyn Progress) -> Result<()> {
        self.manifest()?.write(folder)?;
        let benchmarks =
            self.combine(|row: &BenchmarkRow| row.benchmark.clone(), worst(|row: &BenchmarkRow| row.status))?;
        let builds = self.combine(|row: &BuildRow| (row.program.clone(), row.cell.clone()), reconcile_builds)?;
        let checks = self.combine(
            |row: &CheckRow| (row.benchmark.clone(), row.binary.clone()),
            worst(|row: &CheckRow| row.status),
        )?;
        let counts = self.combine(|row: &CountRow| (row.benchmark.clone(), row.binary.clone()), |_, _| ())?;
        let efforts = self.combine(|row: &EffortRow| row.benchmark.clone(), |_, _| ())?;
        Table::replace(folder, &benchmarks)?;
        Table::replace(folder, &builds)?;
        Table::replace(folder, &checks)?;
        Table::replace(folder, &counts)?;
        Table::replace(folder, &efforts)?;

        progress.begin("Merging", self.0.len());
        let (mut samples, mut pairs_so_far) = (Table::new(folder)?, HashMap::new());
        let (mut long_runs, mut long_pairs_so_far) = (Table::new(folder)?, HashMap::new());
        for source in &self.0 {
            interrupt::check()?;
            folder.store.add_all_of(&source.folder.store)?;
            samples.extend(&renumber(SampleRow::read_all(&source.folder)?, &mut pairs_so_far))?;
            let long = renumber(LongRunRow::read_as_samples(&source.folder)?, &mut long_pairs_so_far);
            long_runs.extend(&long.into_iter().map(LongRunRow).collect_vec())?;
            progress.step();
        }
        samples.commit()?;
        long_runs.commit()?;
        folder.mark_finished()
    }

    fn manifest(&self) -> Result<Manifest> {
        let origins = self.0.iter().map(|source| source.origin.clone()).collect_vec();
        let started = origins.iter().map(|origin| &origin.started).min().expect("there is a shard").clone();
        let extent = Extent::Merged { shards: self.0[0].shard.count };
        Ok(Manifest { started, extent, origins, ..Manifest::read(&self.0[0].folder)? })
    }

    /// One row about each subject. It is the first shard's, as `amend` leaves it after seeing each later one.
    fn combine<R: Row, Key: Hash + Eq>(
        &self,
        subject: impl Fn(&R) -> Key,
        amend: impl Fn(&mut R, R),
    ) -> Result<Vec<R>> {
        let mut combined = IndexMap::new();
        for source in &self.0 {
            interrupt::check()?;
            for (key, row) in latest(R::read_all(&source.folder)?, &subject) {
                match combined.get_mut(&key) {
                    Some(kept) => amend(kept, row),
                    None => _ = combined.insert(key, row),
                }
            }
        }
        Ok(combined.into_values().collect())
    }
}

impl Source {
    fn open(path: &Path) -> Result<(Self, Manifest)> {
        let folder = ResultsFolder::at(path)?;
        ensure!(Manifest::exists(&folder), "{} is no results folder; `pgolab sweep --shard` makes one", path.display());
        let manifest = Manifest::read(&folder)?;
        let Extent::Shard { shard, .. } = manifest.extent else {
            bail!("{} is no shard: it holds a whole sweep", path.display());
        };
        let origin = Origin { started: manifest.started.clone(), host: manifest.host.clone() };
        Ok((Self { path: path.into(), folder, shard, origin }, manifest))
    }
}

/// What failed on any machine has failed, and what was unchecked on any is no better than that.
fn worst<R>(status: impl Fn(&R) -> Status) -> impl Fn(&mut R, R) {
    let severity = move |row: &R| (!status(row).is_usable(), status(row) != Status::Ok);
    move |kept, later| {
        if severity(&later) > severity(kept) {
            *kept = later;
        }
    }
}

/// A cell has one binary for all of a program's benchmarks, so it is no use if shards disagree on it.
fn reconcile_builds(kept: &mut BuildRow, later: BuildRow) {
    if kept.status == Status::Ok && later.status == Status::Ok && kept.binary != later.binary {
        kept.status = Status::BuildFailed;
        kept.detail = format!("it is not reproducible: shards built both {} and {}", kept.binary, later.binary);
    }
    worst(|row: &BuildRow| row.status)(kept, later);
}

/// Shards that met with the same binary both timed it. Its pairs are numbered on, to stay distinct within one treatment.
fn renumber(mut samples: Vec<SampleRow>, pairs_so_far: &mut HashMap<(String, String), u32>) -> Vec<SampleRow> {
    let treatments = samples.iter_mut().into_group_map_by(|row| (row.benchmark.clone(), row.head_binary.clone()));
    for (treatment, rows) in treatments {
        let next = pairs_so_far.entry(treatment).or_default();
        let first = *next;
        for row in rows {
            row.pair += first;
            *next = (*next).max(row.pair + 1);
        }
    }
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_stands_only_if_every_shard_made_the_same_binary() {
        let reconciled = |rows: [(Status, &str); 2]| {
            let [mut kept, later] =
                rows.map(|(status, binary)| BuildRow { status, binary: binary.into(), ..BuildRow::default() });
            reconcile_builds(&mut kept, later);
            kept.status
        };
        let (built, failed) = ((Status::Ok, "a"), (Status::BuildTimeout, ""));
        assert_eq!(
            [[built, built], [built, failed], [failed, built], [built, (Status::Ok, "b")]].map(reconciled),
            [Status::Ok, Status::BuildTimeout, Status::BuildTimeout, Status::BuildFailed]
        );
    }
}
