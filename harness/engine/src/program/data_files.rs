//! The files that a program's benchmarks read. A sweep's results hold only while these stay the same.
//!
//! Each benchmark is run on CoreCLR, and its use of files is traced. The cache keeps what was found, which is right
//! until one of those files changes or a missing one appears.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::file_trace::{self, Use, Uses, stamp};
use super::{Program, Workshop};
use crate::cache::Key;
use crate::{Progress, short_hash};

/// What is in these belongs to the machine, and differs between the nodes that share a sweep.
const SYSTEM_FOLDERS: [&str; 13] = [
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/proc",
    "/run",
    "/sys",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/icu",
    "/usr/share/locale",
    "/usr/share/terminfo",
    "/usr/share/zoneinfo",
];

/// A path that a program used and did not change.
#[derive(Serialize, Deserialize)]
struct Input {
    /// The position among [`Program::scratch_folders`] of the one that the path starts from. Without one it is absolute.
    base: Option<usize>,
    path: PathBuf,
    how: Use,
    content: Content,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Content {
    /// There is nothing there, or nothing that stays the same when read, such as a pipe.
    Absent,
    /// A folder that was not listed.
    Folder,
    /// A hash of the names in a folder.
    Listing(String),
    /// A file's hash, or its length if it was not opened.
    File(String),
}

impl Content {
    fn of(path: &Path, how: Use) -> Self {
        match (fs::metadata(path), how) {
            (Ok(file), Use::Examined) if file.is_file() => Self::File(file.len().to_string()),
            (Ok(file), Use::Opened) if file.is_file() => {
                let hash = File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
                hash.map_or(Self::Absent, |hash| Self::File(hash.to_string()))
            }
            (Ok(folder), Use::Examined) if folder.is_dir() => Self::Folder,
            (Ok(folder), Use::Opened) if folder.is_dir() => {
                let names = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.file_name());
                Self::Listing(short_hash(names.map(|name| name.into_encoded_bytes()).sorted()))
            }
            _ => Self::Absent,
        }
    }
}

impl Program {
    /// The folders whose names may differ from one sweep to the next.
    fn scratch_folders(&self) -> Vec<PathBuf> {
        let folders = [self.assembly.with_file_name("")].into_iter().chain(self.scratch_above_folder.clone());
        folders.map(|folder| folder.canonicalize().unwrap_or(folder)).collect()
    }
}

impl Workshop<'_> {
    /// Of the names and contents of the files, but not of where they are.
    pub fn hash_of_data(&self, program: &Program, progress: &dyn Progress) -> Result<String> {
        let bases = program.scratch_folders();
        let place =
            |input: &Input| input.base.and_then(|it| bases.get(it)).unwrap_or(&PathBuf::new()).join(&input.path);
        let key = self.key_of_data(program);
        let cached = self.cache.get(&key).and_then(|json| serde_json::from_slice::<Vec<Input>>(&json).ok());
        let inputs = match cached {
            Some(inputs) if inputs.iter().all(|input| Content::of(&place(input), input.how) == input.content) => inputs,
            _ => match self.trace_inputs(program, &bases)? {
                Ok(inputs) => {
                    serde_json::to_vec(&inputs).iter().for_each(|json| self.cache.put(&key, json));
                    inputs
                }
                Err(refusal) => {
                    let name = &program.name;
                    progress
                        .warn(&format!("a change to {name}'s data files will not be noticed: ptrace gave {refusal}"));
                    Vec::new()
                }
            },
        };

        // Results and logs come and go in the folder that it runs in, in those above, and among temporary files.
        let busy_folders = [program.folder.canonicalize()?, env::temp_dir()];
        let parts = inputs.iter().filter_map(|input| match &input.content {
            Content::Listing(_) if busy_folders.iter().any(|busy| busy.starts_with(place(input))) => None,
            Content::File(hash) | Content::Listing(hash) => {
                Some(format!("{} {hash}", input.path.file_name().unwrap_or_default().display()))
            }
            Content::Absent | Content::Folder => None,
        });
        Ok(short_hash(parts.sorted().dedup()))
    }

    /// All that can decide which files it reads, but for the files themselves.
    fn key_of_data(&self, program: &Program) -> Key {
        let folder = program.scratch_above_folder.as_ref().and_then(|above| program.folder.strip_prefix(above).ok());
        let key = Key::new("data")
            .with(&program.inputs)
            .with(folder.unwrap_or(&program.folder).as_os_str().as_encoded_bytes());
        let key = program.benchmarks.iter().fold(key, |key, benchmark| key.with(&benchmark.name));
        env::vars_os()
            .sorted()
            .fold(key, |key, (name, value)| key.with(name.as_encoded_bytes()).with(value.as_encoded_bytes()))
    }

    fn trace_inputs(&self, program: &Program, bases: &[PathBuf]) -> Result<nix::Result<Vec<Input>>> {
        let mut uses = self.trace_benchmarks(program)?;
        // A file that a benchmark makes if it is missing is one that it reads from then on.
        let is_new = |(path, (_, before)): (&PathBuf, &(Use, file_trace::Stamp))| before.is_none() && path.exists();
        if uses.as_ref().is_ok_and(|uses| uses.iter().any(is_new)) {
            uses = self.trace_benchmarks(program)?;
        }

        let input = |(path, (how, before)): (PathBuf, _)| {
            let base = bases.iter().position(|base| path.starts_with(base));
            let is_own = base.is_some() || path.starts_with(&program.folder);
            let is_unchanged = before == stamp(&path) || path.is_dir();
            (is_unchanged && !path.starts_with(self.sdk.root()) && (is_own || !is_of_system(&path))).then(|| Input {
                base,
                content: Content::of(&path, how),
                path: base.and_then(|it| path.strip_prefix(&bases[it]).ok()).unwrap_or(&path).into(),
                how,
            })
        };
        Ok(uses.map(|uses| uses.into_iter().filter_map(input).collect()))
    }

    fn trace_benchmarks(&self, program: &Program) -> Result<nix::Result<Uses>> {
        let mut uses = Uses::new();
        for benchmark in program.benchmarks.iter().filter(|benchmark| benchmark.refusal.is_none()) {
            let mut command = self.command_for(&program.assembly);
            command.args(benchmark.busy_arguments()).current_dir(&program.folder);
            if let Err(refusal) = file_trace::trace(&command, self.timeout, &mut uses)? {
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(uses))
    }
}

fn is_of_system(path: &Path) -> bool {
    let is_shared_library = path.file_name().is_some_and(|name| name.to_string_lossy().split('.').contains(&"so"));
    is_shared_library || SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
