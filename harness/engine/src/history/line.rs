//! The commits that a history of revisions covers.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use pgolab_backend::git::Repository;
use pgolab_model::history::{Commit, History, Point};

/// The commits from A to B of a range `A..B`, by first parents. They reach out to those that a history has already, so
/// that no commit between two points is missing.
pub fn commits_to_cover(repository: &Path, range: &str, earlier: &History) -> Result<Vec<Point>> {
    let ends = range.trim().split_once("..").filter(|(from, to)| !from.is_empty() && !to.starts_with('.'));
    let (from, to) = ends.with_context(|| format!("`{range}` is no range of revisions, such as main~20..main"))?;
    let repository = Repository::find(repository)?;
    let (first, last) = (repository.resolve(from)?, repository.resolve(if to.is_empty() { "HEAD" } else { to })?);
    let position = |line: &[Commit], id: &str| line.iter().position(|commit| commit.id == id);

    let mut line = repository.first_parents(&last)?;
    let mut start =
        position(&line, &first).with_context(|| format!("`{from}` is not among the first parents of `{to}`"))?;
    if let Some((oldest, newest)) = earlier.points.first().zip(earlier.points.last()) {
        let (Some(oldest), Some(newest)) = (&oldest.commit, &newest.commit) else {
            bail!("this history is of toolchains, so it takes no revisions; choose another folder with --out");
        };
        if position(&line, &newest.id).is_none() {
            line = repository.first_parents(&newest.id)?;
            ensure!(
                position(&line, &last).is_some(),
                "this history is of another branch; choose another folder with --out"
            );
        }
        start = start.min(position(&line, &oldest.id).unwrap_or(start));
    }
    Ok(line.drain(start..).map(Point::of_commit).collect())
}
