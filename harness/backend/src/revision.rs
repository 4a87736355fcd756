//! Builds `pgoc` as it was at a revision of a git repository, once for each commit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use pgolab_host::Cache;
use pgolab_model::{Progress, interrupt};

use crate::git::Repository;

/// Gives the executable, and the commit. `repository` is any folder within the work tree.
pub(crate) fn build(
    repository: &Path,
    revision: &str,
    cache: &Cache,
    progress: &dyn Progress,
) -> Result<(PathBuf, String)> {
    let repository = Repository::find(repository)?;
    let commit = repository.resolve(revision)?;
    let executable = cache.compiler(&commit)?;
    let (folder, _lock) = cache.compiler_build_folder()?;
    if File::open(&executable).and_then(|file| file.set_modified(std::time::SystemTime::now())).is_err() {
        progress.warn(&format!("building pgoc at {revision}, which takes minutes the first time"));
        let built =
            cargo_build(&repository, &commit, &folder).with_context(|| format!("cannot build pgoc at {revision}"))?;
        fs::rename(built, &executable).context("cannot store the compiler")?;
    }
    Ok((executable, commit))
}

/// Every revision is built in one place, so that they share the compiled dependencies.
fn cargo_build(repository: &Repository, commit: &str, folder: &Path) -> Result<PathBuf> {
    let (source, target) = (folder.join("source"), folder.join("target"));
    repository.check_out(commit, &source, &folder.join("source.index"))?;

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--locked", "--package", "pgoc", "--bin", "pgoc", "--target-dir"]).arg(&target);
    let status = cargo.current_dir(&source).stdin(Stdio::null()).stdout(io::stderr()).status();
    interrupt::check()?;
    ensure!(status.context("cannot run cargo")?.success(), "cargo failed");

    // Cargo's own file is a hard link, through which its next build might write.
    let copy = folder.join("pgoc");
    fs::copy(target.join("release/pgoc"), &copy)?;
    Ok(copy)
}
