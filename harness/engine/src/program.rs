//! Turns a file of the corpus into an assembly for pgoc, and a list of the benchmarks in it. This happens once for
//! each file, whatever the number of cells.

/// C# files that pgolab carries within it, each as its name and its text.
type Sources = &'static [(&'static str, &'static str)];

macro_rules! sources {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/csharp/", $folder, "/", $name)))),+]
    };
}

mod classes;
mod groups;
mod hosts;
mod paths;

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
pub(crate) use groups::Role;
use itertools::Itertools;
use pgoc_contract::{Backend, Mode};
use pgoc_sdk::{Compilation, Sdk, SdkError, Target};
use tempfile::TempDir;

use self::classes::{Classes, STAND_IN, mentions_benchmarks};
use self::groups::Group;
use self::hosts::Hosts;
use crate::benchmark::{Benchmark, Form};
use crate::cache::Key;
use crate::experiment::{CorpusFile, Experiment};
use crate::{Cache, Failure, Status, interrupt, short_hash};

const JIT_TOOLS: Sources = sources!("jit": "Probe.cs", "StartupHook.cs");

const HOST: &str = "Host.dll";

const EXECUTABLE: Target<'static> = Target::Program { main_class: None };

#[derive(Clone)]
pub(crate) struct Program {
    pub name: String,
    /// What pgoc compiles and CoreCLR runs.
    pub assembly: PathBuf,
    /// The name of the assembly that holds the corpus file's own code.
    pub own_assembly: String,
    /// Where it runs.
    pub folder: PathBuf,
    /// A hash of its assembly and of those beside it, which are all that a compiler can read of it.
    pub inputs: String,
    pub benchmarks: Vec<Benchmark>,
    /// A plain program has none.
    classes: Option<Classes>,
}

impl Program {
    fn new(file: &CorpusFile, assembly: PathBuf, own_assembly: &Path, benchmarks: Vec<Benchmark>) -> Result<Self> {
        let inputs =
            hash_of_assemblies(&assembly).map_err(|error| invalid(format!("cannot read its assemblies: {error}")))?;
        Ok(Self {
            name: file.program.clone(),
            assembly,
            own_assembly: own_assembly.file_stem().unwrap_or_default().display().to_string(),
            folder: file.folder().into(),
            inputs,
            benchmarks,
            classes: None,
        })
    }

    fn plain(file: &CorpusFile, assembly: &Path) -> Result<Self> {
        let benchmark = Benchmark::new(file.program.clone(), file.folder(), Form::Whole);
        Self::new(file, assembly.into(), assembly, vec![benchmark])
    }

    /// Of its name and its own IL.
    pub fn hash(&self) -> Result<String> {
        let own = self.assembly.with_file_name(format!("{}.dll", self.own_assembly));
        let own = if own.is_file() { &own } else { &self.assembly };
        let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        Ok(short_hash([self.name.clone().into_bytes(), read(&self.assembly)?, read(own)?]))
    }
}

/// Makes programs. Their assemblies last as long as it does.
pub(crate) struct Workshop<'a> {
    sdk: &'a Sdk,
    timeout: Duration,
    scratch: TempDir,
    cache: Cache,
    /// By name. Each is compiled on first use.
    tools: Mutex<HashMap<&'static str, Arc<Mutex<Option<PathBuf>>>>>,
    hosts: Hosts,
    /// By the path of a `.cs` file.
    groups: HashMap<PathBuf, Group>,
    /// Whether some cell compiles as it runs.
    is_for_jit: bool,
}

impl<'a> Workshop<'a> {
    pub fn new(sdk: &'a Sdk, experiment: &Experiment) -> Result<Self> {
        let workshop = Self {
            sdk,
            timeout: experiment.measurement.run_timeout(),
            scratch: TempDir::with_prefix("pgolab-").context("cannot make a scratch folder")?,
            cache: Cache::find()?,
            tools: Mutex::default(),
            hosts: Hosts::new(),
            groups: HashMap::new(),
            is_for_jit: experiment.is_for(Backend::RyuJit) || experiment.cells.iter().any(|it| it.mode() != Mode::Aot),
        };
        Ok(Self { groups: workshop.find_groups(&experiment.corpus)?, ..workshop })
    }

    /// Leaves no compiler running beside what is timed. Each later compilation starts one of its own.
    pub fn stop_compilers(&self) {
        self.hosts.dismiss();
    }

    pub fn role(&self, file: &CorpusFile) -> Role {
        self.groups.get(&file.path).map(|group| group.role).unwrap_or_default()
    }

    pub fn prepare(&self, file: &CorpusFile) -> Result<Program> {
        if file.is_assembly() {
            Program::plain(file, &file.path)
        } else if file.is_project() {
            self.build_project(file)
        } else {
            self.compile(file)
        }
    }

    fn build_project(&self, file: &CorpusFile) -> Result<Program> {
        let project = self.sdk.project(&file.path).map_err(blame_source)?;
        if let Some(program) = self.classes_of_project(file, &project)? {
            return Ok(program);
        }
        let imports = unpack(paths::FOR_MSBUILD, &self.new_folder()?)?;
        let properties =
            [("BeforeMicrosoftNETSdkTargets", imports[0].as_os_str()), ("PgolabHome", file.folder().as_os_str())];
        Program::plain(file, &project.build(&self.new_folder()?, &properties).map_err(blame_source)?)
    }

    fn compile(&self, file: &CorpusFile) -> Result<Program> {
        crate::read_text(&file.path).map_err(|error| invalid(format!("{error:#}")))?;
        let (folder, group) = (self.new_folder()?, self.groups.get(&file.path).cloned().unwrap_or_default());
        let mut sources = vec![file.path.clone()];
        if group.role == Role::Benchmarks || mentions_benchmarks(&file.path) {
            if let Some(program) = self.classes_of_file(file, &group)? {
                return Ok(program);
            }
            sources.extend(unpack(STAND_IN, &folder)?);
        }
        let assembly = folder.join("Program.dll");
        self.roslyn(file.folder(), &sources, &[], EXECUTABLE, &assembly)?;
        Program::plain(file, &assembly)
    }

    /// The `ryujit` back end's probe, as a plain program. Its assembly also has the clock for other plain programs.
    pub fn jit_tools(&self) -> Result<Program> {
        // No file of a corpus has an empty name.
        self.prepare(&CorpusFile { program: String::new(), path: self.tool(JIT_TOOLS, &[], "Pgolab.Jit.dll")? })
    }

    /// One of pgolab's own programs, with what it refers to beside it.
    fn tool(&self, sources: Sources, references: &[PathBuf], name: &'static str) -> Result<PathBuf> {
        let place = self.tools.lock().expect("looking up does not panic").entry(name).or_default().clone();
        let mut place = place.lock().expect("compiling does not panic");
        if let Some(tool) = &*place {
            return Ok(tool.clone());
        }
        let folder = self.new_folder()?;
        let (sources, output) = (unpack(sources, &folder)?, folder.join(name));
        let outcome = self
            .compile_once(&folder, Compilation { sources: &sources, references, target: EXECUTABLE, output: &output });
        interrupt::check()?;
        outcome.with_context(|| format!("cannot build pgolab's own {name}"))?;
        for reference in references {
            symlink(reference, folder.join(reference.file_name().expect("an assembly has a name")))?;
        }
        Ok(place.insert(output).clone())
    }

    fn roslyn(
        &self,
        home: &Path,
        sources: &[PathBuf],
        references: &[PathBuf],
        target: Target<'_>,
        output: &Path,
    ) -> Result<()> {
        self.compile_once(home, Compilation { sources, references, target, output })
            .map_err(|error| error.downcast().map_or_else(|other| other, blame_source))
    }

    /// Through the cache. `home` is where the program will run.
    fn compile_once(&self, home: &Path, compilation: Compilation<'_>) -> Result<()> {
        let Compilation { sources, references, target, output } = compilation;
        let name = output.file_name().expect("an assembly has a name");
        let mut key = Key::new("roslyn").with(self.sdk.sdk_version()).with(format!("{target:?} {name:?}"));
        for path in sources.iter().chain(references) {
            // The path of a user's file can end up in the assembly, by `[CallerFilePath]`.
            let place = if path.starts_with(&self.scratch) { Path::new("") } else { path };
            key = key.with(place.as_os_str().as_encoded_bytes()).with_file(path)?;
        }
        let made = self.new_folder()?;
        let (path_map, draft) = (paths::map(home, self.scratch.path(), sources), made.join(name));
        self.cache.fill(&key, &made, || {
            let is_hosted = !self.hosts.are_dismissed() && name != HOST;
            let host = is_hosted.then(|| self.tool(hosts::TOOL, &[], HOST)).transpose()?;
            let run_csc = |arguments: &[_]| match host.map(|host| self.hosts.run_csc(self.sdk, &host, arguments)) {
                Some(Ok(verdict)) => Ok(verdict),
                // Whatever killed a host, csc will say so, or meet no such trouble.
                _ => self.sdk.run_csc(arguments),
            };
            Ok(self.sdk.compile_through(Compilation { output: &draft, ..compilation }, &path_map, run_csc)?)
        })?;
        for file in fs::read_dir(&made)?.flatten() {
            fs::rename(file.path(), output.with_file_name(file.file_name()))?;
        }
        Ok(())
    }

    fn new_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(&self.scratch).context("cannot make a scratch folder")?.keep())
    }
}

fn assemblies_beside(file: &Path) -> io::Result<Vec<PathBuf>> {
    let beside = fs::read_dir(file.parent().expect("a file is in a folder"))?.flatten().map(|entry| entry.path());
    let is_assembly =
        |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dll")) && path.is_file();
    Ok(beside.filter(is_assembly).sorted().collect())
}

fn hash_of_assemblies(main: &Path) -> io::Result<String> {
    let mut parts = Vec::new();
    for path in [main.into()].into_iter().chain(assemblies_beside(main)?) {
        parts.push(short_hash([path.file_name().unwrap_or_default().as_encoded_bytes(), &fs::read(&path)?]));
    }
    Ok(short_hash(parts))
}

fn unpack(sources: &[(&str, &str)], folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for (name, text) in sources {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        paths.push(path);
    }
    Ok(paths)
}

/// Unless it is the machine that is at fault.
fn blame_source(error: SdkError) -> anyhow::Error {
    if matches!(error, SdkError::Io { .. }) { anyhow!(error) } else { invalid(error.to_string()).into() }
}

fn invalid(detail: String) -> Failure {
    Failure::new(Status::InvalidSource, detail)
}
