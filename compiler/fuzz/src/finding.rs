//! A program that shows a fault: reducing it, and writing it down.

use std::path::{Path, PathBuf};
use std::{fs, slice};

use anyhow::{Context, Result};

use crate::assembly::source;
use crate::ast::Program;
use crate::compare::{Batch, Symptom, Tools};
use crate::generate::Topic;
use crate::settings::Settings;
use crate::shrink::shrink;

#[derive(Clone)]
pub struct Finding {
    pub seed: u64,
    pub program: Program,
    pub settings: Settings,
    pub symptom: Symptom,
}

impl Finding {
    /// The smallest program and settings found to show the symptom. `None` if it takes the rest of the batch to show.
    pub fn reduced(&self, tools: &Tools) -> Result<Option<Self>> {
        let Some(alone) = self.shown_by(&self.program, tools)? else { return Ok(None) };
        let trail = shrink(&alone.program, |candidates| {
            let symptoms = Batch::new(tools, candidates)?.compare(&alone.settings)?;
            Ok(symptoms.iter().map(|symptom| symptom.as_ref().is_some_and(|it| alone.is_like(it))).collect())
        })?;
        // Candidates are judged in each other's company, which a fault may turn out to need.
        for program in trail.iter().rev() {
            if let Some(reduced) = alone.shown_by(program, tools)? {
                return Ok(Some(reduced));
            }
        }
        Ok(Some(alone))
    }

    fn is_like(&self, symptom: &Symptom) -> bool {
        symptom.signature() == self.symptom.signature()
    }

    /// This finding for `program` alone, with only the settings that it needs.
    fn shown_by(&self, program: &Program, tools: &Tools) -> Result<Option<Self>> {
        let batch = Batch::new(tools, slice::from_ref(program))?;
        let under = |settings: Settings| -> Result<Option<Self>> {
            let symptom = batch.compare_alone(&program.name, &settings)?.filter(|it| self.is_like(it));
            Ok(symptom.map(|symptom| Self { seed: self.seed, program: program.clone(), settings, symptom }))
        };
        if let Some(plain) = under(Settings { rewrite: self.settings.rewrite, ..Settings::default() })? {
            return Ok(Some(plain));
        }
        let Some(mut found) = under(self.settings.clone())? else { return Ok(None) };
        let mut needed = 0;
        while let Some(simpler) = found.settings.simplifications().into_iter().nth(needed) {
            match under(simpler)? {
                Some(simplified) => found = simplified,
                None => needed += 1,
            }
        }
        Ok(Some(found))
    }

    /// Writes `programs`, which are its own or its whole batch, as a C# file that starts with the symptom and settings.
    pub fn write(&self, programs: &[Program], folder: &Path) -> Result<PathBuf> {
        let Self { seed, program, settings, symptom } = self;
        let heading =
            format!("{}, from seed {seed} ({}), built with {settings}\n{symptom}", program.name, Topic::of(*seed));
        let comment: String = heading.lines().take(20).map(|line| format!("// {line}\n")).collect();
        let path = folder.join(format!("seed-{seed}.cs"));
        fs::write(&path, comment + &source(programs)).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
