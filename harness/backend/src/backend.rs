//! What every back end can do.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use pgoc_contract::decision::{CallCount, DecisionRecord};
use pgoc_contract::record::TableCheck;
use pgolab_corpus::{Benchmark, Conditions, Loader, Program, Reference, Workload};
use pgolab_model::{Attempt, BuildRow, BuildStore, Counts, Progress, Provenance, Settings};

use crate::executable::Executable;

/// One toolchain, ready to build.
pub trait Backend: Send + Sync {
    fn provenance(&self) -> &Provenance;

    fn capabilities(&self, settings: &Settings) -> Capabilities;

    /// Called once, when C# can be compiled and before any build. It refuses a toolchain that does not work.
    fn prepare(&mut self, _loader: &Loader) -> Result<()> {
        Ok(())
    }

    /// Matches the table of `profile=external` against a program. Gives nothing if this toolchain reads none.
    fn check_likelihoods(&self, _program: &Program, _settings: &Settings) -> Result<Option<TableCheck>> {
        Ok(None)
    }

    /// Builds a program with each of the settings, into the store. The rows lack their program and cell.
    fn build(
        &self,
        workload: &Workload<'_>,
        settings: &[&Settings],
        store: &BuildStore,
        progress: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>>;

    /// Makes a stored build ready to run. Gives nothing for one of which only the size is known.
    fn load(
        &self,
        program: &Program,
        settings: &Settings,
        build: &BuildRow,
        store: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>>;

    /// Counts what happens at each call. Gives, for each job, the counts of each of its benchmarks. It requires
    /// [`Capabilities::counts_calls`].
    fn count_calls(
        &self,
        _workload: &Workload<'_>,
        _jobs: &[CountJob<'_>],
        _progress: &dyn Progress,
    ) -> Result<Vec<Attempt<Vec<Counts>>>> {
        Ok(Vec::new())
    }

    /// The decisions of a build, which `skip_decisions` can switch off.
    fn list_decisions(&self, _workload: &Workload<'_>, _settings: &Settings) -> Result<Vec<DecisionRecord>> {
        bail!("this back end does not list its decisions")
    }

    /// For each list of arguments, the calls that a run with them makes.
    fn cover(
        &self,
        _workload: &Workload<'_>,
        _settings: &Settings,
        _runs: &[Vec<String>],
    ) -> Result<Vec<Vec<CallCount>>> {
        bail!("this back end does not count its calls")
    }

    /// Copies into a stored baseline whatever a binary needs in order to run, besides itself.
    fn export(&self, _program: &Program, _binary: &str, _baseline: &Path) -> Result<()> {
        Ok(())
    }

    /// The benchmark as it was, if this toolchain's builds are of an earlier version of the source.
    fn earlier_version(&self, _benchmark: &Benchmark) -> Option<Attempt<Reference>> {
        None
    }
}

/// What a toolchain needs and can do, with some settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    pub conditions: Conditions,
    /// Whether there are programs that CoreCLR runs and it does not support.
    pub lacks_features: bool,
    /// Whether the builds of one program cost far less together than apart.
    pub shares_work: bool,
    pub counts_calls: bool,
    /// Whether its builds can be stored as a baseline, and their instructions counted.
    pub is_reproducible: bool,
}

/// Some benchmarks, in the binary that these settings give.
pub struct CountJob<'a> {
    pub settings: &'a Settings,
    pub benchmarks: Vec<&'a Benchmark>,
}
