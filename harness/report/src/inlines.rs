//! The `inlines` table: every attempt in every distinct inline tree.
//!
//! A default sweep makes millions of attempts, but nearly all are library code inlined alike in each cell and program.
//! So a method's tree of attempts is stored once, and `methods` says which builds have it.
//!
//! The observation columns are whichever the policies wrote. That takes two passes over the XML: one to learn the
//! columns, and one to write the rows. Neither holds the attempts of more than a few builds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::outputs::contains;
use pgolab_model::{Drafts, InlineAttempt, Inlines, Observation, Progress, ResultsFolder, interrupt};
use polars::prelude::{Column, DataFrame};
use polars_io::prelude::ParquetWriter;
use rayon::prelude::*;

use crate::table::{Formats, LargeTable, append_csv, columns, hex};

/// Builds are read this many at a time, in parallel.
pub(crate) const BUILDS_PER_BATCH: usize = 16;

#[derive(Default)]
pub(crate) struct TreeCatalog<'a> {
    seen: HashSet<String>,
    sources: Vec<Source<'a>>,
    /// A value of each observation, which stands for its type.
    observations: BTreeMap<String, Observation>,
}

/// A build, with the trees that no earlier build had.
struct Source<'a> {
    build: &'a str,
    /// Each tree's method, by the tree's id.
    methods: HashMap<String, String>,
}

struct Row<'a> {
    tree: &'a str,
    method: &'a str,
    attempt: InlineAttempt,
}

impl<'a> TreeCatalog<'a> {
    /// `trees` gives the id of each method's tree.
    pub fn add(&mut self, build: &'a str, trees: HashMap<String, String>) {
        let unseen = trees.into_iter().filter(|(_, tree)| !self.seen.contains(tree));
        let source = Source { build, methods: unseen.map(|(method, tree)| (tree, method)).collect() };
        if !source.methods.is_empty() {
            self.seen.extend(source.methods.keys().cloned());
            self.sources.push(source);
        }
    }

    pub fn write(
        mut self,
        folder: &ResultsFolder,
        out: &Drafts,
        formats: Formats,
        progress: &dyn Progress,
    ) -> Result<()> {
        progress.begin("Tabulating inlines", 2 * self.sources.len());
        let read = |source| {
            interrupt::check()?;
            Source::rows(source, folder).inspect(|_| progress.step())
        };
        for batch in self.sources.chunks(BUILDS_PER_BATCH) {
            let observed = |source| Ok(read(source)?.into_iter().flat_map(|row| row.attempt.observations).collect());
            let observed: Vec<HashMap<_, _>> = batch.par_iter().map(observed).collect::<Result<_>>()?;
            self.observations.extend(observed.into_iter().flatten());
        }

        let mut table = LargeTable::create(out, "inlines", formats, self.columns(&[]))?;
        for batch in self.sources.chunks(BUILDS_PER_BATCH) {
            let columns = batch.par_iter().map(|source| Ok(self.columns(&read(source)?)));
            columns.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(|columns| table.append(columns))?;
        }
        table.finish()
    }

    fn columns(&self, rows: &[Row<'_>]) -> Vec<Column> {
        let mut columns = columns!(for Row { tree, method, attempt } in rows;
            inline_tree: *tree,
            method: *method,
            inline_path: attempt.inline_path.as_str(),
            il_offset: attempt.il_offset,
            depth: attempt.depth,
            callee: attempt.callee.as_str(),
            callee_hash: hex(attempt.callee_hash),
            copy: attempt.copy,
            inlined: attempt.inlined,
            reason: attempt.reason.as_str(),
            il_bytes: attempt.il_bytes,
            devirtualized: attempt.devirtualized,
            guarded: attempt.guarded,
            unboxed: attempt.unboxed,
            policy: attempt.policy.as_deref(),
            file: attempt.file.as_deref(),
            line: attempt.line,
        );
        columns.extend(self.observations.iter().map(|(name, &example)| observation_column(name, example, rows)));
        columns
    }
}

/// The `inlines` table of one document.
pub struct DumpTable(DataFrame);

impl DumpTable {
    pub fn new(inlines: &Inlines) -> Result<Self> {
        let (trees, mut rows) = (inlines.trees()?, Vec::new());
        for tree in trees.iter().unique_by(|tree| &tree.id) {
            rows.extend(tree.attempts()?.into_iter().map(|attempt| Row {
                tree: &tree.id,
                method: &tree.method,
                attempt,
            }));
        }
        let observations = rows.iter().flat_map(|row| row.attempt.observations.iter().cloned()).collect();
        let catalog = TreeCatalog { observations, ..TreeCatalog::default() };
        Ok(Self(DataFrame::new_infer_height(catalog.columns(&rows))?))
    }

    /// Whether a file is such a table, in either format.
    pub fn is_written_as(content: &[u8]) -> bool {
        content.starts_with(b"inline_tree,") || (content.starts_with(b"PAR1") && contains(content, "callee_hash"))
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        Ok(append_csv(out, &self.0, true)?)
    }

    pub fn write_parquet(mut self, out: &mut dyn Write) -> Result<()> {
        Ok(ParquetWriter::new(out).finish(&mut self.0).map(drop)?)
    }
}

impl Source<'_> {
    fn rows(&self, folder: &ResultsFolder) -> Result<Vec<Row<'_>>> {
        let inlines = folder.store.read_inlines(self.build)?;
        let mut rows = Vec::new();
        for found in inlines.trees()?.iter().unique_by(|tree| &tree.id) {
            if let Some((tree, method)) = self.methods.get_key_value(&found.id) {
                rows.extend(found.attempts()?.into_iter().map(|attempt| Row { tree, method, attempt }));
            }
        }
        Ok(rows)
    }
}

/// What a policy omits is zero or false. Where no policy reported at all, it is null.
fn observation_column(name: &str, example: Observation, rows: &[Row<'_>]) -> Column {
    let numbers = rows.iter().map(|Row { attempt, .. }| {
        let observed = attempt.observations.iter().find(|(key, _)| key == name);
        attempt.policy.as_ref().map(|_| match observed {
            Some(&(_, Observation::Flag(flag))) => f64::from(flag),
            Some(&(_, Observation::Count(count))) => count as f64,
            Some(&(_, Observation::Real(real))) => real,
            None => 0.0,
        })
    });
    match example {
        Observation::Flag(_) => Column::new(name.into(), numbers.map(|number| Some(number? != 0.0)).collect_vec()),
        Observation::Count(_) => Column::new(name.into(), numbers.map(|number| Some(number? as i64)).collect_vec()),
        Observation::Real(_) => Column::new(name.into(), numbers.collect_vec()),
    }
}
