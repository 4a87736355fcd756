//! Toolchains: the compilers and runtimes that cells name.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::Backend;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::file::{ExperimentFile, Source, ToolchainTable};

/// A back end, with the files that it uses in place of the installed ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Toolchain {
    pub backend: Backend,
    /// A folder whose files replace those of the SDK's runtime.
    pub runtime: Option<PathBuf>,
    /// A folder with a build of `ilc`, in place of the package's.
    pub ilc: Option<PathBuf>,
    pub pgoc: Option<PathBuf>,
    /// A git revision to build pgoc from, and a folder within its repository.
    pub revision: Option<(String, PathBuf)>,
    /// A stored baseline, whose builds were made earlier.
    pub baseline: Option<PathBuf>,
}

/// Toolchains by name.
pub(super) type Toolchains = IndexMap<String, Toolchain>;

impl Toolchain {
    /// The JIT's library, which every runtime's folder has.
    pub const JIT: &str = "libclrjit.so";

    /// Whether its pgoc may have other knobs and defaults than this version has.
    pub(super) fn has_own_pgoc(&self) -> bool {
        self.pgoc.is_some() || self.revision.is_some()
    }

    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let repository = self.revision.as_mut().map(|(_, repository)| repository);
        [self.runtime.as_mut(), self.ilc.as_mut(), self.pgoc.as_mut(), repository, self.baseline.as_mut()]
            .into_iter()
            .flatten()
    }

    fn read(table: &ToolchainTable, folder: &Path) -> Result<Self> {
        let implied = match table {
            ToolchainTable { runtime: Some(_), .. } => Backend::RyuJit,
            ToolchainTable { ilc: Some(_), .. } => Backend::NativeAot,
            _ => Backend::Native,
        };
        let backend = table.backend.as_deref().map_or(Ok(implied), parse_backend)?;
        ensure!(table.runtime.is_none() || backend.is_runtime(), "`runtime` needs backend = \"ryujit\"");
        ensure!(table.ilc.is_none() || backend == Backend::NativeAot, "`ilc` needs backend = \"nativeaot\"");
        ensure!(table.pgoc.is_none() || table.rev.is_none(), "a toolchain takes `pgoc` or `rev`, not both");
        Ok(Self {
            backend,
            runtime: table.runtime.as_deref().map(|path| find_runtime(folder, path)).transpose()?,
            ilc: table.ilc.as_deref().map(|path| find_folder(folder, path, "ilc", "compiler")).transpose()?,
            pgoc: table.pgoc.as_deref().map(|path| find_file(folder, "pgoc", path)).transpose()?,
            revision: table.rev.as_deref().map(|revision| (revision.trim().into(), folder.into())),
            baseline: None,
        })
    }
}

/// The installed toolchain of each back end, under that back end's name, and then the file's own.
pub(super) fn read_all(source: Source<'_>, file: &ExperimentFile, folder: &Path) -> Result<Toolchains> {
    let runtime = source.at_any(&file.runtime, |path| find_runtime(folder, path))?;
    let installed = |&backend: &Backend| {
        let runtime = runtime.clone().filter(|_| backend.is_runtime());
        (backend.to_string(), Toolchain { backend, runtime, ..Toolchain::default() })
    };
    let mut all: Toolchains = Backend::VARIANTS.iter().map(installed).collect();
    for (name, table) in &file.toolchains {
        let is_plain = name.starts_with(char::is_alphanumeric) && !name.contains([',', '=', '\n', '\r', '\t']);
        ensure!(is_plain, "the name of the toolchain `{name}` must start with a letter or a digit, and have no , or =");
        ensure!(find(&all, name).is_err(), "there is already a toolchain called `{name}`");
        all.insert(name.trim().into(), source.at(table, |table| Toolchain::read(table, folder))?);
    }
    Ok(all)
}

/// The name as the experiment spells it.
pub(super) fn find<'a>(toolchains: &'a Toolchains, typed: &str) -> Result<&'a String> {
    let found = toolchains.keys().find(|name| name.to_lowercase() == typed.trim().to_lowercase());
    found
        .ok_or_else(|| anyhow!("there is no toolchain `{typed}`; the toolchains are: {}", toolchains.keys().join(", ")))
}

pub(super) fn parse_backend(name: &str) -> Result<Backend> {
    let known = Backend::VARIANTS.iter().join(", ");
    name.trim().parse().map_err(|_| anyhow!("there is no back end `{name}`; the back ends are: {known}"))
}

fn find_runtime(folder: &Path, path: &str) -> Result<PathBuf> {
    find_folder(folder, path, Toolchain::JIT, "runtime")
}

/// The folder of some kind of tool, which is known by a file in it.
fn find_folder(folder: &Path, path: &str, file: &str, kind: &str) -> Result<PathBuf> {
    let path = folder.join(path.trim().replace('\\', "/"));
    ensure!(path.join(file).is_file(), "{} has no {file}, so it is no {kind}'s folder", path.display());
    Ok(path)
}

/// The file that a key names, which is relative to `folder`.
pub(super) fn find_file(folder: &Path, key: &str, path: &str) -> Result<PathBuf> {
    let path = folder.join(path.trim().replace('\\', "/"));
    ensure!(path.is_file(), "the {key} {} is no file", path.display());
    Ok(path)
}
