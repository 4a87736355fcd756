//! Scratch folders that show a user's files, so that pgolab can add its own and write nothing into the user's folder.
//!
//! .NET takes the length of a link for that of its file. So the files that a program is likely to read are copied, and
//! only folders and far files are linked.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;

use crate::runtime_settings;

/// The files below a folder, if it exists, in order and by their paths from it.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().sorted_by_key(fs::DirEntry::file_name);
    let files_of = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => {
            files_below(&entry.path()).iter().map(|file| Path::new(&entry.file_name()).join(file)).collect()
        }
        _ => vec![entry.file_name().into()],
    };
    entries.flat_map(files_of).collect()
}

/// The files that a project has had copied beside its assembly, but for its code and settings, by their paths from there.
pub(crate) fn copied_files(assembly: &Path) -> Vec<PathBuf> {
    let (output, settings) = (assembly.with_file_name(""), runtime_settings::files_of(assembly));
    let dependencies = fs::read_to_string(&settings[1]).unwrap_or_default();
    let is_code = |file: &Path| {
        let name = file.file_name().unwrap_or_default().display();
        [format!("\"{name}\""), format!("/{name}\"")].iter().any(|mention| dependencies.contains(mention))
    };
    let files = files_below(&output).into_iter();
    files.filter(|file| !is_code(file) && !settings.contains(&output.join(file))).collect()
}

/// Whether `home` has each of these files as `output` does.
pub(crate) fn has_all(home: &Path, output: &Path, files: &[PathBuf]) -> bool {
    files
        .iter()
        .all(|file| fs::read(home.join(file)).is_ok_and(|own| fs::read(output.join(file)).is_ok_and(|it| it == own)))
}

/// Makes a folder below `root` that is like `home`, with these files of `output` added. The folders above it are like
/// those above `home`, so that `..` leads to the same files.
pub fn overlay(root: &Path, home: &Path, output: &Path, files: &[PathBuf]) -> io::Result<PathBuf> {
    let home = home.canonicalize()?;
    let folder = root.join(home.strip_prefix("/").expect("it is absolute"));
    for file in files {
        let copy = folder.join(file);
        fs::create_dir_all(copy.parent().expect("a file is in a folder"))?;
        fs::copy(output.join(file), copy)?;
    }
    fill(root, Path::new("/"), &home).map(|()| folder)
}

/// Gives `folder` whatever it lacks of `original`. Of the files, those in `home` or below are copied.
pub fn fill(folder: &Path, original: &Path, home: &Path) -> io::Result<()> {
    // A folder that may be passed through may still refuse to be listed.
    for entry in fs::read_dir(original).into_iter().flatten().flatten() {
        let (from, to) = (entry.path(), folder.join(entry.file_name()));
        if to.is_dir() {
            fill(&to, &from, home)?;
        } else if to.exists() {
            continue;
        } else if original.starts_with(home) && from.is_file() && fs::File::open(&from).is_ok() {
            fs::copy(from, to)?;
        } else {
            symlink(from, to)?;
        }
    }
    Ok(())
}
