//! The `corpus` key: from patterns to named files.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::{MatchOptions, Pattern};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Value;

const PROJECTS: [&str; 3] = ["csproj", "fsproj", "vbproj"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorpusFile {
    /// What the results call it.
    pub program: String,
    pub path: PathBuf,
}

impl CorpusFile {
    pub fn is_source(&self) -> bool {
        has_extension(&self.path, "cs")
    }

    pub fn is_csharp_project(&self) -> bool {
        has_extension(&self.path, "csproj")
    }

    pub fn is_assembly(&self) -> bool {
        has_extension(&self.path, "dll")
    }

    pub fn is_project(&self) -> bool {
        PROJECTS.iter().any(|extension| has_extension(&self.path, extension))
    }

    /// Where its code runs, so that it finds any files beside it.
    pub fn folder(&self) -> &Path {
        self.path.parent().expect("a file is in a folder")
    }
}

pub(super) fn resolve(folder: &Path, patterns: &[Value]) -> Result<Vec<CorpusFile>> {
    ensure!(!patterns.is_empty(), "the corpus is empty");
    let mut files = Vec::new();
    for pattern in patterns {
        let pattern = pattern.as_str().context("the corpus must be paths or patterns, in quotes")?;
        for path in matches(folder, &pattern.trim().replace('\\', "/"))? {
            ensure!(!path.is_dir(), "{0} is a folder; to take its files, write {0}/*.cs", path.display());
            pgoc_sdk::refuse_solution(&path)?;
            ensure!(is_program(&path), "{} is no .cs file, project or .dll", path.display());
            files.push(CorpusFile { program: program_name(folder, &path), path });
        }
    }

    if let Some(file) = files.iter().duplicates_by(|file| file.path.canonicalize().ok()).next() {
        bail!("{} is in the corpus twice", file.path.display());
    }
    if let Some(file) = files.iter().duplicates_by(|file| &file.program).next() {
        bail!("{} and another file would both be called `{}`; rename one", file.path.display(), file.program);
    }
    Ok(files)
}

fn matches(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    // A file may have brackets in its name.
    if folder.join(pattern).exists() {
        return Ok(vec![folder.join(pattern)]);
    }
    let anchored = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions { case_sensitive: false, require_literal_leading_dot: true, ..MatchOptions::new() };
    let paths = glob::glob_with(&anchored.to_string_lossy(), options);
    let paths: Vec<_> = paths.with_context(|| format!("`{pattern}` is no pattern"))?.try_collect()?;
    ensure!(!paths.is_empty(), "`{pattern}` matches no file in {}", folder.display());
    Ok(paths)
}

/// Whether its name is that of something that a corpus can hold.
pub fn is_program(path: &Path) -> bool {
    ["cs", "dll"].iter().chain(&PROJECTS).any(|extension| has_extension(path, extension))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The path from the experiment's folder, or for a file elsewhere its own folder and name; never the extension.
fn program_name(folder: &Path, path: &Path) -> String {
    let path = path.with_extension("");
    let is_name = |part: &Component<'_>| matches!(part, Component::Normal(_));
    let parts = match path.strip_prefix(folder) {
        Ok(inside) if inside.components().all(|part| is_name(&part)) => inside.components().collect_vec(),
        _ => path.components().tail(2).filter(is_name).collect(),
    };
    let name = parts.iter().map(|part| part.as_os_str().to_string_lossy()).join("/");
    // A spreadsheet would run a name such as `=1+1`. Respelling it here keeps it the same in every table.
    if name.starts_with(char::is_alphanumeric) { name } else { format!("./{name}") }
}
