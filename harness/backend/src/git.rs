//! Asks git about the compiler's repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgolab_model::history::Commit;

pub struct Repository {
    /// The top of its work tree.
    top: PathBuf,
}

impl Repository {
    /// `folder` is any folder within the work tree.
    pub fn find(folder: &Path) -> Result<Self> {
        let top = run(git(folder).args(["rev-parse", "--show-toplevel"]))
            .context("a revision needs the compiler's git repository; work within it, or name it with --repo")?;
        Ok(Self { top: top.into() })
    }

    /// The id of the commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        let wanted = format!("{revision}^{{commit}}");
        run(git(&self.top).args(["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted]))
            .with_context(|| format!("`{revision}` is neither a file nor a commit of {}", self.top.display()))
    }

    /// A commit, its first parent, that one's first parent and so on. The oldest comes first.
    pub fn first_parents(&self, commit: &str) -> Result<Vec<Commit>> {
        let options = ["--first-parent", "--reverse", "--no-show-signature", "--format=%H %cs %s", "--end-of-options"];
        let log = run(git(&self.top).arg("log").args(options).args([commit, "--"]))?;
        let fields = log.lines().filter_map(|line| line.splitn(3, ' ').collect_tuple());
        Ok(fields
            .map(|(id, date, subject)| Commit { id: id.into(), date: date.into(), subject: subject.into() })
            .collect())
    }

    /// Makes a folder outside the repository hold a commit's files. `index` records what the folder holds, so a file that
    /// is the same as before keeps its time, and Cargo does not compile it again.
    pub(crate) fn check_out(&self, commit: &str, folder: &Path, index: &Path) -> Result<()> {
        if !index.exists() {
            _ = fs::remove_dir_all(folder);
        }
        fs::create_dir_all(folder)?;
        // The caller is alone in the folder, so a lock can only be that of a git that was killed.
        _ = fs::remove_file(index.with_added_extension("lock"));
        let mut command = git(&self.top);
        command.env("GIT_INDEX_FILE", index).arg("--work-tree").arg(folder);
        command.args(["-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.sparseCheckout=false"]);
        run(command.args(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit])).map(drop)
    }
}

/// The commit that Cargo built an executable from. There is none if a source has changed since, or is not committed.
pub(crate) fn commit_of_build(executable: &Path) -> Option<String> {
    let listed = fs::read_to_string(executable.with_extension("d")).ok()?;
    let sources = shlex::split(listed.split_once(": ")?.1)?.into_iter().map(PathBuf::from).collect_vec();
    let repository = Repository::find(sources.iter().find(|it| it.ends_with("pgoc/main.rs"))?.parent()?).ok()?;
    let own = sources.iter().filter(|source| source.starts_with(&repository.top)).collect_vec();

    let time = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let is_current = own.iter().all(|source| time(source).is_some_and(|it| Some(it) <= time(executable)));
    let mut status = git(&repository.top);
    status.args(["--no-optional-locks", "status", "--porcelain", "--", "Cargo.lock"]).args(own);
    (is_current && run(&mut status).ok()?.is_empty()).then(|| repository.resolve("HEAD").ok()).flatten()
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder);
    command
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        Some(complaint.trim()).filter(|it| !it.is_empty()).unwrap_or("no such name")
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
}
