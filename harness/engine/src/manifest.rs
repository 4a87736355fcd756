//! `manifest.json`: what was run, with what, and where.

use std::sync::LazyLock;
use std::time::SystemTime;
use std::{env, fmt, fs, thread};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::experiment::Experiment;
use crate::folder::write_whole;
use crate::programs::Programs;
use crate::shard::{Shard, Work};
use crate::{ResultsFolder, Sweep, short_hash};

const FILE: &str = "manifest.json";

/// Rises when a file, column or key is removed or changes its meaning. Additions leave it alone.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    /// A hash of all that shapes the results, and of no path or host. Only a sweep with the same one may add to them.
    /// Results from before sweeps could be resumed have none.
    #[serde(default)]
    pub identity: Option<String>,
    pub started: String,
    pub tools: Tools,
    pub host: Host,
    #[serde(default)]
    pub extent: Extent,
    /// Of each shard that was merged. `host` is then the first one's.
    #[serde(default)]
    pub origins: Vec<Origin>,
    /// Its paths are relative to its own folder, which is not recorded.
    pub experiment: Experiment,
}

/// How much of the sweep a folder holds, and how that was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Extent {
    #[default]
    Whole,
    Shard {
        shard: Shard,
        work: Work,
    },
    Merged {
        shards: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub started: String,
    pub host: Host,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tools {
    pub pgolab: String,
    pub pgoc: String,
    /// Tells apart two compilers of one version.
    pub pgoc_hash: String,
    pub dotnet_sdk: String,
    pub dotnet_runtime: String,
    /// Of the JIT's library, on the `ryujit` back end.
    #[serde(default)]
    pub jit_hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub kernel: String,
    pub cpu: Option<String>,
    pub cores: usize,
}

impl Manifest {
    pub(crate) fn new(sweep: &Sweep<'_>, programs: &Programs<'_>, jit_hash: Option<String>) -> Result<Self> {
        let Sweep { experiment, sdk, compiler } = *sweep;
        let tools = Tools {
            pgolab: env!("CARGO_PKG_VERSION").into(),
            pgoc: compiler.version.clone(),
            pgoc_hash: compiler.hash.clone(),
            dotnet_sdk: sdk.sdk_version(),
            dotnet_runtime: sdk.runtime_version(),
            jit_hash,
        };
        let cells = experiment.cells.iter().map(|cell| Ok((&cell.name, cell.hash()?))).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = programs.compiled.iter().map(|program| (&program.inputs, &program.data)).collect();
        let names: Vec<_> = programs.names().collect();
        let shape = serde_json::to_vec(&(&tools, &experiment.backend, &experiment.measurement, cells, inputs, names))?;
        Ok(Self {
            format_version: FORMAT_VERSION,
            identity: Some(short_hash([shape])),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            tools,
            host: Host::current(),
            extent: Extent::Whole,
            origins: Vec::new(),
            experiment: experiment.with_relative_paths(),
        })
    }

    /// How two sweeps differ, if they do, in words that follow "they are of".
    pub(crate) fn difference(&self, other: &Self) -> Option<String> {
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
            (one.backend != another.backend, "back ends"),
            (self.tools.jit_hash != other.tools.jit_hash, "JITs"),
            (programs(one) != programs(another), "corpora"),
            (one.filter != another.filter, "filters"),
            (one.measurement != another.measurement, "[measurement] tables"),
            (one.cells != another.cells, "cells"),
        ];
        let part = parts.into_iter().find_map(|(differs, part)| differs.then_some(part));
        Some(format!(
            "different experiments: their {} differ",
            part.unwrap_or("compiled programs, data files or replay files")
        ))
    }

    pub(crate) fn exists(folder: &ResultsFolder) -> bool {
        folder.file(FILE).is_file()
    }

    pub(crate) fn write(&self, folder: &ResultsFolder) -> Result<()> {
        write_whole(&folder.file(FILE), (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }

    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let path = folder.file(FILE);
        let damaged = || format!("cannot read {}", path.display());
        // Another format may not even have this one's keys.
        let json: serde_json::Value = serde_json::from_str(&crate::read_text(&path)?).with_context(damaged)?;
        let found = &json["format_version"];
        ensure!(*found == FORMAT_VERSION, "these results have format {found}, and this pgolab reads {FORMAT_VERSION}");
        serde_json::from_str(&crate::read_text(&path)?).with_context(damaged)
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => write!(f, "run in one piece"),
            Self::Shard { shard, .. } => write!(f, "but only {shard}"),
            Self::Merged { shards } => write!(f, "split {shards} ways"),
        }
    }
}

impl Host {
    /// Within a Slurm job it is the node's name, which is the one that Slurm's commands take.
    pub(crate) fn current_name() -> &'static str {
        static NAME: LazyLock<String> = LazyLock::new(|| {
            env::var("SLURMD_NODENAME").unwrap_or_else(|_| rustix::system::uname().nodename().to_string_lossy().into())
        });
        &NAME
    }

    fn current() -> Self {
        let system = rustix::system::uname();
        let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        Self {
            name: Self::current_name().into(),
            kernel: system.release().to_string_lossy().into(),
            cpu: model.map(|(_, name)| name.trim().into()),
            cores: thread::available_parallelism().map_or(1, usize::from),
        }
    }
}
