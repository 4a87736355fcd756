//! Keeps the checkout's place out of assemblies, so that shards on different machines compile the same programs.
//!
//! A source's path gets into an assembly by its PDB, by `[CallerFilePath]` and by the name of a `file` type. It is made
//! relative to the folder in which the program runs, where it still leads to the source.
//!
//! A trimmed copy of a source goes by the name of its original. A `#line` would do that too, but it would put the
//! original's whole path into the copy's text, whose checksum is in the PDB.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

/// The folder below which a trimmed copy has its original's whole path.
const COPIES: &str = "pgolab-trimmed";

/// What to call each folder. The first that holds a source applies.
pub(crate) fn of(home: &Path, scratch: &Path, sources: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let originals = sources.iter().filter(|source| folder_of_copies(source).is_none());
    let own = originals.filter_map(|source| source.parent()).filter(|folder| folder.starts_with(scratch)).unique();
    let own = own.enumerate().map(|(index, folder)| (folder.into(), format!("/_{index}")));
    let home = without_dots(home);
    let up = |steps| if steps == 0 { ".".into() } else { vec![".."; steps].join("/") };
    let above = home.ancestors().enumerate().map(|(steps, folder)| (PathBuf::from(folder), up(steps))).collect_vec();

    let copies = sources.iter().filter_map(|source| folder_of_copies(source)).unique().cartesian_product(&above);
    let copies =
        copies.map(|(copies, (folder, name))| (copies.join(folder.iter().skip(1).collect::<PathBuf>()), name.clone()));
    copies.chain(own).chain(above.iter().cloned()).collect()
}

/// Nothing, unless the source is a trimmed copy.
pub(crate) fn folder_of_copies(source: &Path) -> Option<&Path> {
    source.ancestors().find(|folder| folder.ends_with(COPIES))
}

/// Makes each of a compiler's messages about a trimmed copy name the original.
pub(crate) fn naming_originals(messages: &str) -> String {
    messages.lines().map(|line| line.split_once(COPIES).map_or(line, |(_, original)| original)).join("\n")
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
