//! Works through a range of seeds, and reports what it finds. Results go to stdout, and progress to stderr.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, slice};

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::compare::{Batch, Kind, Tools};
use crate::finding::Finding;
use crate::generate::generate;
use crate::settings::Settings;

pub struct Hunt {
    pub tools: Tools,
    pub seeds: Range<u64>,
    /// Programs in one assembly. They share the settings that the first one's seed draws.
    pub batch_size: u64,
    /// Knobs that keep these values, whatever is drawn.
    pub fixed_knobs: Vec<(&'static str, String)>,
    /// How many findings to shrink.
    pub shrink_limit: usize,
    pub folder: PathBuf,
}

impl Hunt {
    pub fn run(&self) -> Result<Vec<Finding>> {
        let done = AtomicUsize::new(0);
        let firsts = self.seeds.clone().step_by(self.batch_size as usize).collect_vec();
        let by_batch = firsts.into_par_iter().with_max_len(1).map(|first| {
            let seeds = self.batch_of(first);
            let count = seeds.clone().count();
            let findings = self.search(seeds)?;
            let done = done.fetch_add(count, Ordering::Relaxed) + count;
            eprintln!(
                "{done}/{} programs; {} found in the batch from {first}",
                self.seeds.clone().count(),
                findings.len()
            );
            Ok(findings)
        });
        let findings = by_batch.collect::<Result<Vec<_>>>()?.concat();
        self.to_shrink(&findings).into_par_iter().with_max_len(1).try_for_each(|finding| self.shrink(finding))?;
        Ok(findings)
    }

    fn batch_of(&self, seed: u64) -> Range<u64> {
        let first = seed - (seed - self.seeds.start) % self.batch_size;
        first..first.saturating_add(self.batch_size).min(self.seeds.end)
    }

    /// Writes each finding at once, so that a hunt which is cut short loses none.
    fn search(&self, seeds: Range<u64>) -> Result<Vec<Finding>> {
        let (settings, programs) =
            (Settings::draw(seeds.start).with(&self.fixed_knobs), seeds.clone().map(generate).collect_vec());
        let symptoms = Batch::new(&self.tools, &programs)?.compare(&settings)?;
        let mut findings = Vec::new();
        for ((seed, program), symptom) in seeds.zip(programs).zip(symptoms) {
            let Some(symptom) = symptom else { continue };
            let finding = Finding { seed, program, settings: settings.clone(), symptom };
            fs::create_dir_all(&self.folder).with_context(|| format!("cannot make {}", self.folder.display()))?;
            let path = finding.write(slice::from_ref(&finding.program), &self.folder)?;
            println!("{}: {}", path.display(), finding.symptom.to_string().lines().take(3).join("; "));
            findings.push(finding);
        }
        Ok(findings)
    }

    /// One of each symptom comes before a second of any.
    fn to_shrink<'a>(&self, findings: &'a [Finding]) -> Vec<&'a Finding> {
        let mut seen = FxHashMap::default();
        let ranked = findings.iter().filter(|it| it.symptom.kind != Kind::InvalidProgram).map(|finding| {
            (*seen.entry(finding.symptom.signature()).and_modify(|count| *count += 1).or_insert(0), finding)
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
                let path = finding.write(&self.batch_of(finding.seed).map(generate).collect_vec(), &self.folder)?;
                println!("{}: does not show alone, so this is its whole batch", path.display());
            }
        }
        Ok(())
    }
}
