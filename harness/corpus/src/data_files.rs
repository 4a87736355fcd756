//! The files that a program's benchmarks read. A sweep's results hold only while these stay the same.
//!
//! Each benchmark is run on CoreCLR, and its use of files is traced. The cache keeps what was found, which is right
//! until one of those files changes or a missing one appears.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use pgolab_host::Key;
use pgolab_host::file_trace::{self, Use, UsedPath, Uses, stamp};
use pgolab_model::{Progress, short_hash};
use serde::{Deserialize, Serialize};

use crate::benchmark::Benchmark;
use crate::content::Content;
use crate::csharp::CSharpCompiler;
use crate::program::Program;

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
    /// The position among [`scratch_folders`] of the one that the path starts from. Without one it is absolute.
    base: Option<usize>,
    path: PathBuf,
    how: Use,
    content: Content,
}

/// The folders whose names may differ from one sweep to the next.
fn scratch_folders(program: &Program) -> Vec<PathBuf> {
    let folders = [program.assembly.with_file_name("")].into_iter().chain(program.scratch_above_folder.clone());
    folders.map(|folder| folder.canonicalize().unwrap_or(folder)).collect()
}

/// Of the names and contents of the files, but not of where they are.
pub(crate) fn hash_of_data(csharp: &CSharpCompiler, program: &Program, progress: &dyn Progress) -> Result<String> {
    let bases = scratch_folders(program);
    let place = |input: &Input| input.base.and_then(|it| bases.get(it)).unwrap_or(&PathBuf::new()).join(&input.path);
    let key = key_of_data(csharp, program);
    let cached = csharp.cache.get(&key).and_then(|json| serde_json::from_slice::<Vec<Input>>(&json).ok());
    let inputs = match cached {
        Some(inputs) if inputs.iter().all(|input| Content::of(&place(input), input.how) == input.content) => inputs,
        _ => match trace_inputs(csharp, program, &bases)? {
            Ok(inputs) => {
                serde_json::to_vec(&inputs).iter().for_each(|json| csharp.cache.put(&key, json));
                inputs
            }
            Err(refusal) => {
                let name = &program.name;
                progress.warn(&format!("a change to {name}'s data files will not be noticed: ptrace gave {refusal}"));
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
fn key_of_data(csharp: &CSharpCompiler, program: &Program) -> Key {
    let folder = program.scratch_above_folder.as_ref().and_then(|above| program.folder.strip_prefix(above).ok());
    let runs = program.usable_benchmarks().map(Benchmark::busy_arguments).collect_vec();
    let (own, inherited) = (csharp.coreclr.conditions, env::vars_os().sorted().collect_vec());
    let key = csharp.key("data files 1").with(&program.inputs);
    key.with(format!("{:?}", (folder.unwrap_or(&program.folder), runs, own, inherited, csharp.coreclr.limits)))
}

fn trace_inputs(csharp: &CSharpCompiler, program: &Program, bases: &[PathBuf]) -> Result<nix::Result<Vec<Input>>> {
    let mut uses = trace_benchmarks(csharp, program)?;
    // A file that a benchmark makes if it is missing is one that it reads from then on.
    let is_new = |(path, used): (&PathBuf, &UsedPath)| used.before.is_none() && path.exists();
    if uses.as_ref().is_ok_and(|uses| uses.iter().any(is_new)) {
        uses = trace_benchmarks(csharp, program)?;
    }

    let input = |(path, UsedPath { how, before, .. }): (PathBuf, _)| {
        let base = bases.iter().position(|base| path.starts_with(base));
        let is_own = base.is_some() || path.starts_with(&program.folder);
        let is_unchanged = before == stamp(&path) || path.is_dir();
        (is_unchanged && !path.starts_with(csharp.sdk.root()) && (is_own || !is_of_system(&path))).then(|| Input {
            base,
            content: Content::of(&path, how),
            path: base.and_then(|it| path.strip_prefix(&bases[it]).ok()).unwrap_or(&path).into(),
            how,
        })
    };
    Ok(uses.map(|uses| uses.into_iter().filter_map(input).collect()))
}

fn trace_benchmarks(csharp: &CSharpCompiler, program: &Program) -> Result<nix::Result<Uses>> {
    let mut uses = Uses::new();
    for benchmark in program.usable_benchmarks() {
        let mut command = csharp.coreclr.command_with_cultures(&program.assembly);
        command.args(benchmark.busy_arguments()).current_dir(&program.folder);
        if let Err(refusal) = file_trace::trace(&command, csharp.coreclr.limits, &mut uses)? {
            return Ok(Err(refusal));
        }
    }
    Ok(Ok(uses))
}

fn is_of_system(path: &Path) -> bool {
    let is_shared_library = path.file_name().is_some_and(|name| name.to_string_lossy().split('.').contains(&"so"));
    is_shared_library || SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}
