//! All that is known of a sweep before anything is built.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_backend::Toolchains;
use pgolab_corpus::{Benchmark, Conditions, CoreClr, Corpus, Loader, Program};
use pgolab_host::{Limits, describe_machine};
use pgolab_model::{
    Claim, CorpusFile, Experiment, Extent, Journal, Manifest, Member, Observations, Occupied, Progress, ResultsFolder,
    Shard, Status, default_shard_count, short_hash, work_of_shard,
};
use serde::Serialize;

use crate::{likelihoods, unsupported};

/// An experiment with its corpus compiled and its toolchains ready, so that it knows which results are its own.
pub struct Plan {
    pub experiment: Experiment,
    pub corpus: Corpus,
    pub(crate) toolchains: Arc<Toolchains>,
    pub(crate) manifest: Manifest,
}

impl Plan {
    /// Does all that can refuse the experiment, and writes no results. `pgoc` takes the place of the installed compiler.
    pub fn prepare(experiment: Experiment, pgoc: Option<&Path>, progress: &dyn Progress) -> Result<Self> {
        let sdk = Sdk::find()?;
        let toolchains = Toolchains::open(&experiment, &sdk, pgoc, progress)?;
        let plan = Self::compile(experiment, toolchains, &sdk, progress)?;
        plan.warn_of_stray_patterns(progress);
        Ok(plan)
    }

    /// A slip in `[groups]` could let the wrong benchmarks decide.
    fn warn_of_stray_patterns(&self, progress: &dyn Progress) {
        let programs = self.corpus.programs.iter();
        let members = programs.flat_map(|program| program.benchmarks.iter().map(move |it| member(program, it)));
        if self.experiment.filter.is_empty() {
            let strays = self.experiment.groups.strays(&members.collect_vec());
            strays.iter().for_each(|pattern| progress.warn(&format!("`{pattern}` in [groups] matches no benchmark")));
        }
    }

    /// As [`Self::prepare`], for one program. The other files of the corpus serve only as the sources that it may need.
    pub(crate) fn of_program(
        mut experiment: Experiment,
        program: &str,
        pgoc: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (sdk, files) = (Sdk::find()?, experiment.corpus.clone());
        experiment.corpus.retain(|file| file.program == program);
        let toolchains = Toolchains::open(&experiment, &sdk, pgoc, progress)?;
        Self::compile_among(&files, experiment, toolchains, &sdk, progress).map(|(plan, _)| plan)
    }

    pub(crate) fn compile(
        experiment: Experiment,
        toolchains: Toolchains,
        sdk: &Sdk,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::compile_with_loader(experiment, toolchains, sdk, progress).map(|(plan, _)| plan)
    }

    /// With the loader, more toolchains can be prepared for the same corpus.
    pub(crate) fn compile_with_loader(
        experiment: Experiment,
        toolchains: Toolchains,
        sdk: &Sdk,
        progress: &dyn Progress,
    ) -> Result<(Self, Loader)> {
        Self::compile_among(&experiment.corpus.clone(), experiment, toolchains, sdk, progress)
    }

    fn compile_among(
        files: &[CorpusFile],
        experiment: Experiment,
        mut toolchains: Toolchains,
        sdk: &Sdk,
        progress: &dyn Progress,
    ) -> Result<(Self, Loader)> {
        let of_cells = experiment.cells.iter().map(|cell| toolchains.capabilities(cell).conditions);
        let conditions = of_cells.fold(Conditions::default(), Conditions::union);
        let coreclr = CoreClr::new(sdk, conditions, Limits::of_run(&experiment.measurement));
        let loader = Loader::new(sdk, files, coreclr)?;
        let mut corpus = Corpus::compile(&experiment, &loader, progress)?;
        toolchains.prepare(&loader)?;
        unsupported::set_aside(&mut corpus, &experiment, &toolchains, &loader, progress)?;
        corpus.find_data_files(&loader, progress)?;
        let tables = likelihoods::check_tables(&experiment, &corpus, &toolchains, progress)?;
        let plan = Self::new(experiment, corpus, Arc::new(toolchains))?;
        Ok((if tables.is_empty() { plan } else { plan.for_purpose(tables)? }, loader))
    }

    pub(crate) fn new(experiment: Experiment, corpus: Corpus, toolchains: Arc<Toolchains>) -> Result<Self> {
        let hashes = corpus.programs.iter().map(|program| (&program.inputs, &program.data)).collect_vec();
        let (tools, inputs) = (toolchains.tools.clone(), (hashes, corpus.names().collect_vec()));
        let mut manifest = Manifest::new(&experiment, tools, toolchains.provenance(), describe_machine(), inputs)?;
        let benchmarks = corpus.programs.iter().flat_map(|program| &program.benchmarks);
        let categorized = benchmarks.filter(|benchmark| !benchmark.categories.is_empty());
        manifest.categories = categorized.map(|it| (it.name.clone(), it.categories.clone())).collect();
        Ok(Self { experiment, corpus, toolchains, manifest })
    }

    /// Keeps its results apart from those of a sweep, or of a workflow with another purpose.
    pub fn for_purpose(mut self, purpose: impl Serialize) -> Result<Self> {
        self.manifest.identity = short_hash([serde_json::to_vec(&(&self.manifest.identity, purpose))?]);
        Ok(self)
    }

    /// Lets a history go on as long as its programs, its SDK and its anchor's settings stay the same. The anchor's own
    /// builds are stored, and the installed pgoc moves on with the commits.
    pub(crate) fn for_history(mut self) -> Result<Self> {
        let (Self { experiment, corpus, .. }, tools) = (&self, &self.manifest.tools);
        let hashes = corpus.programs.iter().map(|program| (&program.inputs, &program.data)).collect_vec();
        let anchor = (&experiment.baseline().name, experiment.baseline().settings.hash()?);
        let inputs = (hashes, corpus.names().collect_vec(), &tools.dotnet_sdk, &tools.dotnet_runtime);
        self.manifest.identity =
            short_hash([serde_json::to_vec(&("history", anchor, &experiment.measurement, inputs))?]);
        Ok(self)
    }

    /// The same plan, for only the programs that have one of these benchmarks.
    pub(crate) fn narrowed(mut self, benchmarks: &[String]) -> Result<Self> {
        let Corpus { programs, rejected, .. } = &mut self.corpus;
        programs.retain(|program| program.benchmarks.iter().any(|it| benchmarks.contains(&it.name)));
        rejected.clear();
        Self::new(self.experiment, self.corpus, self.toolchains)
    }

    /// Gives its own folder the builds of its cells that other results have, so that it times those very binaries.
    pub(crate) fn adopt_builds(&self, from: &ResultsFolder, to: &ResultsFolder) -> Result<()> {
        let (journal, [theirs, ours]) = (Journal::open(to)?, [from, to].map(Observations::read));
        let (theirs, ours) = (theirs?, ours?);
        for (program, cell) in self.corpus.programs.iter().cartesian_product(&self.experiment.cells) {
            let row = theirs.build(&program.name, &cell.name).filter(|row| row.status == Status::Ok);
            if let Some(row) = row.filter(|_| ours.build(&program.name, &cell.name).is_none()) {
                to.store.add_copy(&from.store, &row.build, &row.binary)?;
                journal.builds.append(std::slice::from_ref(row))?;
            }
        }
        Ok(())
    }

    /// Narrows it to one machine's part.
    pub fn only(mut self, shard: Shard) -> Self {
        let rejected = self.corpus.rejected.iter().map(|(name, _)| name.as_str()).collect_vec();
        let work = work_of_shard(shard, &self.experiment, &self.benchmark_names(), &rejected);
        self.manifest.extent = Extent::Shard { shard, work };
        self
    }

    /// Leaves the work to shards, which are merged into its folder.
    pub fn in_shards(mut self, count: Option<u32>) -> Self {
        let shards = count.unwrap_or_else(|| default_shard_count(&self.experiment, &self.benchmark_names()));
        self.manifest.extent = Extent::Merged { shards };
        self
    }

    pub fn claim(&self, path: &Path) -> Result<Result<Claim, Occupied>> {
        Claim::take(path, &self.manifest)
    }

    /// The names of each program's benchmarks.
    fn benchmark_names(&self) -> Vec<Vec<&str>> {
        self.corpus.programs.iter().map(|it| it.benchmarks.iter().map(|it| it.name.as_str()).collect()).collect()
    }
}

pub(crate) fn member<'a>(program: &'a Program, benchmark: &'a Benchmark) -> Member<'a> {
    Member { benchmark: &benchmark.name, program: &program.name, categories: &benchmark.categories }
}
