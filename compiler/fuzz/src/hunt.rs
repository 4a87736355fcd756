//! Works through a list of seeds, and reports what it finds. Results go to stdout, and progress to stderr.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, slice};

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::ast::Program;
use crate::compare::{Batch, Kind, Tools};
use crate::finding::Finding;
use crate::generate::{Topic, generate};
use crate::settings::Settings;

pub struct Hunt {
    pub tools: Tools,
    pub seeds: Vec<u64>,
    /// Programs in one assembly. They share the settings that the first one's seed draws.
    pub batch_size: usize,
    /// Knobs that keep these values, whatever is drawn.
    pub fixed_knobs: Vec<(&'static str, String)>,
    /// Whether to test `pgoc rewrite`, and not `pgoc build`.
    pub rewrite: bool,
    /// How many findings to shrink.
    pub shrink_limit: usize,
    pub folder: PathBuf,
}

impl Hunt {
    pub fn run(&self) -> Result<Vec<Finding>> {
        let done = AtomicUsize::new(0);
        let by_batch = self.seeds.par_chunks(self.batch_size).with_max_len(1).map(|seeds| {
            let findings = self.search(seeds)?;
            let done = done.fetch_add(seeds.len(), Ordering::Relaxed) + seeds.len();
            eprintln!("{done}/{} programs; {} found in the batch from {}", self.seeds.len(), findings.len(), seeds[0]);
            Ok(findings)
        });
        let findings = by_batch.collect::<Result<Vec<_>>>()?.concat();
        self.to_shrink(&findings).into_par_iter().with_max_len(1).try_for_each(|finding| self.shrink(finding))?;
        Ok(findings)
    }

    fn batch_of(&self, seed: u64) -> Vec<Program> {
        let batch = self.seeds.chunks(self.batch_size).find(|batch| batch.contains(&seed));
        batch.into_iter().flatten().copied().map(generate).collect()
    }

    /// Writes each finding at once, so that a hunt which is cut short loses none.
    fn search(&self, seeds: &[u64]) -> Result<Vec<Finding>> {
        let drawn = Settings::draw(seeds[0]);
        let drawn = if self.rewrite { drawn.for_rewrite() } else { drawn };
        let (settings, programs) = (drawn.with(&self.fixed_knobs), self.batch_of(seeds[0]));
        let symptoms = Batch::new(&self.tools, &programs)?.compare(&settings)?;
        let mut findings = Vec::new();
        for ((&seed, program), symptom) in seeds.iter().zip(programs).zip(symptoms) {
            let Some(symptom) = symptom else { continue };
            let finding = Finding { seed, program, settings: settings.clone(), symptom };
            fs::create_dir_all(&self.folder).with_context(|| format!("cannot make {}", self.folder.display()))?;
            let path = finding.write(slice::from_ref(&finding.program), &self.folder)?;
            println!("{}: {}", path.display(), finding.symptom.to_string().lines().take(3).join("; "));
            findings.push(finding);
        }
        Ok(findings)
    }

    /// One of each symptom in each topic comes before a second of any.
    fn to_shrink<'a>(&self, findings: &'a [Finding]) -> Vec<&'a Finding> {
        let mut seen = FxHashMap::default();
        let ranked = findings.iter().filter(|it| it.symptom.kind != Kind::InvalidProgram).map(|finding| {
            let group = (finding.symptom.signature(), Topic::of(finding.seed));
            (*seen.entry(group).and_modify(|count| *count += 1).or_insert(0), finding)
        });
        ranked.sorted_by_key(|&(rank, _)| rank).map(|(_, finding)| finding).take(self.shrink_limit).collect()
    }

    fn shrink(&self, finding: &Finding) -> Result<()> {
        eprintln!("shrinking seed {}", finding.seed);
        match finding.reduced(&self.tools)? {
            Some(reduced) => {
                let path = reduced.write(slice::from_ref(&reduced.program), &self.folder)?;
                let lines = reduced.program.to_string().lines().count();
                println!("{}: shrunk to {lines} lines, built with {}", path.display(), reduced.settings);
            }
            None => {
                let path = finding.write(&self.batch_of(finding.seed), &self.folder)?;
                println!("{}: does not show alone, so this is its whole batch", path.display());
            }
        }
        Ok(())
    }
}
