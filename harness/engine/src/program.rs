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
mod data_files;
mod discovery;
mod file_trace;
mod folders;
mod groups;
mod hosts;
mod paths;
mod projects;
mod runtime_settings;

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
pub(crate) use groups::Role;
use itertools::Itertools;
use pgoc_contract::{Backend, Mode};
use pgoc_sdk::{Compilation, Sdk, SdkError, Target};
use tempfile::TempDir;

use self::classes::{Classes, STAND_IN, lacks_a_name, mentions_benchmarks};
use self::groups::Group;
use self::hosts::Hosts;
use self::projects::{WorkingFolder, binding_directives, refuse_other_directives};
use crate::benchmark::{Benchmark, Form};
use crate::cache::Key;
use crate::coreclr::CoreClr;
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
    /// The scratch folder that holds `folder`, unless that is the user's own.
    scratch_above_folder: Option<PathBuf>,
    /// A hash of its assembly, its dependencies and its runtime settings, which are all that a compiler can read of it.
    pub inputs: String,
    /// A hash of the files that its benchmarks read, once [`Workshop::hash_of_data`] has been asked.
    pub data: Option<String>,
    pub benchmarks: Vec<Benchmark>,
    /// Tell of its classes that were passed over.
    pub notes: Vec<String>,
    /// A plain program has none.
    classes: Option<Classes>,
}

impl Program {
    fn new(
        file: &CorpusFile,
        assembly: PathBuf,
        own_assembly: &Path,
        home: WorkingFolder,
        benchmarks: Vec<Benchmark>,
    ) -> Result<Self> {
        let inputs =
            hash_of_inputs(&assembly).map_err(|error| invalid(format!("cannot read its assemblies: {error}")))?;
        Ok(Self {
            name: file.program.clone(),
            assembly,
            own_assembly: own_assembly.file_stem().unwrap_or_default().display().to_string(),
            folder: home.path,
            scratch_above_folder: home.scratch,
            inputs,
            data: None,
            benchmarks,
            notes: Vec::new(),
            classes: None,
        })
    }

    fn plain(file: &CorpusFile, assembly: &Path, home: WorkingFolder) -> Result<Self> {
        let benchmark = Benchmark::new(file.program.clone(), &home.path, Form::Whole);
        Self::new(file, assembly.into(), assembly, home, vec![benchmark])
    }

    /// Of its name, its own IL and its runtime settings.
    pub fn hash(&self) -> Result<String> {
        let own = self.assembly.with_file_name(format!("{}.dll", self.own_assembly));
        let own = if own.is_file() { &own } else { &self.assembly };
        let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let settings = runtime_settings::files_of(&self.assembly).map(|file| fs::read(file).unwrap_or_default());
        Ok(short_hash([self.name.clone().into_bytes(), read(&self.assembly)?, read(own)?].into_iter().chain(settings)))
    }
}

/// Makes programs. Their assemblies last as long as it does.
pub(crate) struct Workshop<'a> {
    sdk: &'a Sdk,
    coreclr: CoreClr<'a>,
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
            coreclr: CoreClr::for_experiment(sdk, experiment),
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
        let group = &self.groups.get(&file.path).cloned().unwrap_or_default();
        if file.is_assembly() {
            return self.program_of_assembly(file, &file.path, WorkingFolder::of(file));
        } else if file.is_project() || !binding_directives(&file.path)?.is_empty() {
            return self.build_project(file, group);
        }
        match Failure::contain(self.compile(file, group))? {
            // Its `#:` lines ask for BenchmarkDotNet, whose dependencies may have what is missing.
            Err(failure) if lacks_a_name(&failure) && !pgoc_sdk::directives(&file.path)?.is_empty() => {
                self.build_project(file, group)
            }
            outcome => Ok(outcome?),
        }
    }

    /// With Roslyn alone, which is several times as quick as MSBuild.
    fn compile(&self, file: &CorpusFile, group: &Group) -> Result<Program> {
        refuse_other_directives(file, &group.needs)?;
        let (folder, mut sources) = (self.new_folder()?, vec![file.path.clone()]);
        if group.role == Role::Benchmarks || mentions_benchmarks(&file.path) {
            if let Some(program) = self.classes_of_file(file, group)? {
                return Ok(program);
            }
            sources.extend(unpack(STAND_IN, &folder)?);
        }
        let assembly = folder.join("Program.dll");
        self.roslyn(file.folder(), &sources, &[], EXECUTABLE, &assembly)?;
        Program::plain(file, &assembly, WorkingFolder::of(file))
    }

    /// The `ryujit` back end's probe, as a plain program. Its assembly also has the clock for other plain programs.
    pub fn jit_tools(&self) -> Result<Program> {
        // No file of a corpus has an empty name.
        let file = &CorpusFile { program: String::new(), path: self.tool(JIT_TOOLS, &[], "Pgolab.Jit.dll")? };
        Program::plain(file, &file.path, WorkingFolder::of(file))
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

    /// Runs the user's code on CoreCLR as the back end would. It has cultures even where pgoc does not, so that a
    /// benchmark that needs them is listed, and then refused by name.
    fn command_for(&self, assembly: &Path) -> Command {
        self.coreclr.launcher_with_cultures(assembly).unwrap_or_else(|| self.coreclr.launcher(assembly)).command()
    }

    fn new_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(&self.scratch).context("cannot make a scratch folder")?.keep())
    }
}

fn hash_of_inputs(main: &Path) -> io::Result<String> {
    let folder = main.parent().expect("a file is in a folder");
    let is_code = |name: &PathBuf| {
        name.extension().is_some_and(|it| it.eq_ignore_ascii_case("dll") || it.eq_ignore_ascii_case("so"))
    };
    let beside = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_code).sorted();
    let for_each_system = folder.join("runtimes");
    let for_each_system = folders::files_below(&for_each_system).into_iter().map(|file| for_each_system.join(file));
    let others = beside.chain(for_each_system).chain(runtime_settings::files_of(main)).filter(|path| path.is_file());

    let mut parts = Vec::new();
    for path in [main.into()].into_iter().chain(others) {
        let name = path.strip_prefix(folder).unwrap_or(&path);
        parts.push(short_hash([name.as_os_str().as_encoded_bytes(), &fs::read(&path)?]));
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
