//! The folder that `pgoc rewrite` writes, which appears whole or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pgoc_contract::outputs::{self, REWRITE_FILE_LIST};

pub struct OutputFolder {
    /// With no links.
    path: PathBuf,
}

impl OutputFolder {
    /// Refuses a folder that holds one of `others`, or anything but the files of an earlier output.
    pub fn new<'a>(given: &Path, others: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let folder = Self { path: outputs::destination(given) };
        for other in others {
            let is_within = outputs::destination(other).starts_with(&folder.path);
            ensure!(!is_within, "{} is within {}, which would be replaced", other.display(), given.display());
        }
        folder.ensure_replaceable()?;
        Ok(folder)
    }

    fn ensure_replaceable(&self) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        let name = self.path.display();
        ensure!(self.path.is_dir(), "cannot write {name}: it is not a folder");
        let list = fs::read(self.path.join(REWRITE_FILE_LIST)).unwrap_or_default();
        let listed: BTreeSet<String> = serde_json::from_slice(&list).unwrap_or_default();
        let mut pending = vec![self.path.clone()];
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))? {
                let entry = entry?;
                let path = entry.path();
                let relative = path.strip_prefix(&self.path)?.to_string_lossy();
                ensure!(
                    listed.contains(&*relative),
                    "{name} holds {relative}, which is no part of an earlier output; remove it, or choose another name"
                );
                if entry.file_type()?.is_dir() {
                    pending.push(path);
                }
            }
        }
        Ok(())
    }

    /// Fills it with a copy of `source` in which `changed` replace their namesakes. The copy leaves out `excluded`.
    pub fn write(&self, source: &Path, changed: &BTreeMap<PathBuf, Vec<u8>>, excluded: &[&Path]) -> Result<()> {
        let parent = self.path.parent().context("it has no parent")?;
        fs::create_dir_all(parent)?;
        let scratch = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
        let draft = scratch.path().join("new");

        let excluded = excluded.iter().copied().chain([&self.path, scratch.path()]).map(outputs::destination).collect();
        let mut copy = Copy { draft: &draft, excluded, written: BTreeSet::new() };
        copy.folder(source, Path::new(""))?;
        for (path, contents) in changed {
            copy.add(path, contents)?;
        }
        copy.written.insert(REWRITE_FILE_LIST.into());
        copy.add(Path::new(REWRITE_FILE_LIST), &serde_json::to_vec_pretty(&copy.written)?)?;

        // The rewrite took a while.
        self.ensure_replaceable()?;
        if self.path.exists() {
            fs::rename(&self.path, scratch.path().join("old"))?;
        }
        Ok(fs::rename(draft, &self.path)?)
    }
}

struct Copy<'a> {
    draft: &'a Path,
    /// With no links. It includes the folders that are being copied, since a link can lead back to one.
    excluded: Vec<PathBuf>,
    written: BTreeSet<String>,
}

impl Copy<'_> {
    fn folder(&mut self, source: &Path, relative: &Path) -> Result<()> {
        fs::create_dir(self.draft.join(relative))?;
        self.excluded.push(outputs::destination(source));
        for entry in fs::read_dir(source).with_context(|| format!("cannot read {}", source.display()))? {
            let entry = entry?;
            let (path, relative) = (entry.path(), relative.join(entry.file_name()));
            let is_other_output = path.join(REWRITE_FILE_LIST).is_file();
            if is_other_output || self.excluded.contains(&outputs::destination(&path)) {
                continue;
            }
            if path.is_dir() {
                self.folder(&path, &relative)?;
            } else if path.is_file() {
                fs::copy(&path, self.draft.join(&relative))
                    .with_context(|| format!("cannot copy {}", path.display()))?;
            } else {
                continue;
            }
            self.written.insert(relative.to_string_lossy().into());
        }
        self.excluded.pop();
        Ok(())
    }

    fn add(&mut self, relative: &Path, contents: &[u8]) -> Result<()> {
        let is_within = relative.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        ensure!(is_within, "{} is outside the program's folder", relative.display());
        let path = self.draft.join(relative);
        fs::create_dir_all(path.with_file_name(""))?;
        // The copy may be read-only.
        if path.exists() {
            fs::remove_file(&path)?;
        }
        fs::write(path, contents)?;
        let with_folders = relative.ancestors().filter(|it| !it.as_os_str().is_empty());
        self.written.extend(with_folders.map(|it| it.to_string_lossy().into()));
        Ok(())
    }
}
