//! Turns a file of the corpus into an assembly for pgoc, and a list of the benchmarks in it. This happens once for
//! each file, whatever the number of cells.
//!
//! A file of BenchmarkDotNet classes is compiled as `Program.dll`, with our stand-in for that package. The discovery
//! tool reflects on it and writes `Driver.dll`'s source. The driver is an assembly of its own so that the file may
//! keep its `Main` or its top-level statements.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgoc_contract::{Backend, Mode};
use pgoc_sdk::{Compilation, Sdk, SdkError, Target};
use serde::Deserialize;
use tempfile::TempDir;

use crate::benchmark::{Benchmark, Form};
use crate::cache::Key;
use crate::experiment::{CorpusFile, Experiment};
use crate::{Cache, Failure, Status, process, short_hash};

/// C# files that pgolab carries within it, each as its name and its text.
type Sources = &'static [(&'static str, &'static str)];

macro_rules! sources {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../csharp/", $folder, "/", $name)))),+]
    };
}

const STAND_IN: Sources = sources!("stand-in": "BenchmarkDotNet.cs");
const DRIVER: Sources = sources!("driver": "Driver.cs");
const JIT_DRIVER: Sources = sources!("driver": "Driver.cs", "Tiers.cs");
const JIT_TOOLS: Sources = sources!("jit": "Probe.cs", "StartupHook.cs");
const DISCOVERY: Sources = sources!("discovery":
    "Attributes.cs", "Case.cs", "DriverWriter.cs", "Program.cs", "ResultWriter.cs", "Syntax.cs", "Value.cs");

const EXECUTABLE: Target<'static> = Target::Program { main_class: None };

/// Roslyn's error for top-level statements in a library.
const NEEDS_TO_BE_EXECUTABLE: &str = "error CS8805";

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
}

impl Program {
    /// Of its name and its own IL.
    pub fn hash(&self) -> Result<String> {
        let own = self.assembly.with_file_name(format!("{}.dll", self.own_assembly));
        let own = if own.is_file() { &own } else { &self.assembly };
        let read = |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        Ok(short_hash([self.name.clone().into_bytes(), read(&self.assembly)?, read(own)?]))
    }
}

/// One entry of the discovery tool's list.
#[derive(Deserialize)]
struct Case {
    name: String,
    operations_per_call: u64,
    repeatable: bool,
}

/// Makes programs. Their assemblies last as long as it does.
pub(crate) struct Workshop<'a> {
    sdk: &'a Sdk,
    timeout: Duration,
    scratch: TempDir,
    cache: Cache,
    /// Compiled on first use.
    discovery: Mutex<Option<PathBuf>>,
    /// Whether some cell compiles as it runs.
    is_for_jit: bool,
}

impl<'a> Workshop<'a> {
    pub fn new(sdk: &'a Sdk, experiment: &Experiment) -> Result<Self> {
        let timeout = experiment.measurement.run_timeout();
        let scratch = TempDir::with_prefix("pgolab-").context("cannot make a scratch folder")?;
        Ok(Self {
            sdk,
            timeout,
            scratch,
            cache: Cache::find()?,
            discovery: Mutex::default(),
            is_for_jit: experiment.is_for(Backend::RyuJit) || experiment.cells.iter().any(|it| it.mode() != Mode::Aot),
        })
    }

    pub fn prepare(&self, file: &CorpusFile) -> Result<Program> {
        let (assembly, cases) = if file.is_assembly() {
            (file.path.clone(), Vec::new())
        } else if file.is_project() {
            (self.build_project(&file.path)?, Vec::new())
        } else {
            self.compile(file)?
        };
        let own_assembly = if cases.is_empty() {
            assembly.file_stem().unwrap_or_default().display().to_string()
        } else {
            "Program".into()
        };
        let benchmarks = if cases.is_empty() {
            vec![Benchmark::new(file.program.clone(), file.folder(), Form::Whole)]
        } else {
            benchmarks_of(file, cases)
        };
        let inputs =
            hash_of_assemblies(&assembly).map_err(|error| invalid(format!("cannot read its assemblies: {error}")))?;
        Ok(Program {
            name: file.program.clone(),
            inputs,
            assembly,
            own_assembly,
            folder: file.folder().into(),
            benchmarks,
        })
    }

    fn build_project(&self, project: &Path) -> Result<PathBuf> {
        match self.sdk.build_project(project, &self.new_folder()?) {
            Err(error @ SdkError::Io { .. }) => Err(error.into()),
            outcome => Ok(outcome.map_err(|rejection| invalid(rejection.to_string()))?),
        }
    }

    /// A plain program has no cases.
    fn compile(&self, file: &CorpusFile) -> Result<(PathBuf, Vec<Case>)> {
        let folder = self.new_folder()?;
        let program = folder.join("Program.dll");
        let mut sources = vec![file.path.clone()];
        let text = crate::read_text(&file.path).map_err(|error| invalid(format!("{error:#}")))?;
        if !text.contains("BenchmarkDotNet") && !text.contains("[Benchmark") {
            self.roslyn(&sources, &[], EXECUTABLE, &program)?;
            return Ok((program, Vec::new()));
        }

        sources.extend(unpack(STAND_IN, &folder)?);
        match Failure::contain(self.roslyn(&sources, &[], Target::Library, &program))? {
            Err(failure) if failure.detail.contains(NEEDS_TO_BE_EXECUTABLE) => {
                self.roslyn(&sources, &[], EXECUTABLE, &program)?;
            }
            outcome => outcome?,
        }

        let generated = folder.join("Cases.cs");
        let cases = self.discover(file, &program, &generated)?;
        if cases.is_empty() {
            // It only speaks of benchmarks, perhaps in a comment.
            self.roslyn(&sources, &[], EXECUTABLE, &program)?;
            return Ok((program, cases));
        }
        let driver = folder.join("Driver.dll");
        let sources = [unpack(if self.is_for_jit { JIT_DRIVER } else { DRIVER }, &folder)?, vec![generated]].concat();
        Failure::contain(self.roslyn(&sources, &[program], EXECUTABLE, &driver))?
            .map_err(|failure| invalid(format!("in the driver generated for its benchmarks, {}", failure.detail)))?;
        Ok((driver, cases))
    }

    fn discover(&self, file: &CorpusFile, program: &Path, generated: &Path) -> Result<Vec<Case>> {
        let listing = generated.with_extension("json");
        let mut command = self.sdk.coreclr(&self.discovery_tool()?);
        command.args([program, &listing, generated]).current_dir(file.folder());
        let finished = process::run(&mut command, self.timeout)
            .map_err(|error| Failure::restate(error, |_| Status::InvalidSource))?;
        match fs::read(&listing) {
            Ok(json) if finished.status.success() => Ok(serde_json::from_slice(&json)?),
            _ => bail!(invalid(format!("cannot list the benchmarks: {}", finished.stderr.trim_end()))),
        }
    }

    fn discovery_tool(&self) -> Result<PathBuf> {
        let mut compiled = self.discovery.lock().expect("compiling does not panic");
        if let Some(tool) = &*compiled {
            return Ok(tool.clone());
        }
        let tool = self.tool(DISCOVERY, "Discovery.dll").context("cannot build the tool that finds benchmarks")?;
        Ok(compiled.insert(tool).clone())
    }

    /// The `ryujit` back end's probe, as a plain program. Its assembly also has the clock for other plain programs.
    pub fn jit_tools(&self) -> Result<Program> {
        let path = self.tool(JIT_TOOLS, "Pgolab.Jit.dll").context("cannot build the probe")?;
        // No file of a corpus has an empty name.
        self.prepare(&CorpusFile { program: String::new(), path })
    }

    fn tool(&self, sources: Sources, name: &str) -> Result<PathBuf> {
        let folder = self.new_folder()?;
        let (sources, output) = (unpack(sources, &folder)?, folder.join(name));
        self.compile_once(Compilation { sources: &sources, references: &[], target: EXECUTABLE, output: &output })?;
        Ok(output)
    }

    fn roslyn(&self, sources: &[PathBuf], references: &[PathBuf], target: Target<'_>, output: &Path) -> Result<()> {
        self.compile_once(Compilation { sources, references, target, output }).map_err(|error| {
            match error.downcast_ref() {
                Some(rejection @ SdkError::Rejected(_)) => invalid(rejection.to_string()).into(),
                _ => error,
            }
        })
    }

    /// Through the cache.
    fn compile_once(&self, compilation: Compilation<'_>) -> Result<()> {
        let Compilation { sources, references, target, output } = compilation;
        let name = output.file_name().expect("an assembly has a name");
        let mut key = Key::new("roslyn").with(self.sdk.sdk_version()).with(format!("{target:?} {name:?}"));
        for path in sources.iter().chain(references) {
            // The path of a user's file can end up in the assembly, by `[CallerFilePath]`.
            let place = if path.starts_with(&self.scratch) { Path::new("") } else { path };
            key = key.with(place.as_os_str().as_encoded_bytes()).with_file(path)?;
        }
        let made = self.new_folder()?;
        self.cache
            .fill(&key, &made, || Ok(self.sdk.compile(Compilation { output: &made.join(name), ..compilation })?))?;
        for file in fs::read_dir(&made)?.flatten() {
            fs::rename(file.path(), output.with_file_name(file.file_name()))?;
        }
        Ok(())
    }

    fn new_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(&self.scratch).context("cannot make a scratch folder")?.keep())
    }
}

fn hash_of_assemblies(main: &Path) -> io::Result<String> {
    let beside = fs::read_dir(main.parent().expect("a file is in a folder"))?.flatten().map(|entry| entry.path());
    let is_assembly =
        |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dll")) && path.is_file();
    let mut parts = Vec::new();
    for path in [main.into()].into_iter().chain(beside.filter(is_assembly).sorted()) {
        parts.push(short_hash([path.file_name().unwrap_or_default().as_encoded_bytes(), &fs::read(&path)?]));
    }
    Ok(short_hash(parts))
}

/// Cases whose values are described alike, such as two arrays of one length, are told apart by a number.
fn benchmarks_of(file: &CorpusFile, cases: Vec<Case>) -> Vec<Benchmark> {
    let mut uses = HashMap::new();
    let benchmark = |(index, Case { name, operations_per_call, repeatable })| {
        let count = *uses.entry(String::clone(&name)).and_modify(|count| *count += 1).or_insert(1);
        let suffix = if count > 1 { format!("#{count}") } else { String::new() };
        let form = Form::Case { index, operations_per_call, repeatable };
        Benchmark::new(format!("{}:{name}{suffix}", file.program), file.folder(), form)
    };
    cases.into_iter().enumerate().map(benchmark).collect()
}

fn unpack(sources: Sources, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for (name, text) in sources {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        paths.push(path);
    }
    Ok(paths)
}

fn invalid(detail: String) -> Failure {
    Failure::new(Status::InvalidSource, detail)
}
