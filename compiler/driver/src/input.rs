//! Turns what the user names into an assembly.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pgoc_sdk::{Compilation, Sdk, Target};
use pgoc_types::Method;
use tempfile::TempDir;

/// A program's assembly, with its dependencies beside it.
pub struct Input {
    /// As the user named it.
    pub given: PathBuf,
    pub assembly: PathBuf,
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
    /// an assembly.
    pub fn prepare(sdk: &Sdk, path: &Path) -> Result<Self> {
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        pgoc_sdk::refuse_solution(path)?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let scratch = || tempfile::tempdir().context("cannot make a temporary folder");
        let (assembly, scratch) = match extension.to_str() {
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
                (output, Some(scratch))
            }
            Some("cs" | "csproj" | "fsproj" | "vbproj") => {
                let scratch = scratch()?;
                (sdk.build_project(path, scratch.path())?, Some(scratch))
            }
            _ => (path.into(), None),
        };
        let folder = std::path::absolute(&assembly)?.with_file_name("");
        Ok(Self { given: path.into(), assembly, base_directory: BaseDirectory { folder, _scratch: scratch }.into() })
    }
}

/// The folder of a program's assembly. When pgoc runs the program, this is its `AppContext.BaseDirectory`.
pub struct BaseDirectory {
    folder: PathBuf,
    /// Holds the assembly, if it had to be compiled.
    _scratch: Option<TempDir>,
}

impl BaseDirectory {
    const VARIABLE: &str = "PGOC_BASE_DIRECTORY";

    pub(crate) fn is_read_by(method: Method) -> bool {
        method.name() == "GetBaseDirectoryCore"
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
