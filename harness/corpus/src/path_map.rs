//! Keeps the checkout's place out of assemblies, so that shards on different machines compile the same programs.
//!
//! A source's path gets into an assembly by its PDB, by `[CallerFilePath]` and by the name of a `file` type. It is made
//! relative to the folder in which the program runs, where it still leads to the source.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

/// What to call each folder. The first that holds a source applies.
pub(crate) fn of(home: &Path, scratch: &Path, sources: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let own = sources.iter().filter_map(|source| source.parent()).filter(|folder| folder.starts_with(scratch)).unique();
    let own = own.enumerate().map(|(index, folder)| (folder.into(), format!("/_{index}")));
    let home = without_dots(home);
    let up = |steps| if steps == 0 { ".".into() } else { vec![".."; steps].join("/") };
    own.chain(home.ancestors().enumerate().map(|(steps, folder)| (folder.into(), up(steps)))).collect()
}

/// The same map as MSBuild's `PathMap`, which escapes a separator by doubling it.
pub(crate) fn for_msbuild(home: &Path, scratch: &Path, sources: &[PathBuf]) -> String {
    let escaped = |folder: &Path| folder.to_string_lossy().replace(',', ",,").replace('=', "==");
    of(home, scratch, sources).iter().map(|(folder, name)| format!("{}={name}", escaped(folder))).join(",")
}

/// As Roslyn spells a source's path before it looks in the map.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
    }
    plain
}
