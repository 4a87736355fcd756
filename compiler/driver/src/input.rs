//! Turns what the user names into an assembly.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pgoc_contract::terminal::printable;
use pgoc_sdk::{Additions, Compilation, Sdk, Target};
use pgoc_types::Method;
use pgolab_corpus::{ONE_PROCESSOR, Standalone};
use tempfile::TempDir;

/// A program's assembly, with its dependencies beside it.
pub struct Input {
    /// As the user named it.
    pub given: PathBuf,
    pub assembly: PathBuf,
    /// If it is a driver of benchmarks, the arguments of each run that a sweep trains on.
    pub benchmark_runs: Option<Vec<Vec<OsString>>>,
    pub(crate) base_directory: Arc<BaseDirectory>,
}

impl Input {
    /// The folder of the source file or project, as a PDB spells it. An assembly that was given as it is has none.
    pub(crate) fn source_folder(&self) -> Option<PathBuf> {
        let mut folder = PathBuf::new();
        for part in std::path::absolute(&self.given).ok()?.parent()?.components() {
            if part == Component::ParentDir { _ = folder.pop() } else { folder.push(part) }
        }
        (self.given != self.assembly).then_some(folder)
    }

    /// Compiles a source file, or builds a project, which a file with `#:` lines is. Anything else is taken to be
    /// an assembly. `[Benchmark]` classes get the driver that a sweep gives them.
    pub fn prepare(sdk: &Sdk, path: &Path) -> Result<Self> {
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        pgoc_sdk::refuse_solution(path)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let scratch = || tempfile::tempdir().context("cannot make a temporary folder");
        let (assembly, scratch) = match extension.to_str() {
            Some("cs") if Standalone::suits_source(path) => return Self::with_driver(sdk, path),
            Some("dll") if Standalone::suits_assembly(path) => return Self::with_driver(sdk, path),
            Some("cs") if pgoc_sdk::directives(path)?.is_empty() => {
                let scratch = scratch()?;
                let output = scratch.path().join(assembly_name(path) + ".dll");
                let target = Target::Program { main_class: None };
                sdk.compile_with_pdb(Compilation {
                    sources: &[path.into()],
                    references: &[],
                    target,
                    output: &output,
                })?;
                (output, Some(scratch.into()))
            }
            Some("cs" | "csproj" | "fsproj" | "vbproj") => {
                let (project, scratch) = (sdk.project(path)?, scratch()?);
                if Standalone::suits_project(&project) {
                    return Self::with_driver(sdk, path);
                }
                (project.build(scratch.path(), Additions::default())?, Some(scratch.into()))
            }
            _ => (path.into(), None),
        };
        let folder = std::path::absolute(&assembly)?.with_file_name("");
        let base_directory = BaseDirectory { folder, working_folder: None, _scratch: scratch }.into();
        Ok(Self { given: path.into(), assembly, benchmark_runs: None, base_directory })
    }

    fn with_driver(sdk: &Sdk, path: &Path) -> Result<Self> {
        let loaded = Standalone::load(sdk, path)?;
        loaded.warnings().iter().for_each(|warning| eprintln!("pgoc: warning: {}", printable(warning)));
        let arguments = |run: Vec<String>| run.into_iter().map(OsString::from).collect();
        let benchmark_runs = loaded.training_runs().map(|runs| runs.into_iter().map(arguments).collect());
        let Standalone { program, scratch } = loaded;
        let base_directory = BaseDirectory {
            folder: program.assembly.with_file_name(""),
            working_folder: benchmark_runs.is_some().then_some(program.folder),
            _scratch: Some(scratch),
        };
        Ok(Self {
            given: path.into(),
            assembly: program.assembly,
            benchmark_runs,
            base_directory: base_directory.into(),
        })
    }
}

/// The folder of a program's assembly. When pgoc runs the program, this is its `AppContext.BaseDirectory`.
pub struct BaseDirectory {
    folder: PathBuf,
    /// Where a sweep would run its benchmarks, if it has any.
    working_folder: Option<PathBuf>,
    /// Holds the assembly, if it had to be compiled.
    _scratch: Option<Arc<TempDir>>,
}

impl BaseDirectory {
    const VARIABLE: &str = "PGOC_BASE_DIRECTORY";

    pub(crate) fn is_read_by(method: Method) -> bool {
        method.name() == "GetBaseDirectoryCore"
    }

    /// Makes a run of benchmarks as a sweep makes it, so that it finds the same files and gives the same counts.
    pub(crate) fn set_up_counted_run(&self, command: &mut Command) {
        if let Some(folder) = &self.working_folder {
            command.current_dir(folder).envs([ONE_PROCESSOR]);
        }
    }

    /// The name and value of the variable that tells a program of it. `None` if the user has set that.
    pub fn variable(&self) -> Option<(OsString, OsString)> {
        let is_unset = env::var_os(Self::VARIABLE).is_none_or(|it| it.is_empty());
        is_unset.then(|| (Self::VARIABLE.into(), self.folder.clone().into()))
    }
}

/// The file's stem, without the characters that an assembly's name cannot hold.
fn assembly_name(source: &Path) -> String {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|character: char| !character.is_alphanumeric() && !".-".contains(character), "_")
}
