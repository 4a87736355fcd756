//! All that `ilc` is given for one build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use pgoc_contract::{Knobs, Switch};
use pgolab_corpus::input_files;
use pgolab_host::Key;
use pgolab_model::{Failure, Status, files};
use serde_json::Value;

/// The files that `ilc` writes, in the folder that it runs in.
pub(super) const OBJECT: &str = "App.o";
pub(super) const MAP: &str = "map.xml";
pub(super) const LISTING: &str = "listing.txt";

/// The folders in which a package keeps assemblies for this system, from the least specific.
const SYSTEM_FOLDERS: [&str; 3] = ["runtimes/unix/lib", "runtimes/linux/lib", "runtimes/linux-x64/lib"];

pub(super) struct ResponseFile {
    main: PathBuf,
    /// The program's other assemblies, and then those of the class library that were rewritten.
    references: Vec<PathBuf>,
    profile: Option<PathBuf>,
    /// What the program's runtime settings and the cell add to the recipe.
    options: Vec<String>,
}

impl ResponseFile {
    pub fn new(main: &Path, profile: Option<PathBuf>, knobs: &Knobs) -> Result<Self> {
        let ilc_args = &knobs.ilc_args.0;
        let Some(given) = shlex::split(ilc_args) else {
            bail!(Failure::new(Status::BuildFailed, format!("ilc_args has a quote that is not closed: {ilc_args}")));
        };
        let linq = match knobs.linq_size_optimized {
            Switch::Auto => Vec::new(),
            chosen => vec![format!("--feature:System.Linq.Enumerable.IsSizeOptimized={chosen}")],
        };
        Ok(Self {
            main: main.into(),
            references: references_of(main)?,
            profile,
            options: [settings_of(main)?, linq, given].concat(),
        })
    }

    /// Adds the assemblies of a folder, in place of their namesakes in the class library.
    pub fn replace_framework(&mut self, folder: &Path) {
        self.references
            .extend(files::entries(folder).unwrap_or_default().into_iter().filter(|it| is_assembly(it)).sorted());
    }

    /// The names of the program's own assemblies.
    pub fn assemblies(&self) -> impl Iterator<Item = &Path> {
        [&self.main].into_iter().chain(&self.references).map(PathBuf::as_path)
    }

    /// Adds all that `ilc` reads of it to a key, but not where the files are.
    pub fn add_to(&self, key: Key) -> Result<Key> {
        let mut files = self.assemblies().chain(self.profile.as_deref());
        files.try_fold(key.with_all(&self.options), |key, file| key.with_file(file))
    }

    /// Its text, given the lines that every build has.
    pub fn text(&self, recipe: &[String]) -> String {
        let is_replaced = |line: &str| match line.strip_prefix("-r:") {
            Some(path) => self.assemblies().any(|own| own.file_name() == Path::new(path).file_name()),
            None => switch_of(line).is_some_and(|switch| self.options.iter().any(|own| switch_of(own) == Some(switch))),
        };
        let mut lines = vec![self.main.display().to_string(), format!("-o:{OBJECT}")];
        lines.extend(recipe.iter().filter(|line| !is_replaced(line)).cloned());
        lines.extend(self.references.iter().map(|path| format!("-r:{}", path.display())));
        lines.extend(self.profile.iter().map(|path| format!("--mibc:{}", path.display())));
        lines.extend([
            format!("--map:{MAP}"),
            "--codegenopt:JitDisasm=*".into(),
            format!("--codegenopt:JitStdOutFile={LISTING}"),
        ]);
        // Listings need one thread, and the sweep already runs a build on every core.
        lines.push("--parallelism:1".into());
        // Of two values for one switch, the cell's comes last and is kept.
        let options =
            self.options.iter().enumerate().rev().unique_by(|&(position, line)| switch_of(line).ok_or(position));
        lines.extend(options.map(|(_, line)| line.clone()).collect_vec().into_iter().rev());
        lines.join("\n") + "\n"
    }
}

/// The part before `=` of a line that sets a feature switch or a knob of the runtime.
fn switch_of(line: &str) -> Option<&str> {
    Some(line.split_once('=')?.0).filter(|it| it.starts_with("--feature:") || it.starts_with("--runtimeknob:"))
}

fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dll"))
}

/// The assemblies beside the main one. A package's assembly for this system takes the place of its portable one.
fn references_of(main: &Path) -> Result<Vec<PathBuf>> {
    let (home, all) = (main.with_file_name(""), input_files(main)?);
    let rank = |path: &Path| match path.parent() == main.parent() {
        true => Some(0),
        false => {
            SYSTEM_FOLDERS.iter().position(|folder| path.starts_with(home.join(folder))).map(|position| position + 1)
        }
    };
    let usable = all.into_iter().filter(|path| is_assembly(path) && path != main && rank(path).is_some());
    let best = usable
        .sorted_by_key(|path| std::cmp::Reverse(rank(path)))
        .unique_by(|path| path.file_name().map(OsStr::to_owned));
    Ok(best.sorted_by_key(|path| path.file_name().map(OsStr::to_owned)).collect())
}

/// The options that give a program the settings in its runtimeconfig.json, as `dotnet publish` would.
fn settings_of(main: &Path) -> Result<Vec<String>> {
    let configuration = files::read_text(&main.with_extension("runtimeconfig.json")).ok();
    let configuration: Value = configuration.and_then(|text| text.parse().ok()).unwrap_or_default();
    let mut options = Vec::new();
    for (name, value) in configuration["runtimeOptions"]["configProperties"].as_object().into_iter().flatten() {
        match (name.as_str(), value) {
            ("System.GC.Server", Value::Bool(true)) => {
                bail!(Failure::unsupported(
                    "it asks for Server GC, and the nativeaot back end links the workstation collector"
                ))
            }
            // Every cell of the sweep has the invariant culture.
            ("System.Globalization.Invariant", _) => {}
            (_, Value::Bool(_)) => {
                options.extend([format!("--feature:{name}={value}"), format!("--runtimeknob:{name}={value}")])
            }
            (_, Value::String(text)) => options.push(format!("--runtimeknob:{name}={text}")),
            _ => options.push(format!("--runtimeknob:{name}={value}")),
        }
    }
    Ok(options)
}
