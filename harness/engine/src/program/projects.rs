//! Programs that MSBuild builds: projects, and `.cs` files with `#:` lines.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgoc_sdk::{Additions, Compilation, Directive, Project, Target};

use super::classes::{PACKAGE, STAND_IN_LIBRARY, is_its_package, mentions_benchmarks};
use super::groups::{Group, Role};
use super::{Program, Sources, Workshop, blame_source, folders, invalid, paths, unpack};
use crate::cache::Key;
use crate::experiment::CorpusFile;

/// The first imports or compiles the others.
const FOR_BENCHMARKS: Sources = sources!("stand-in": "Benchmarks.targets", "StandIn.targets", "Additions.cs");

/// StandIn.targets knows this name.
const STAND_IN_FILE: &str = "Pgolab.StandIn.dll";

/// Where a program runs.
#[derive(Clone)]
pub(super) struct WorkingFolder {
    pub path: PathBuf,
    /// The scratch folder that it is below, unless it is the user's own.
    pub scratch: Option<PathBuf>,
}

impl WorkingFolder {
    pub fn of(file: &CorpusFile) -> Self {
        Self { path: file.folder().into(), scratch: None }
    }
}

impl Workshop<'_> {
    pub(super) fn build_project(&self, file: &CorpusFile, group: &Group) -> Result<Program> {
        let project = self.sdk.project(&file.path).map_err(blame_source)?;
        let is_included = |path: &Path| project.sources().any(|it| it.canonicalize().ok() == path.canonicalize().ok());
        let others = group.needs.iter().filter(|path| !is_included(path)).cloned().collect_vec();
        refuse_other_directives(file, &others)?;

        let has_benchmarks = group.role == Role::Benchmarks
            || project.packages().any(is_its_package)
            || project.sources().any(mentions_benchmarks);
        if has_benchmarks && (file.is_csharp_project() || file.is_source()) {
            let library = self.build_benchmarks(file, &project, &others)?;
            if let Some(program) = self.drive_all(file, &library, self.working_folder(file, &library)?, group)? {
                return Ok(program);
            }
        }

        let imports = unpack(paths::FOR_MSBUILD, &self.new_folder()?)?;
        let additions = Additions { import: Some(&imports[0]), properties: &places(file), optional_packages: None };
        let assembly = project.build(&self.new_folder()?, additions).map_err(blame_source)?;
        self.program_of_assembly(file, &assembly, self.working_folder(file, &assembly)?)
    }

    /// As a library. `others` are more sources.
    fn build_benchmarks(&self, file: &CorpusFile, project: &Project<'_>, others: &[PathBuf]) -> Result<PathBuf> {
        let imports = unpack(&[FOR_BENCHMARKS, paths::FOR_MSBUILD].concat(), &self.new_folder()?)?;
        let (tool, stand_in, others) =
            (self.sources_tool()?, self.stand_in()?, others.iter().map(|it| escaped(it)).join(";"));
        let own: [(_, &OsStr); _] =
            [("PgolabTool", tool.as_ref()), ("PgolabStandIn", stand_in.as_ref()), ("PgolabSources", others.as_ref())];
        let properties = &[&own[..], &places(file)].concat();
        let additions = Additions { import: Some(&imports[0]), properties, optional_packages: Some(PACKAGE) };
        project.build_nearest_target(&self.new_folder()?, additions).map_err(blame_source)
    }

    /// It is built for .NET Standard 2.0, which suits a project of any target and any version of C#.
    fn stand_in(&self) -> Result<PathBuf> {
        let folder = self.new_folder()?;
        let output = folder.join(STAND_IN_FILE);
        self.cache.fill(&Key::new("stand-in").with(self.sdk.sdk_version()), &folder, || {
            let sources = unpack(STAND_IN_LIBRARY, &self.new_folder()?)?;
            for source in &sources {
                fs::write(source, format!("#define NETSTANDARD\n{}", fs::read_to_string(source)?))?;
            }
            let compilation =
                Compilation { sources: &sources, references: &[], target: Target::Library, output: &output };
            self.sdk
                .compile_against(&self.sdk.tools_folder().join("ref"), compilation)
                .context("cannot build the stand-in")
        })?;
        Ok(output)
    }

    /// A program finds both the files of its own folder, as under `dotnet run`, and those that were copied to its
    /// output, as under BenchmarkDotNet.
    fn working_folder(&self, file: &CorpusFile, assembly: &Path) -> Result<WorkingFolder> {
        let (output, copied) = (assembly.with_file_name(""), folders::copied_files(assembly));
        if folders::has_all(file.folder(), &output, &copied) {
            return Ok(WorkingFolder::of(file));
        }
        let root = self.new_folder()?;
        let path = folders::overlay(&root, file.folder(), &output, &copied).context("cannot copy a project's files")?;
        Ok(WorkingFolder { path, scratch: Some(root) })
    }
}

/// The `#:` lines of a file, but for those that ask for BenchmarkDotNet, which has a stand-in.
pub(super) fn binding_directives(source: &Path) -> Result<Vec<Directive>> {
    let all = pgoc_sdk::directives(source).map_err(|error| invalid(error.to_string()))?;
    Ok(all.into_iter().filter(|directive| !directive.package().is_some_and(is_its_package)).collect())
}

/// Only a program's own `#:` lines take effect, so the files that it is compiled with may have no others.
pub(super) fn refuse_other_directives(file: &CorpusFile, others: &[PathBuf]) -> Result<()> {
    for other in others {
        let own = binding_directives(&file.path)?;
        if let Some(stray) = binding_directives(other)?.iter().find(|it| own.iter().all(|own| own.text != it.text)) {
            let name = file.path.file_name().unwrap_or_default().display();
            bail!(invalid(format!(
                "{stray}\nThat file is compiled as part of {name}, so {name} must have the line too."
            )));
        }
    }
    Ok(())
}

/// For Relative.targets.
fn places(file: &CorpusFile) -> [(&'static str, &OsStr); 2] {
    [("PgolabHome", file.folder().as_os_str()), ("PgolabFile", file.path.file_name().unwrap_or_default())]
}

/// As one item of an MSBuild list.
fn escaped(path: &Path) -> String {
    let escape = |it: char| if "%$@;'?*".contains(it) { format!("%{:02X}", u32::from(it)) } else { it.into() };
    path.to_string_lossy().chars().map(escape).collect()
}
