//! What the compiler did in each distinct build: the `methods`, `sites`, `guesses` and `calls` tables.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::names::{method_hash, xml_name};
use pgoc_contract::record::{BuildRecord, DirectCounts, SiteCount, SiteRecord};
use pgolab_model::{BuildRow, Drafts, Progress, ResultsFolder, Row, Status, interrupt, latest};
use polars::prelude::Column;
use rayon::prelude::*;

use crate::counts::{BinaryCounts, Counts};
use crate::inlines::{BUILDS_PER_BATCH, TreeCatalog};
use crate::table::{Formats, LargeTable, columns, hex};

#[derive(Default)]
struct Build<'a> {
    id: &'a str,
    record: BuildRecord,
    /// The id of each method's inline tree, by the method's name.
    trees: HashMap<String, String>,
    /// What ran, if its binary was counted.
    counts: Option<BinaryCounts>,
}

/// Reads `folder`, and writes into `out`. It writes the `inlines` table as well, whose trees it finds on the way.
pub(crate) fn write(
    folder: &ResultsFolder,
    out: &Drafts,
    formats: Formats,
    counts: &Counts,
    progress: &dyn Progress,
) -> Result<()> {
    let builds = latest(BuildRow::read_all(folder)?, |row| (row.program.clone(), row.cell.clone()));
    let built = builds.values().filter(|row| row.status == Status::Ok);
    let distinct = built.sorted_by_key(|row| (&row.program, &row.build)).unique_by(|row| &row.build).collect_vec();

    let no_build = Build::default();
    let mut methods = LargeTable::create(out, "methods", formats, no_build.methods())?;
    let mut sites = LargeTable::create(out, "sites", formats, no_build.sites())?;
    let mut guesses = LargeTable::create(out, "guesses", formats, no_build.guesses())?;
    let mut calls = LargeTable::create(out, "calls", formats, no_build.calls())?;
    let mut catalog = TreeCatalog::default();

    progress.begin("Tabulating builds", distinct.len());
    for batch in distinct.chunks(BUILDS_PER_BATCH) {
        interrupt::check()?;
        let tabulate = |row| {
            let build = Build::read(folder, row, counts).with_context(|| format!("cannot read build {}", row.build))?;
            Ok(([build.methods(), build.sites(), build.guesses(), build.calls()], build))
        };
        for (columns, build) in batch.par_iter().copied().map(tabulate).collect::<Result<Vec<_>>>()? {
            for (table, columns) in [&mut methods, &mut sites, &mut guesses, &mut calls].into_iter().zip(columns) {
                table.append(columns)?;
            }
            catalog.add(build.id, build.trees);
            progress.step();
        }
    }
    [methods, sites, guesses, calls].into_iter().try_for_each(LargeTable::finish)?;
    catalog.write(folder, out, formats, progress)
}

/// Each guess that was applied leads to an attempt of its own, even if an earlier one has the same target.
fn copy(site: &SiteRecord, rank: u32) -> u32 {
    let so_far = &site.guesses[..rank as usize];
    so_far.iter().filter(|guess| guess.guarded && guess.target == so_far[so_far.len() - 1].target).count() as u32
}

impl<'a> Build<'a> {
    fn read(folder: &ResultsFolder, row: &'a BuildRow, counts: &Counts) -> Result<Self> {
        let id = &row.build;
        let (record, inlines) = (folder.store.read_record(id)?, folder.store.read_inlines(id)?);
        let trees = inlines.trees()?;
        let by_xml_name: HashMap<_, _> =
            trees.iter().map(|tree| ((tree.method_hash, &*tree.method), &tree.id)).collect();
        let tree_of = |name: &String| {
            let tree = by_xml_name.get(&(method_hash(name), xml_name(name).as_str())).copied()?;
            Some((name.clone(), tree.clone()))
        };
        let trees = record.methods.iter().filter_map(|method| tree_of(&method.method)).collect();
        Ok(Self { id, record, trees, counts: counts.of_binary(folder, &row.binary)? })
    }

    /// 0 for a site that never ran, and `None` if the binary was not counted.
    fn count(&self, site: &SiteRecord, part: impl Fn(&SiteCount) -> u64) -> Option<u64> {
        let place = (site.method.clone(), site.inline_path.clone(), site.il_offset);
        Some(self.counts.as_ref()?.sites.get(&place).map_or(0, part))
    }

    fn direct_counts(&self) -> Option<&DirectCounts> {
        self.counts.as_ref()?.direct.as_ref()
    }

    fn tree_of(&self, method: &str) -> Option<&str> {
        self.trees.get(method).map(String::as_str)
    }

    fn methods(&self) -> Vec<Column> {
        columns!(for method in self.record.methods;
            build: self.id,
            method: method.method.as_str(),
            assembly: method.assembly.as_str(),
            il_bytes: method.il_bytes,
            code_bytes: method.code_bytes,
            guards: method.guards,
            inlines: method.inlines,
            inline_tree: self.tree_of(&method.method),
            executions: self.direct_counts().map(|it| it.methods.get(&method.method).copied().unwrap_or(0)),
        )
    }

    fn calls(&self) -> Vec<Column> {
        columns!(for call in self.direct_counts().map_or(&[][..], |it| &it.calls);
            build: self.id,
            method: call.method.as_str(),
            inline_path: call.inline_path.as_str(),
            il_offset: call.il_offset,
            source_method: call.source_method.as_str(),
            callee: call.callee.as_str(),
            callee_hash: hex(method_hash(&call.callee)),
            executions: call.executions,
            inline_tree: self.tree_of(&call.method),
            file: call.file.as_deref(),
            line: call.line,
        )
    }

    fn sites(&self) -> Vec<Column> {
        columns!(for site in self.record.sites;
            build: self.id,
            method: site.method.as_str(),
            inline_path: site.inline_path.as_str(),
            il_offset: site.il_offset,
            source_method: site.source_method.as_str(),
            kind: site.kind.to_string(),
            callee: site.callee.as_str(),
            candidates: site.candidates,
            outcome: site.outcome.to_string(),
            guesses: site.guesses.len() as u32,
            guards: site.guesses.iter().filter(|guess| guess.guarded).count() as u32,
            executions: self.count(site, |count| count.executions),
            hits: self.count(site, |count| count.guard_hits.iter().sum()),
            misses: self.count(site, |count| count.misses),
            inline_tree: self.tree_of(&site.method),
            file: site.file.as_deref(),
            line: site.line,
        )
    }

    fn guesses(&self) -> Vec<Column> {
        let sites = self.record.sites.iter();
        let rows = sites.flat_map(|site| (1u32..).zip(&site.guesses).map(move |guess| (site, guess))).collect_vec();
        columns!(for &(site, (rank, guess)) in rows;
            build: self.id,
            method: site.method.as_str(),
            inline_path: site.inline_path.as_str(),
            il_offset: site.il_offset,
            rank: rank,
            target: guess.target.as_str(),
            callee_hash: hex(method_hash(&guess.target)),
            copy: guess.guarded.then(|| copy(site, rank)),
            likelihood: guess.likelihood,
            guarded: guess.guarded,
            class: guess.class.as_deref(),
            hits: self.count(site, |count| count.guard_hits.get(rank as usize - 1).copied().unwrap_or(0)).filter(|_| guess.guarded),
            inline_tree: self.tree_of(&site.method),
            skipped: guess.skipped.map(|reason| reason.to_string()),
        )
    }
}
