//! A .NET installation whose runtime may have some of its files replaced.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_model::{Toolchain, files, short_hash};
use tempfile::TempDir;

pub(crate) struct Installation {
    /// It has the SDK too, which pgoc needs.
    pub root: PathBuf,
    /// The folder of the runtime and its class library.
    pub framework: PathBuf,
    /// The folder whose files replace the SDK's.
    replacements: Option<PathBuf>,
    /// Holds what runs need, and `root` if that had to be put together.
    pub scratch: TempDir,
}

impl Installation {
    /// The SDK's own runtime, with the files of `folder` in place of their namesakes. Those are copied, so a build of the
    /// runtime can go on meanwhile.
    pub fn new(sdk: &Sdk, folder: Option<&Path>) -> Result<Self> {
        let scratch = files::scratch()?;
        let root = if folder.is_some() { scratch.path() } else { sdk.root() }.to_owned();
        let framework = root.join(sdk.framework_folder().strip_prefix(sdk.root())?);
        let installation = Self { root, framework, replacements: folder.map(Into::into), scratch };
        folder.map(|folder| installation.install(sdk, folder)).transpose()?;
        Ok(installation)
    }

    /// The host and the runtime look for their parts beside their real paths, so those files are copies and not links.
    fn install(&self, sdk: &Sdk, folder: &Path) -> Result<()> {
        files::copy_tree(&sdk.root().join("dotnet"), &self.root.join("dotnet"), files::copy)?;
        files::create_folder(&self.framework)?;
        let other_frameworks = files::entries(&sdk.root().join("shared"))?;
        for part in other_frameworks.into_iter().chain(["host", "sdk", "packs"].map(|name| sdk.root().join(name))) {
            let link = self.root.join(part.strip_prefix(sdk.root())?);
            if !link.exists() {
                symlink(part, link)?;
            }
        }
        let mut by_name = BTreeMap::new();
        for path in [files::entries(&sdk.framework_folder())?, files::entries(folder)?].concat() {
            by_name.extend(path.file_name().filter(|_| path.is_file()).map(|name| (name.to_owned(), path.clone())));
        }
        by_name.iter().try_for_each(|(name, path)| files::copy_tree(path, &self.framework.join(name), files::copy))
    }

    /// The runtime's native and managed libraries.
    pub fn libraries(&self) -> Result<Vec<PathBuf>> {
        libraries_in(&self.framework)
    }

    /// A hash of all its libraries, since two runtimes with one JIT are still two.
    pub fn hash(&self) -> Result<String> {
        hash_of(&self.libraries()?)
    }

    /// The hash that the replacements had as a runtime of their own.
    pub fn stored_hash(&self) -> Result<String> {
        hash_of(&libraries_in(self.replacements.as_ref().unwrap_or(&self.framework))?)
    }

    /// The version and the commit that the JIT's build stamped on it, if it did.
    pub fn jit_version(&self) -> Result<Option<(String, Option<String>)>> {
        const STAMP: &[u8] = b"@(#)Version ";
        let bytes = files::read(&self.framework.join(Toolchain::JIT))?;
        let stamp = bytes.split(|&byte| byte == 0).find_map(|text| str::from_utf8(text.strip_prefix(STAMP)?).ok());
        Ok(stamp.map(|stamp| match stamp.split_once(" @Commit: ") {
            Some((version, commit)) => (version.into(), Some(commit.trim().into())),
            None => (stamp.into(), None),
        }))
    }
}

fn libraries_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_library = |file: &PathBuf| file.is_file() && file.extension().is_some_and(|it| it == "so" || it == "dll");
    Ok(files::entries(folder)?.into_iter().filter(is_library).sorted().collect())
}

fn hash_of(libraries: &[PathBuf]) -> Result<String> {
    libraries.iter().map(|library| files::read(library)).process_results(|contents| short_hash(contents))
}
