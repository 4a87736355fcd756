//! Builds `pgoc` as it was at a revision of a git repository, once for each commit.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use pgolab_host::Cache;
use pgolab_model::{Progress, interrupt};

/// Gives the executable, and the commit. `repository` is any folder within the work tree.
pub(crate) fn build(
    repository: &Path,
    revision: &str,
    cache: &Cache,
    progress: &dyn Progress,
) -> Result<(PathBuf, String)> {
    let top = git(repository, &["rev-parse", "--show-toplevel"])
        .context("a revision needs the compiler's git repository; work within it, or give a gate --repo")?;
    let top = Path::new(&top);
    let commit = git(top, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
        .with_context(|| format!("`{revision}` is neither a file nor a commit of {}", top.display()))?;

    let executable = cache.compiler(&commit)?;
    let (folder, _lock) = cache.compiler_build_folder()?;
    if File::open(&executable).and_then(|file| file.set_modified(std::time::SystemTime::now())).is_err() {
        progress.warn(&format!("building pgoc at {revision}, which takes minutes the first time"));
        let built = cargo_build(top, &commit, &folder).with_context(|| format!("cannot build pgoc at {revision}"))?;
        fs::rename(built, &executable).context("cannot store the compiler")?;
    }
    Ok((executable, commit))
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git").arg("-C").arg(folder).args(arguments).output().context("cannot run git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        Some(complaint.trim()).filter(|it| !it.is_empty()).unwrap_or("no such name")
    );
    Ok(String::from_utf8(output.stdout)?.trim_end_matches('\n').into())
}

/// Every revision is built in one place, so that they share the compiled dependencies.
fn cargo_build(top: &Path, commit: &str, folder: &Path) -> Result<PathBuf> {
    let (source, target, archive) = (folder.join("source"), folder.join("target"), folder.join("source.tar"));
    fs::remove_dir_all(&source).ok();
    git(top, &["archive", "--format=tar", &format!("--output={}", archive.display()), commit])?;
    let mut files = tar::Archive::new(File::open(&archive)?);
    // With the commit's own date, Cargo would take an older revision's sources for unchanged.
    files.set_preserve_mtime(false);
    files.unpack(&source)?;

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
