//! Builds with MSBuild: projects, and `.cs` files with `#:` lines.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgoc_sdk::{Additions, Compilation, Directive, Pdb, Project, Target};
use pgolab_model::{CorpusFile, Failure};

use crate::csharp::{CSharpCompiler, blame_source};
use crate::embedded::{BENCHMARK_TARGETS, PROJECT_TARGETS, SOURCES_TOOL, STAND_IN_LIBRARY, unpack};
use crate::groups::{BENCHMARK_SIGNS, Group, PACKAGE, Role, mentions_benchmarks, sources_tool};
use crate::path_map;
use crate::project_cache::{self, Built};

/// StandIn.targets knows this name.
const STAND_IN_FILE: &str = "Pgolab.StandIn.dll";

/// Builds it through the cache. With `may_be_library`, one that shows signs of benchmarks becomes a library for a driver.
pub(crate) fn build(csharp: &CSharpCompiler, file: &CorpusFile, group: &Group, may_be_library: bool) -> Result<Built> {
    // These files choose MSBuild's properties, so their text is part of the key.
    let key = csharp
        .key("project")
        .with(include_str!("projects.rs"))
        .with(include_str!("path_map.rs"))
        .with_all(pgoc_sdk::PROJECT_BUILD_CODE);
    let embedded = [PROJECT_TARGETS, BENCHMARK_TARGETS, STAND_IN_LIBRARY, SOURCES_TOOL].concat();
    let key = key.with_all(embedded.iter().flat_map(|(name, text)| [name, text])).with_all(BENCHMARK_SIGNS);
    let key = key.with(format!("{:?}", (&file.path, &group.needs, group.role == Role::Benchmarks, may_be_library)));
    let key = group.needs.iter().try_fold(key, |key, path| key.with_file(path))?;

    project_cache::get_or_build(csharp, &file.path, key, |runner, output| {
        let project = csharp.sdk.project_through(&file.path, runner).map_err(blame_source)?;
        let is_included = |path: &Path| project.sources().any(|it| it.canonicalize().ok() == path.canonicalize().ok());
        let others = group.needs.iter().filter(|path| !is_included(path)).cloned().collect_vec();
        refuse_other_directives(file, &others)?;

        let has_benchmarks = group.role == Role::Benchmarks || shows_benchmarks(&project);
        let is_library = may_be_library && has_benchmarks && (file.is_csharp_project() || file.is_source());
        let assembly = match is_library {
            true => build_library(csharp, file, &project, &others, output)?,
            false => build_as_written(csharp, file, &project, output)?,
        };
        Ok(Built { assembly, is_library })
    })
}

pub(crate) fn shows_benchmarks(project: &Project<'_>) -> bool {
    project.packages().any(is_benchmarkdotnet) || project.sources().any(mentions_benchmarks)
}

/// `others` are more sources.
fn build_library(
    csharp: &CSharpCompiler,
    file: &CorpusFile,
    project: &Project<'_>,
    others: &[PathBuf],
    output: &Path,
) -> Result<PathBuf> {
    let imports = unpack(&[BENCHMARK_TARGETS, PROJECT_TARGETS].concat(), &csharp.new_folder()?)?;
    let (tool, stand_in, others) =
        (sources_tool(csharp)?, stand_in(csharp)?, others.iter().map(|it| escaped(it)).join(";"));
    let own: [(_, &OsStr); _] =
        [("PgolabTool", tool.as_ref()), ("PgolabStandIn", stand_in.as_ref()), ("PgolabSources", others.as_ref())];
    let map = path_map::for_msbuild(file.folder(), csharp.scratch_folder(), &imports);
    let properties = &[&own[..], &places(file, &map)].concat();
    let additions = Additions { import: Some(&imports[0]), properties, optional_packages: Some(PACKAGE) };
    project.build_nearest_target(output, additions).map_err(blame_source)
}

fn build_as_written(
    csharp: &CSharpCompiler,
    file: &CorpusFile,
    project: &Project<'_>,
    output: &Path,
) -> Result<PathBuf> {
    let imports = unpack(PROJECT_TARGETS, &csharp.new_folder()?)?;
    let map = path_map::for_msbuild(file.folder(), csharp.scratch_folder(), &imports);
    let additions = Additions { import: Some(&imports[0]), properties: &places(file, &map), optional_packages: None };
    project.build(output, additions).map_err(blame_source)
}

/// It is built for .NET Standard 2.0, which suits a project of any target and any version of C#.
fn stand_in(csharp: &CSharpCompiler) -> Result<PathBuf> {
    let output = csharp.new_folder()?.join(STAND_IN_FILE);
    let sources = unpack(STAND_IN_LIBRARY, &csharp.new_folder()?)?;
    for source in &sources {
        fs::write(source, format!("#define NETSTANDARD\n{}", fs::read_to_string(source)?))?;
    }
    let framework = pgoc_sdk::assemblies_in(&csharp.sdk.tools_folder().join("ref"))?;
    let compilation = Compilation { sources: &sources, references: &[], target: Target::Library, output: &output };
    csharp.compile_against(&framework, Pdb::None, compilation).context("cannot build the stand-in")?;
    Ok(output)
}

fn is_benchmarkdotnet(name: &str) -> bool {
    name.to_lowercase().starts_with(&PACKAGE.to_lowercase())
}

/// The `#:` lines of a file, but for those that ask for BenchmarkDotNet, which has a stand-in.
pub(crate) fn binding_directives(source: &Path) -> Result<Vec<Directive>> {
    let all = pgoc_sdk::directives(source).map_err(|error| Failure::invalid_source(error.to_string()))?;
    Ok(all.into_iter().filter(|directive| !directive.package().is_some_and(is_benchmarkdotnet)).collect())
}

/// Only a program's own `#:` lines take effect, so the files that it is compiled with may have no others.
pub(crate) fn refuse_other_directives(file: &CorpusFile, others: &[PathBuf]) -> Result<()> {
    for other in others {
        let own = binding_directives(&file.path)?;
        if let Some(stray) = binding_directives(other)?.iter().find(|it| own.iter().all(|own| own.text != it.text)) {
            let name = file.path.file_name().unwrap_or_default().display();
            bail!(Failure::invalid_source(format!(
                "{stray}\nThat file is compiled as part of {name}, so {name} must have the line too."
            )));
        }
    }
    Ok(())
}

/// For Relative.targets.
fn places<'a>(file: &'a CorpusFile, path_map: &'a str) -> [(&'static str, &'a OsStr); 3] {
    [
        ("PgolabHome", file.folder().as_os_str()),
        ("PgolabFile", file.path.file_name().unwrap_or_default()),
        ("PgolabPathMap", path_map.as_ref()),
    ]
}

/// As one item of an MSBuild list.
fn escaped(path: &Path) -> String {
    let escape = |it: char| if "%$@;'?*".contains(it) { format!("%{:02X}", u32::from(it)) } else { it.into() };
    path.to_string_lossy().chars().map(escape).collect()
}
