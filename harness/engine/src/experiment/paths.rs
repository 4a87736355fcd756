//! The paths in an experiment, which are absolute while it runs and relative to its folder when it is stored.

use std::iter;
use std::path::{Component, Path, PathBuf};

use super::Experiment;
use super::grid::REPLAY_FILE;

impl Experiment {
    pub(crate) fn with_relative_paths(&self) -> Self {
        self.with_paths(|path| relative(path, &self.folder))
    }

    /// For one that was stored, and whose folder is `folder`.
    pub(crate) fn with_absolute_paths(&self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self.with_paths(|path| folder.join(path)) }
    }

    fn with_paths(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        let mut changed = self.clone();
        for path in changed.corpus.iter_mut().map(|file| &mut file.path).chain(&mut changed.runtime) {
            *path = change(path);
        }
        let replay_files = changed.cells.iter_mut().filter_map(|cell| cell.knobs.get_mut(REPLAY_FILE));
        for file in replay_files.filter(|file| !file.is_empty()) {
            *file = change(Path::new(file)).to_string_lossy().into();
        }
        changed
    }
}

fn relative(path: &Path, folder: &Path) -> PathBuf {
    if let Ok(inside) = path.strip_prefix(folder) {
        return inside.into();
    }
    // `..` leads out of the real folder, and not out of a link to it.
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let shared = iter::zip(path.components(), folder.components()).take_while(|(one, other)| one == other).count();
    let ups = folder.components().skip(shared).map(|_| Component::ParentDir);
    ups.chain(path.components().skip(shared)).collect()
}
