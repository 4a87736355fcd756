//! One file of benchmarks, made into a program outside any sweep. This is all that pgoc uses of the harness.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use pgoc_sdk::{Project, Sdk};
use pgolab_host::Limits;
use pgolab_model::{CorpusFile, Measurement};
use tempfile::TempDir;

use crate::coreclr::{Conditions, CoreClr};
use crate::groups::mentions_benchmarks;
use crate::loader::Loader;
use crate::program::{Program, assembly_name};
use crate::projects::shows_benchmarks;
use crate::workload::Workload;

/// A program as a sweep on the native back end makes it.
pub struct Standalone {
    pub program: Program,
    /// The folder that holds its assemblies.
    pub scratch: Arc<TempDir>,
}

impl Standalone {
    /// Whether a `.cs` file may have benchmarks. It may only speak of them, and then it loads as a plain program.
    pub fn suits_source(path: &Path) -> bool {
        mentions_benchmarks(path)
    }

    /// Likewise, for a project.
    pub fn suits_project(project: &Project<'_>) -> bool {
        shows_benchmarks(project)
    }

    /// Whether an assembly refers to BenchmarkDotNet's own `[Benchmark]`. One that a sweep hands to pgoc never does.
    pub fn suits_assembly(path: &Path) -> bool {
        const NAMES: [&str; 2] = ["BenchmarkDotNet.Annotations", "BenchmarkAttribute"];
        let Ok(bytes) = fs::read(path) else { return false };
        let text = String::from_utf8_lossy(&bytes);
        NAMES.iter().all(|name| text.contains(name))
    }

    pub fn load(sdk: &Sdk, path: &Path) -> Result<Self> {
        let file = CorpusFile { program: assembly_name(path), path: std::path::absolute(path)? };
        let conditions = Conditions { is_invariant: true, has_one_processor: true, ..Conditions::default() };
        let loader = Loader::new(sdk, &[], CoreClr::new(sdk, conditions, Limits::of_run(&Measurement::default())))?;
        Ok(Self { program: loader.load(&file)?, scratch: loader.csharp.scratch.clone() })
    }

    /// The arguments of each run that a sweep trains on. A plain program has none.
    pub fn training_runs(&self) -> Option<Vec<Vec<String>>> {
        let program = &self.program;
        program.classes.as_ref().map(|_| Workload::of(program, program.usable_benchmarks()).runs)
    }

    /// A line for each class or benchmark that was left out.
    pub fn warnings(&self) -> Vec<String> {
        let benchmarks = self.program.benchmarks.iter();
        let refused = benchmarks.filter_map(|it| Some(format!("{}: {}", it.name, it.refusal.as_ref()?)));
        self.program.notes.iter().cloned().chain(refused).collect()
    }
}
