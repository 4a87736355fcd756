//! `manifest.json`: what was run, with what, and where.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::experiment::{Cell, Experiment, Toolchain};
use crate::shard::{Extent, Share};
use crate::{ResultsFolder, files, short_hash};

const FILE: &str = "manifest.json";

/// Rises when a file, column or key is removed or changes its meaning. Additions leave it alone.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    /// A hash of all that shapes the results, and of no path or host. Only a sweep with the same one may add to them.
    pub identity: String,
    pub started: String,
    pub tools: Tools,
    /// Each toolchain that a cell has, by its name.
    #[serde(default)]
    pub toolchains: IndexMap<String, Provenance>,
    pub host: Host,
    pub extent: Extent,
    /// Where each shard ran, if shards were merged. `host` is then the first one's.
    pub origins: Vec<Origin>,
    /// BenchmarkDotNet's categories, by the name of each benchmark that has any.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub categories: IndexMap<String, Vec<String>>,
    /// Its paths are relative to its own folder, which is not recorded.
    pub experiment: Experiment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub started: String,
    pub host: Host,
}

/// The versions of what is installed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tools {
    pub pgolab: String,
    pub pgoc: String,
    /// Tells apart two compilers of one version.
    pub pgoc_hash: String,
    pub dotnet_sdk: String,
    pub dotnet_runtime: String,
    /// The hash of the first toolchain that is a JIT.
    pub jit_hash: Option<String>,
}

/// What a toolchain was when it was used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// Its name and version, such as `pgoc 0.1.0`.
    pub version: String,
    /// The commit that it was built from, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// A hash of the files that generate its code.
    pub hash: String,
    /// The hash of the pgoc that makes its profiles, if that is another program.
    pub profiler_hash: Option<String>,
}

impl Provenance {
    /// Its name, its version and its commit, in words.
    pub fn release(&self) -> String {
        let Self { version, commit, .. } = self;
        commit.as_ref().map_or(version.clone(), |commit| format!("{version} at commit {commit:.12}"))
    }

    /// What shapes its results. A later commit may give the very same files.
    pub fn identity(&self) -> (&str, &str, Option<&str>) {
        (&self.version, &self.hash, self.profiler_hash.as_deref())
    }
}

impl std::fmt::Display for Provenance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.release(), self.hash)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub kernel: String,
    pub cpu: Option<String>,
    pub cores: usize,
}

impl Manifest {
    /// `inputs` is whatever else shapes the results, such as the hashes of the programs.
    pub fn new(
        experiment: &Experiment,
        tools: Tools,
        toolchains: IndexMap<String, Provenance>,
        host: Host,
        inputs: impl Serialize,
    ) -> Result<Self> {
        let cells = experiment.cells.iter().map(|cell| Ok((&cell.name, &cell.toolchain, cell.settings.hash()?)));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let settings = (&experiment.measurement, &experiment.groups, cells);
        let identity = short_hash([serde_json::to_vec(&(&tools, identities(&toolchains), settings, inputs))?]);
        Ok(Self {
            format_version: FORMAT_VERSION,
            identity,
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            tools,
            toolchains,
            host,
            extent: Extent::Whole,
            origins: Vec::new(),
            categories: IndexMap::new(),
            experiment: experiment.with_relative_paths(),
        })
    }

    /// Adds the cells that only another manifest has, with their toolchains.
    pub fn add_cells_of(&mut self, other: &Self) {
        for cell @ Cell { toolchain: name, .. } in &other.experiment.cells {
            if self.experiment.cells.iter().any(|own| own.name == cell.name) {
                continue;
            }
            self.toolchains.insert(name.clone(), other.toolchains[name].clone());
            self.experiment.toolchains.insert(name.clone(), other.experiment.toolchains[name].clone());
            self.experiment.cells.push(cell.clone());
        }
    }

    pub fn share(&self) -> Share<'_> {
        Share::new(&self.extent, &self.experiment)
    }

    /// How two sweeps differ, if they do, in words that follow "they are of".
    pub fn difference(&self, other: &Self) -> Option<String> {
        let tools = |Self { tools, .. }: &Self| {
            [
                ("compilers", format!("pgoc {} ({})", tools.pgoc, tools.pgoc_hash)),
                ("versions of pgolab", tools.pgolab.clone()),
                ("SDKs", format!("{} with runtime {}", tools.dotnet_sdk, tools.dotnet_runtime)),
            ]
        };
        if self.identity == other.identity {
            return None;
        }
        if let Some(((what, one), (_, other))) = tools(self).into_iter().zip(tools(other)).find(|(a, b)| a != b) {
            return Some(format!("different {what}: {one}, and {other}"));
        }
        let (one, another) = (&self.experiment, &other.experiment);
        let programs = |it: &Experiment| it.corpus.iter().map(|file| file.program.clone()).collect::<Vec<_>>();
        let parts = [
            (identities(&self.toolchains) != identities(&other.toolchains), "toolchains"),
            (programs(one) != programs(another), "corpora"),
            (one.filter != another.filter, "filters"),
            (one.measurement != another.measurement, "[measurement] tables"),
            (one.groups != another.groups, "groups"),
            (one.cells != another.cells, "cells"),
        ];
        let part = parts.into_iter().find_map(|(differs, part)| differs.then_some(part));
        let part = part.unwrap_or("compiled programs, data files or replay files");
        Some(format!("different experiments: their {part} differ"))
    }

    pub(crate) fn exists(folder: &ResultsFolder) -> bool {
        folder.file(FILE).is_file()
    }

    pub fn write(&self, folder: &ResultsFolder) -> Result<()> {
        files::write_json(&folder.file(FILE), self)
    }

    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let path = folder.file(FILE);
        let damaged = || format!("cannot read {}", path.display());
        let text = files::read_text(&path)?;
        // Another format may not even have this one's keys.
        let found = &serde_json::from_str::<serde_json::Value>(&text).with_context(damaged)?["format_version"];
        ensure!(*found == FORMAT_VERSION, "these results have format {found}, and this pgolab reads {FORMAT_VERSION}");
        let mut manifest: Self = serde_json::from_str(&text).with_context(damaged)?;
        if manifest.toolchains.is_empty() {
            manifest.add_toolchain().with_context(damaged)?;
        }
        let is_known =
            |name| manifest.toolchains.contains_key(name) && manifest.experiment.toolchains.contains_key(name);
        ensure!(manifest.experiment.cells.iter().all(|cell| is_known(&cell.toolchain)), damaged());
        Ok(manifest)
    }

    /// Migrates a manifest of the first release, in which every cell has the experiment's back end.
    fn add_toolchain(&mut self) -> Result<()> {
        let Tools { pgoc, pgoc_hash, dotnet_runtime, jit_hash, .. } = self.tools.clone();
        let provenance = match jit_hash {
            Some(hash) => Provenance {
                version: format!("RyuJIT on .NET {dotnet_runtime}"),
                commit: None,
                hash,
                profiler_hash: Some(pgoc_hash),
            },
            None => Provenance { version: format!("pgoc {pgoc}"), hash: pgoc_hash, ..Provenance::default() },
        };
        let Experiment { default_toolchain: name, toolchains, cells, .. } = &mut self.experiment;
        self.toolchains.insert(name.clone(), provenance);
        toolchains.insert(name.clone(), Toolchain { backend: name.parse()?, ..Toolchain::default() });
        cells.iter_mut().for_each(|cell| cell.toolchain = name.clone());
        Ok(())
    }
}

fn identities(toolchains: &IndexMap<String, Provenance>) -> Vec<impl PartialEq + Serialize> {
    toolchains.iter().map(|(name, provenance)| (name, provenance.identity())).collect()
}
