//! The whole corpus, compiled and narrowed to the benchmarks that were asked for. Sweeps and gates both start here.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_sdk::Sdk;

use crate::experiment::Experiment;
use crate::program::{Program, Role, Workshop};
use crate::sweep::in_parallel;
use crate::{Failure, Progress, Status, process};

pub(crate) struct Programs<'a> {
    pub workshop: Arc<Workshop<'a>>,
    /// Each has at least one benchmark.
    pub compiled: Vec<Program>,
    /// The files that gave no program, by name.
    pub rejected: Vec<(String, Failure)>,
}

impl<'a> Programs<'a> {
    /// Also puts the experiment's cap on the memory of every child from here on.
    pub fn prepare(experiment: &Experiment, sdk: &'a Sdk, progress: &dyn Progress) -> Result<Self> {
        process::cap_memory(experiment.measurement.memory_mb);
        let workshop = Arc::new(Workshop::new(sdk, experiment)?);
        let with_role =
            |roles: &'static [Role]| experiment.corpus.iter().filter(|file| roles.contains(&workshop.role(file)));
        for file in with_role(&[Role::Unused]) {
            progress.warn(&format!("{} has no benchmarks and no Main, and no benchmark uses it", file.path.display()));
        }
        let files = with_role(&[Role::Alone, Role::Benchmarks]).collect_vec();
        let outcomes = in_parallel("Compiling C#", &files, progress, |file| Failure::contain(workshop.prepare(file)))?;
        workshop.stop_compilers();

        let (mut compiled, mut rejected) = (Vec::new(), Vec::new());
        for (file, outcome) in files.into_iter().zip(outcomes) {
            match outcome {
                Ok(mut program) => {
                    program.notes.iter().for_each(|note| progress.warn(&format!("in {}, {note}", program.name)));
                    program.benchmarks.retain(|benchmark| experiment.wants(&benchmark.name));
                    compiled.extend((!program.benchmarks.is_empty()).then_some(program));
                }
                Err(failure) if experiment.wants(&file.program) => rejected.push((file.program.clone(), failure)),
                Err(failure) => progress.warn(&format!("--filter cannot look inside {}: {failure}", file.program)),
            }
        }
        let programs = Self { workshop, compiled, rejected };
        for pattern in &experiment.filter {
            ensure!(programs.names().any(|name| pattern.matches(name)), "--filter `{pattern}` matches no benchmark");
        }
        Ok(programs)
    }

    /// Gives each program its [`Program::data`].
    pub fn find_data_files(&mut self, progress: &dyn Progress) -> Result<()> {
        let hash = |program| self.workshop.hash_of_data(program, progress);
        let hashes = in_parallel("Finding data files", &self.compiled, progress, hash)?;
        self.compiled.iter_mut().zip(hashes).for_each(|(program, hash)| program.data = Some(hash));
        Ok(())
    }

    /// The files and the benchmarks that are not well formed, by name.
    pub fn mistakes(&self) -> impl Iterator<Item = (&String, &Failure)> {
        let benchmarks = self.compiled.iter().flat_map(|program| &program.benchmarks);
        let refused = benchmarks.filter_map(|benchmark| Some((&benchmark.name, benchmark.refusal.as_ref()?)));
        let rejected = self.rejected.iter().map(|(name, failure)| (name, failure));
        rejected.chain(refused.filter(|(_, failure)| failure.status == Status::InvalidSource))
    }

    /// Of the benchmarks. A rejected file stands as one.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let benchmarks = self.compiled.iter().flat_map(|program| &program.benchmarks).map(|it| it.name.as_str());
        benchmarks.chain(self.rejected.iter().map(|(name, _)| name.as_str()))
    }
}
