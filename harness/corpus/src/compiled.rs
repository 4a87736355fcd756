//! The whole corpus, compiled and narrowed to the benchmarks that were asked for.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgolab_host::in_parallel;
use pgolab_model::{Experiment, Failure, Progress, Status};
use tempfile::TempDir;

use crate::benchmark::Benchmark;
use crate::coreclr::{Conditions, CoreClr};
use crate::embedded::JIT_TOOLS;
use crate::groups::Role;
use crate::loader::Loader;
use crate::program::Program;
use crate::reference::Judge;
use crate::{classes, data_files};

#[derive(Clone)]
pub struct Corpus {
    /// Each has at least one benchmark.
    pub programs: Vec<Program>,
    /// The files that gave no program, by name.
    pub rejected: Vec<(String, Failure)>,
    pub conditions: Conditions,
    pub judge: Arc<dyn Judge>,
    /// The folder that holds the programs' assemblies.
    pub scratch: Option<Arc<TempDir>>,
}

impl Corpus {
    pub fn compile(experiment: &Experiment, loader: &Loader, progress: &dyn Progress) -> Result<Self> {
        let with_role =
            |roles: &'static [Role]| experiment.corpus.iter().filter(|file| roles.contains(&loader.role(file)));
        for file in with_role(&[Role::Unused]) {
            progress.warn(&format!("{} has no benchmarks and no Main, and no benchmark uses it", file.path.display()));
        }
        let files = with_role(&[Role::Alone, Role::Benchmarks]).collect_vec();
        let outcomes = in_parallel("Compiling C#", &files, progress, |file| Failure::contain(loader.load(file)))?;
        loader.csharp.servers.stop();

        let (mut programs, mut rejected) = (Vec::new(), Vec::new());
        for (file, outcome) in files.into_iter().zip(outcomes) {
            match outcome {
                Ok(mut program) => {
                    program.notes.iter().for_each(|note| progress.warn(&format!("in {}, {note}", program.name)));
                    program.benchmarks.retain(|benchmark| experiment.wants(&benchmark.name));
                    programs.extend((!program.benchmarks.is_empty()).then_some(program));
                }
                Err(failure) if experiment.wants(&file.program) => rejected.push((file.program.clone(), failure)),
                Err(failure) => progress.warn(&format!("--filter cannot look inside {}: {failure}", file.program)),
            }
        }
        let (coreclr, scratch) = (loader.coreclr().clone(), Some(loader.csharp.scratch.clone()));
        let corpus = Self { programs, rejected, conditions: coreclr.conditions, judge: Arc::new(coreclr), scratch };
        for pattern in &experiment.filter {
            ensure!(corpus.names().any(|name| pattern.matches(name)), "--filter `{pattern}` matches no benchmark");
        }
        Ok(corpus)
    }

    /// Gives each program its [`Program::data`].
    pub fn find_data_files(&mut self, loader: &Loader, progress: &dyn Progress) -> Result<()> {
        let hash = |program| data_files::hash_of_data(&loader.csharp, program, progress);
        let hashes = in_parallel("Finding data files", &self.programs, progress, hash)?;
        self.programs.iter_mut().zip(hashes).for_each(|(program, hash)| program.data = Some(hash));
        Ok(())
    }

    /// The files and the benchmarks that are not well formed, by name.
    pub fn mistakes(&self) -> impl Iterator<Item = (&String, &Failure)> {
        let benchmarks = self.programs.iter().flat_map(|program| &program.benchmarks);
        let refused = benchmarks.filter_map(|benchmark| Some((&benchmark.name, benchmark.refusal.as_ref()?)));
        let rejected = self.rejected.iter().map(|(name, failure)| (name, failure));
        rejected.chain(refused.filter(|(_, failure)| failure.status == Status::InvalidSource))
    }

    /// The names of the benchmarks. A rejected file stands as one.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let benchmarks = self.programs.iter().flat_map(|program| &program.benchmarks).map(|it| it.name.as_str());
        benchmarks.chain(self.rejected.iter().map(|(name, _)| name.as_str()))
    }
}

impl Loader {
    pub fn coreclr(&self) -> &CoreClr {
        &self.csharp.coreclr
    }

    /// Replaces a program's driver with one that can run only these of its benchmarks.
    pub fn drive_only(&self, program: &mut Program, kept: &[Benchmark]) -> Result<()> {
        classes::drive_only(&self.csharp, program, kept)
    }

    /// A JIT's probe, as a plain program. Its assembly also has the clock for other plain programs.
    pub fn jit_tools(&self) -> Result<Program> {
        let assembly = self.csharp.tool(JIT_TOOLS, &[], "Pgolab.Jit.dll")?;
        // No file of a corpus has an empty name.
        Program::plain("", &assembly, assembly.parent().expect("a file is in a folder"))
    }
}
