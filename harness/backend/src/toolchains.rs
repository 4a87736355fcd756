//! Opens the toolchains that an experiment's cells name. This is the one place that chooses a back end.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::Backend as Kind;
use pgoc_sdk::Sdk;
use pgolab_corpus::{Loader, Workload};
use pgolab_host::{Cache, Limits};
use pgolab_model::{Attempt, BuildRow, BuildStore, Cell, Experiment, Progress, Provenance, Toolchain, Tools};

use crate::backend::{Backend, Capabilities};
use crate::baseline::Baseline;
use crate::mono::Mono;
use crate::native::Native;
use crate::nativeaot::NativeAot;
use crate::pgoc::Pgoc;
use crate::revision;
use crate::ryujit::RyuJit;
use crate::stored::Stored;

#[derive(Default)]
pub struct Toolchains {
    pub by_name: IndexMap<String, Box<dyn Backend>>,
    pub tools: Tools,
    /// The pgoc of every toolchain that names none of its own.
    pub pgoc: PathBuf,
}

impl Toolchains {
    /// Refuses what a toolchain would not honour. `pgoc` takes the place of the installed compiler.
    pub fn open(experiment: &Experiment, sdk: &Sdk, pgoc: Option<&Path>, progress: &dyn Progress) -> Result<Self> {
        experiment.cells.iter().try_for_each(Cell::ensure_one_source)?;
        let installed = Pgoc::find(pgoc, sdk)?;
        let mut tools = Tools {
            pgolab: env!("CARGO_PKG_VERSION").into(),
            pgoc: installed.version.clone(),
            pgoc_hash: installed.hash.clone(),
            dotnet_sdk: sdk.sdk_version(),
            dotnet_runtime: sdk.runtime_version(),
            jit_hash: None,
        };
        let mut by_name = IndexMap::new();
        for name in experiment.cells.iter().map(|cell| &cell.toolchain).unique() {
            let toolchain = &experiment.toolchains[name];
            let (pgoc, measurement) = (own_pgoc(toolchain, sdk, progress)?, &experiment.measurement);
            let pgoc = pgoc.unwrap_or_else(|| installed.clone());
            let backend: Box<dyn Backend> = match (&toolchain.baseline, toolchain.backend) {
                (Some(root), _) => Box::new(Stored::new(Baseline::open(root)?, sdk, Limits::of_run(measurement))?),
                (None, Kind::Native) => Box::new(Native::new(pgoc, sdk, measurement)?),
                (None, Kind::NativeAot) => {
                    Box::new(NativeAot::new(pgoc, sdk, toolchain.ilc.as_deref(), measurement, progress)?)
                }
                (None, Kind::Mono) => Box::new(Mono::find(sdk, experiment)?),
                (None, Kind::RyuJit) => {
                    let jit = RyuJit::new(pgoc, sdk, toolchain.runtime.as_deref(), measurement)?;
                    let cells = experiment.cells.iter().filter(|cell| &cell.toolchain == name);
                    jit.ensure_known(cells.map(|cell| &cell.settings))?;
                    tools.jit_hash.get_or_insert_with(|| jit.provenance().hash.clone());
                    Box::new(jit)
                }
            };
            by_name.insert(name.clone(), backend);
        }
        Ok(Self { by_name, tools, pgoc: installed.path })
    }

    pub fn prepare(&mut self, loader: &Loader) -> Result<()> {
        self.by_name.values_mut().try_for_each(|backend| backend.prepare(loader))
    }

    pub fn of(&self, cell: &Cell) -> &dyn Backend {
        &*self.by_name[&cell.toolchain]
    }

    pub fn capabilities(&self, cell: &Cell) -> Capabilities {
        self.of(cell).capabilities(&cell.settings)
    }

    pub fn provenance(&self) -> IndexMap<String, Provenance> {
        self.by_name.iter().map(|(name, backend)| (name.clone(), backend.provenance().clone())).collect()
    }

    /// Builds a program in each of the cells, with one call of each toolchain.
    pub fn build(
        &self,
        workload: &Workload<'_>,
        cells: &[&Cell],
        store: &BuildStore,
        progress: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>> {
        let mut outcomes = Vec::new();
        for (name, backend) in &self.by_name {
            let positions = cells.iter().positions(|cell| &cell.toolchain == name).collect_vec();
            let settings = positions.iter().map(|&position| &cells[position].settings).collect_vec();
            if !settings.is_empty() {
                outcomes.extend(positions.into_iter().zip(backend.build(workload, &settings, store, progress)?));
            }
        }
        Ok(outcomes.into_iter().sorted_by_key(|&(position, _)| position).map(|(_, outcome)| outcome).collect())
    }
}

fn own_pgoc(toolchain: &Toolchain, sdk: &Sdk, progress: &dyn Progress) -> Result<Option<Pgoc>> {
    let Some((wanted, repository)) = &toolchain.revision else {
        return toolchain.pgoc.as_deref().map(|path| Pgoc::find(Some(path), sdk)).transpose();
    };
    let (path, commit) = revision::build(repository, wanted, &Cache::find()?, progress)?;
    Ok(Some(Pgoc { commit: Some(commit), ..Pgoc::find(Some(&path), sdk)? }))
}
