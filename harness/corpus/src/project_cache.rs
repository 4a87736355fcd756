//! Keeps what MSBuild made of a project, for as long as all that it read stays the same.
//!
//! MSBuild is traced, and a *record* lists each file that it read, each folder that it listed and each path where it
//! found nothing. The record's key holds what a trace cannot show, such as the environment. The output is a second
//! entry, whose key also holds the record.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::Result;
use itertools::Itertools;
use pgoc_sdk::Runner;
use pgolab_host::Key;
use pgolab_host::file_trace::{Use, UsedPath, Uses, stamp, traced_output};
use pgolab_model::short_hash;
use serde::{Deserialize, Serialize};

use crate::content::Content;
use crate::csharp::CSharpCompiler;

/// A build may also depend on a package feed or on the clock, which no file shows.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// These tell of the shell, the terminal or the job. MSBuild is not given them, so they are in no key. One that ends with
/// `*` stands for all that begin so.
const HIDDEN_VARIABLES: &str = "_ PWD OLDPWD SHLVL COLUMNS LINES LS_COLORS MAKEFLAGS MAKELEVEL MFLAGS PGOLAB_CACHE \
    TERM TERM_* COLORTERM WINDOW WINDOWID STY TMUX TMUX_* ZELLIJ* ALACRITTY_* GHOSTTY_* GNOME_TERMINAL_* ITERM_* KITTY_* \
    KONSOLE_* TERMINATOR_* TILIX_* VSCODE_* WEZTERM_* WT_* SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_* XDG_VTNR \
    INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID SLURM_* SLURMD_*";

/// These lead to the session's services, which a feed's credentials may need. MSBuild is given them, but no key is.
const SERVICE_VARIABLES: &str = "DBUS_SESSION_BUS_ADDRESS DISPLAY GPG_TTY SSH_AGENT_PID SSH_AUTH_SOCK WAYLAND_DISPLAY \
    WSL_INTEROP XAUTHORITY";

/// How the names begin of the temporary folders in which .NET and NuGet keep their locks.
const LOCK_FOLDERS: [&str; 2] = [".dotnet", "NuGetScratch"];

/// What a build made.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Built {
    pub assembly: PathBuf,
    /// Whether it was built as a library of benchmarks, and not as it is written.
    pub is_library: bool,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// Its assembly's path is from the output folder.
    built: Built,
    time: SystemTime,
    inputs: Vec<(PathBuf, Use, Content)>,
}

/// Gives the project's output from the cache, or else by `build`, which must run MSBuild through the runner that it is
/// given and write into the folder. `key` holds all else that `build` depends on.
pub(crate) fn get_or_build(
    csharp: &CSharpCompiler,
    project: &Path,
    key: Key,
    build: impl FnOnce(Runner<'_>, &Path) -> Result<Built>,
) -> Result<Built> {
    let (key, output) = (with_environment(key.with("record 1")), csharp.new_folder()?);
    if let Some(json) = csharp.cache.get(&key)
        && let Ok(record) = serde_json::from_slice::<Record>(&json)
        && record.is_current()
        && csharp.cache.get_folder(&key.clone().with(&json), &output)?
    {
        return Ok(Built { assembly: output.join(record.built.assembly), ..record.built });
    }

    let (uses, time) = (RefCell::new(Uses::new()), SystemTime::now());
    let runner = |command: &mut Command| {
        for (name, _) in env::vars_os().filter(|(name, _)| is_among(HIDDEN_VARIABLES, name)) {
            command.env_remove(name);
        }
        // Where pgolab was started must not shape the build.
        let folder = project.parent().expect("a file is in a folder");
        traced_output(command.current_dir(folder).env("PWD", folder), &mut uses.borrow_mut())
    };
    let built = build(&runner, &output)?;

    if let Some(inputs) = inputs_of(csharp, project, uses.into_inner())
        && let Ok(assembly) = built.assembly.strip_prefix(&output)
        && let Ok(json) =
            serde_json::to_vec(&Record { built: Built { assembly: assembly.into(), ..built }, time, inputs })
    {
        csharp.cache.put_folder(&key.clone().with(&json), &output);
        csharp.cache.put(&key, &json);
    }
    Ok(built)
}

impl Record {
    fn is_current(&self) -> bool {
        self.time.elapsed().is_ok_and(|age| age < LIFETIME)
            && self.inputs.iter().all(|(path, how, content)| content_of(path, *how) == *content)
    }
}

/// Any variable is a property to MSBuild, and a task or a script may read any.
fn with_environment(key: Key) -> Key {
    let counts = |name: &OsStr| !is_among(HIDDEN_VARIABLES, name) && !is_among(SERVICE_VARIABLES, name);
    let variables = env::vars_os().filter(|(name, _)| counts(name)).sorted();
    key.with_all(variables.flat_map(|(name, value)| [name.into_encoded_bytes(), value.into_encoded_bytes()]))
}

fn is_among(patterns: &str, name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    patterns
        .split(' ')
        .any(|pattern| pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start)))
}

/// Nothing, if the build was not traced, or if something that it read changed meanwhile.
fn inputs_of(csharp: &CSharpCompiler, project: &Path, uses: Uses) -> Option<Vec<(PathBuf, Use, Content)>> {
    let real_project = project.canonicalize().ok()?;
    let is_project = |path: &PathBuf| path.canonicalize().is_ok_and(|it| it == real_project);
    uses.keys().filter(|path| path.file_name() == project.file_name()).find(|path| is_project(path))?;

    let mut inputs = Vec::new();
    for (path, used) in uses.into_iter().filter(|(path, used)| !is_transient(csharp, path, used)) {
        let how = match path.is_file() {
            // The SDK is large, and the key has its version.
            true if path.starts_with(csharp.sdk.root()) => Use::Examined,
            // A build may link to a file, and never open it.
            true => Use::Opened,
            false => used.how,
        };
        let content = content_of(&path, how);
        let is_unchanged = match (&content, used.before) {
            (_, None) => used.was_created || !path.exists(),
            (Content::Absent | Content::Folder, Some(_)) => path.exists(),
            (Content::File(_) | Content::Listing(_), before) => before == stamp(&path),
        };
        if !is_unchanged {
            return None;
        }
        inputs.push((path, how, content));
    }
    Some(inputs)
}

/// Whether a path is of this one run: a scratch file, a lock, or one of the kernel's.
fn is_transient(csharp: &CSharpCompiler, path: &Path, used: &UsedPath) -> bool {
    let temporary = env::temp_dir();
    let top = path.strip_prefix(&temporary).ok().and_then(|rest| rest.iter().next());
    let is_lock = top.is_some_and(|name| LOCK_FOLDERS.iter().any(|start| name.to_string_lossy().starts_with(start)));
    let is_removed = used.before.is_some() && top.is_some_and(|name| !temporary.join(name).exists());
    let folders = [csharp.scratch_folder(), Path::new("/proc"), Path::new("/sys")];
    is_lock || is_removed || folders.iter().any(|folder| path.starts_with(folder))
}

/// A project's patterns search every folder below it, so a listing leaves out the results that pgolab writes there.
fn content_of(path: &Path, how: Use) -> Content {
    if how == Use::Examined || !path.is_dir() {
        return Content::of(path, how);
    }
    let is_in_results = path.ancestors().any(is_results);
    let listed = entries(path).filter(|entry| !is_in_results && !has_only_results(entry));
    let names = listed.map(|entry| format!("{:?} {}", entry.file_name(), entry.path().is_dir()));
    Content::Listing(short_hash(names.sorted()))
}

fn has_only_results(entry: &fs::DirEntry) -> bool {
    let (path, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
    is_folder && (is_results(&path) || entries(&path).all(|inner| has_only_results(&inner)))
}

fn is_results(folder: &Path) -> bool {
    folder.join("manifest.json").is_file() && folder.join("journal").is_dir()
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
