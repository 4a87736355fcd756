//! pgoc as a [`Backend`].

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::Mode;
use pgoc_contract::decision::{CallCount, DecisionRecord};
use pgoc_contract::record::TableCheck;
use pgoc_sdk::Sdk;
use pgolab_corpus::{Conditions, Program, Workload};
use pgolab_host::{Cache, Key, Limits};
use pgolab_model::{
    Attempt, BuildRow, BuildStore, Counts, Failure, Measurement, Progress, Provenance, Settings, files,
};

use super::importer::Importer;
use super::jobs::{Job, Jobs, Outputs};
use super::{counts, decisions};
use crate::backend::{Backend, Capabilities, CountJob};
use crate::executable::Executable;
use crate::launcher::Launcher;
use crate::pgoc::Pgoc;
use crate::{build_cache, tiers};

pub(crate) struct Native {
    pgoc: Pgoc,
    provenance: Provenance,
    cache: Cache,
    /// All that shapes every build: the compiler, and the SDK whose class library is in the binary.
    key: Key,
    build_limits: Limits,
    run_limits: Limits,
}

impl Native {
    pub fn new(pgoc: Pgoc, sdk: &Sdk, measurement: &Measurement) -> Result<Self> {
        let key = Key::new("pgoc 1").with(&pgoc.hash).with(sdk.root().as_os_str().as_encoded_bytes());
        Ok(Self {
            provenance: Provenance {
                version: format!("pgoc {}", pgoc.version),
                commit: pgoc.commit.clone(),
                hash: pgoc.hash.clone(),
                profiler_hash: None,
            },
            pgoc,
            cache: Cache::find()?,
            key: key.with(sdk.sdk_version()).with(sdk.runtime_version()),
            build_limits: Limits::of_build(measurement),
            run_limits: Limits::of_run(measurement),
        })
    }

    fn key(&self, program: &Program, settings: &Settings) -> Result<Option<Key>> {
        settings.is_cacheable().then(|| Ok(self.key.clone().with(&program.inputs).with(settings.hash()?))).transpose()
    }

    /// The outcome, if getting it takes no `pgoc build`.
    fn without_building(
        &self,
        workload: &Workload<'_>,
        settings: &Settings,
        store: &BuildStore,
    ) -> Result<Option<Attempt<BuildRow>>> {
        if settings.knobs().mode != Mode::Aot {
            let limits = self.limits_with_runs(workload.runs.len());
            return Failure::contain(tiers::build(&self.pgoc, workload, settings, limits, store)).map(Some);
        }
        let Some(key) = self.key(workload.program, settings)? else { return Ok(None) };
        Ok(build_cache::take(&self.cache, &key, store)?.map(Ok))
    }

    fn limits_with_runs(&self, runs: usize) -> Limits {
        Limits { timeout: self.build_limits.timeout + self.run_limits.times(runs).timeout, ..self.build_limits }
    }
}

impl Backend for Native {
    fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    fn capabilities(&self, settings: &Settings) -> Capabilities {
        let is_compiled_ahead = settings.knobs().mode == Mode::Aot;
        Capabilities {
            conditions: Conditions {
                is_invariant: true,
                has_one_processor: true,
                compiles_as_it_runs: !is_compiled_ahead,
                awaits_tiers: false,
            },
            lacks_features: true,
            shares_work: is_compiled_ahead,
            counts_calls: is_compiled_ahead,
            is_reproducible: is_compiled_ahead,
        }
    }

    fn check_likelihoods(&self, program: &Program, settings: &Settings) -> Result<Option<TableCheck>> {
        self.pgoc.check_likelihoods(program, settings, &[], self.build_limits).map(Some)
    }

    fn build(
        &self,
        workload: &Workload<'_>,
        settings: &[&Settings],
        store: &BuildStore,
        progress: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>> {
        let mut outcomes: Vec<_> =
            settings.iter().map(|it| self.without_building(workload, it, store)).try_collect()?;
        let missing = outcomes.iter().positions(Option::is_none).collect_vec();
        let jobs = missing.iter().map(|&position| Job { settings: settings[position], runs: None }).collect_vec();

        let runner = Jobs { pgoc: &self.pgoc, workload, limits: self.build_limits, scratch: files::scratch()? };
        let mut importer = Importer::default();
        for (position, outputs) in missing.into_iter().zip(runner.run(&jobs, progress)?) {
            let outcome = Failure::contain(outputs.map_err(Into::into).and_then(|it| importer.import(&it, store)))?;
            if let (Ok(row), Some(key)) = (&outcome, self.key(workload.program, settings[position])?) {
                build_cache::put(&self.cache, &key, row, store)?;
            }
            outcomes[position] = Some(outcome);
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    fn load(
        &self,
        program: &Program,
        settings: &Settings,
        build: &BuildRow,
        store: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>> {
        Ok(Some(Arc::new(match settings.knobs().mode {
            Mode::Aot => Launcher::of_binary(&store.binary(&build.binary), &program.assembly, self.run_limits),
            _ => tiers::launcher(&self.pgoc, program, settings, self.run_limits),
        })))
    }

    fn list_decisions(&self, workload: &Workload<'_>, settings: &Settings) -> Result<Vec<DecisionRecord>> {
        let runner = Jobs { pgoc: &self.pgoc, workload, limits: self.build_limits, scratch: files::scratch()? };
        decisions::list(&runner, settings)
    }

    fn cover(&self, workload: &Workload<'_>, settings: &Settings, runs: &[Vec<String>]) -> Result<Vec<Vec<CallCount>>> {
        let limits = self.limits_with_runs(runs.len());
        decisions::cover(&Jobs { pgoc: &self.pgoc, workload, limits, scratch: files::scratch()? }, settings, runs)
    }

    fn count_calls(
        &self,
        workload: &Workload<'_>,
        wanted: &[CountJob<'_>],
        progress: &dyn Progress,
    ) -> Result<Vec<Attempt<Vec<Counts>>>> {
        let jobs = wanted
            .iter()
            .map(|it| Job { settings: it.settings, runs: Some(counts::runs(&it.benchmarks)) })
            .collect_vec();
        let most_runs = jobs.iter().flat_map(|job| &job.runs).map(Vec::len).max().unwrap_or(0);
        let runner =
            Jobs { pgoc: &self.pgoc, workload, limits: self.limits_with_runs(most_runs), scratch: files::scratch()? };
        let read =
            |(job, outputs): (&CountJob<'_>, Attempt<Outputs>)| counts::own_work(&job.benchmarks, &outputs?.folder);
        Ok(wanted.iter().zip(runner.run(&jobs, progress)?).map(read).collect())
    }
}
