//! `manifest.json`: what was run, with what, and where.

use std::time::SystemTime;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use pgoc_sdk::Sdk;
use serde::{Deserialize, Serialize};

use crate::experiment::Experiment;
use crate::{Compiler, ResultsFolder};

const FILE: &str = "manifest.json";

/// Rises when a file, column or key is removed or changes its meaning. Additions leave it alone.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub started: String,
    pub tools: Tools,
    pub host: Host,
    pub experiment: Experiment,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub kernel: String,
    pub cpu: Option<String>,
    pub cores: usize,
}

impl Manifest {
    pub(crate) fn new(experiment: &Experiment, compiler: &Compiler, sdk: &Sdk, jit_hash: Option<String>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            tools: Tools {
                pgolab: env!("CARGO_PKG_VERSION").into(),
                pgoc: compiler.version.clone(),
                pgoc_hash: compiler.hash.clone(),
                dotnet_sdk: sdk.sdk_version(),
                dotnet_runtime: sdk.runtime_version(),
                jit_hash,
            },
            host: Host::current(),
            experiment: experiment.clone(),
        }
    }

    pub(crate) fn write(&self, folder: &ResultsFolder) -> Result<()> {
        let path = folder.file(FILE);
        fs::write(&path, serde_json::to_string_pretty(self)? + "\n")
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let manifest: Self = serde_json::from_str(&crate::read_text(&folder.file(FILE))?)?;
        let found = manifest.format_version;
        ensure!(found == FORMAT_VERSION, "these results have format {found}, and this pgolab reads {FORMAT_VERSION}");
        Ok(manifest)
    }
}

impl Host {
    fn current() -> Self {
        let system = rustix::system::uname();
        let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        Self {
            name: system.nodename().to_string_lossy().into(),
            kernel: system.release().to_string_lossy().into(),
            cpu: model.map(|(_, name)| name.trim().into()),
            cores: thread::available_parallelism().map_or(1, usize::from),
        }
    }
}
