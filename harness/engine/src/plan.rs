//! All that is known of a sweep before anything is built.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_backend::Toolchains;
use pgolab_corpus::{Conditions, CoreClr, Corpus, Loader};
use pgolab_host::{Limits, describe_machine};
use pgolab_model::{
    Claim, CorpusFile, Experiment, Extent, Manifest, Occupied, Progress, Shard, default_shard_count, short_hash,
    work_of_shard,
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
        Self::compile(experiment, toolchains, &sdk, progress)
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
        Self::compile_among(&files, experiment, toolchains, &sdk, progress)
    }

    pub(crate) fn compile(
        experiment: Experiment,
        toolchains: Toolchains,
        sdk: &Sdk,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::compile_among(&experiment.corpus.clone(), experiment, toolchains, sdk, progress)
    }

    fn compile_among(
        files: &[CorpusFile],
        experiment: Experiment,
        mut toolchains: Toolchains,
        sdk: &Sdk,
        progress: &dyn Progress,
    ) -> Result<Self> {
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
        if tables.is_empty() { Ok(plan) } else { plan.for_purpose(tables) }
    }

    pub(crate) fn new(experiment: Experiment, corpus: Corpus, toolchains: Arc<Toolchains>) -> Result<Self> {
        let hashes = corpus.programs.iter().map(|program| (&program.inputs, &program.data)).collect_vec();
        let (tools, inputs) = (toolchains.tools.clone(), (hashes, corpus.names().collect_vec()));
        let manifest = Manifest::new(&experiment, tools, toolchains.provenance(), describe_machine(), inputs)?;
        Ok(Self { experiment, corpus, toolchains, manifest })
    }

    /// Keeps its results apart from those of a sweep, or of a workflow with another purpose.
    pub fn for_purpose(mut self, purpose: impl Serialize) -> Result<Self> {
        self.manifest.identity = short_hash([serde_json::to_vec(&(&self.manifest.identity, purpose))?]);
        Ok(self)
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
