//! Compiles the support library, once for each version of its source and of the SDK.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use pgoc_sdk::{Compilation, Sdk, Target, cache_folder};
use pgoc_types::Universe;

const FILE_NAME: &str = "Pgoc.Support.dll";

/// The class library, with the support library laid over it.
pub fn load_framework(sdk: &Sdk) -> Result<Universe> {
    let library = cached_library(sdk).context("cannot prepare pgoc's support library")?;
    Ok(Universe::new(&sdk.framework_folder(), &library)?)
}

fn cached_library(sdk: &Sdk) -> Result<PathBuf> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(sdk.sdk_version().as_bytes());
    pgoc_support::sources().for_each(|(_, source)| _ = hasher.update(source));
    let folder = cache_folder().join("support");
    let library = folder.join(format!("{}.dll", &hasher.finalize().to_hex()[..32]));
    if library.is_file() {
        return Ok(library);
    }

    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    // A sweep starts several compilers at once. One does the work, and the others wait for it.
    let lock = fs::File::create(folder.join("lock"))?;
    lock.lock()?;
    if !library.is_file() {
        let scratch = tempfile::tempdir_in(&folder)?;
        let mut sources = Vec::new();
        for (path, source) in pgoc_support::sources() {
            let path = scratch.path().join(path);
            fs::create_dir_all(path.parent().expect("it is in the scratch folder"))?;
            fs::write(&path, source)?;
            sources.push(path);
        }
        let output = scratch.path().join(FILE_NAME);
        sdk.compile(Compilation { sources: &sources, references: &[], target: Target::Library, output: &output })?;
        fs::rename(output, &library)?;
    }
    Ok(library)
}
