//! The files of csharp/, which pgolab carries within it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Files, each as its name and its text.
pub(crate) type Sources = &'static [(&'static str, &'static str)];

macro_rules! sources {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/csharp/", $folder, "/", $name)))),+]
    };
}

pub(crate) const COMPILER_SERVER: Sources = sources!("host": "Host.cs");
pub(crate) const JIT_TOOLS: Sources = sources!("jit": "Counting.cs", "Probe.cs", "StartupHook.cs");
pub(crate) const SOURCES_TOOL: Sources =
    sources!("sources": "Configuration.cs", "Generators.cs", "Grouping.cs", "Marks.cs", "Program.cs", "Trimmer.cs");
pub(crate) const DISCOVERY_TOOL: Sources = sources!("discovery":
    "Attributes.cs", "Case.cs", "DriverWriter.cs", "Finder.cs", "Invocation.cs", "Program.cs", "ResultWriter.cs",
    "Steps.cs", "Syntax.cs", "Value.cs");

/// The sources that every driver has.
pub(crate) const DRIVER: Sources = sources!("driver": "Case.cs", "Channel.cs", "Driver.cs", "Result.cs");
/// The sources that a driver also has if some cell compiles as it runs.
pub(crate) const DRIVER_FOR_JIT: Sources = sources!("driver": "Tiers.cs");
/// The name of the part of a driver that the discovery tool writes.
pub(crate) const CASES_FILE: &str = "Cases.cs";

/// What takes BenchmarkDotNet's place where that package is not at hand.
pub(crate) const STAND_IN: Sources = sources!("stand-in": "BenchmarkDotNet.cs", "Consumer.cs", "Additions.cs");
/// The part of the stand-in that can be in another assembly than the benchmarks.
pub(crate) const STAND_IN_LIBRARY: Sources = STAND_IN.split_at(2).0;

/// What MSBuild imports into every project.
pub(crate) const PROJECT_TARGETS: Sources = sources!("msbuild": "Relative.targets");
/// What it also imports into a project of benchmarks. The first imports or compiles the others.
pub(crate) const BENCHMARK_TARGETS: Sources =
    sources!("stand-in": "Benchmarks.targets", "StandIn.targets", "Additions.cs");

/// Writes the files into a folder, and gives their paths.
pub(crate) fn unpack(sources: &[(&str, &str)], folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for (name, text) in sources {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        paths.push(path);
    }
    Ok(paths)
}
