//! Turns what the user names into an assembly.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pgoc_sdk::{Compilation, Sdk, Target};
use tempfile::TempDir;

/// A program's assembly, with its dependencies beside it.
pub struct Input {
    /// As the user named it.
    pub given: PathBuf,
    pub assembly: PathBuf,
    /// Holds the assembly, if it had to be compiled.
    _scratch: Option<TempDir>,
}

impl Input {
    /// Compiles a source file or builds a project. Anything else is taken to be an assembly.
    pub fn prepare(sdk: &Sdk, path: &Path) -> Result<Self> {
        let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let scratch = || tempfile::tempdir().context("cannot make a temporary folder");
        let (assembly, scratch) = match extension.to_str() {
            Some("cs") => {
                let scratch = scratch()?;
                let output = scratch.path().join(assembly_name(path) + ".dll");
                let target = Target::Program { main_class: None };
                sdk.compile(Compilation { sources: &[path.into()], references: &[], target, output: &output })?;
                (output, Some(scratch))
            }
            Some("csproj" | "fsproj" | "vbproj") => {
                let scratch = scratch()?;
                (sdk.build_project(path, scratch.path())?, Some(scratch))
            }
            _ => (path.into(), None),
        };
        Ok(Self { given: path.into(), assembly, _scratch: scratch })
    }
}

/// The file's stem, without the characters that an assembly's name cannot hold.
fn assembly_name(source: &Path) -> String {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|character: char| !character.is_alphanumeric() && !".-".contains(character), "_")
}
