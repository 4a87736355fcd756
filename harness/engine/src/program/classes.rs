//! Programs made of BenchmarkDotNet classes.
//!
//! They are compiled as a library, with our stand-in for that package. The discovery tool reflects on the library and
//! writes `Driver.dll`'s source. The driver is an assembly of its own so that the library may be a whole project.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::{Project, Target};
use serde::Deserialize;

use super::groups::Group;
use super::{EXECUTABLE, Program, Sources, Workshop, assemblies_beside, blame_source, invalid, paths, unpack};
use crate::benchmark::{Benchmark, Form};
use crate::experiment::CorpusFile;
use crate::{Failure, Status, process};

pub(super) const STAND_IN: Sources = sources!("stand-in": "BenchmarkDotNet.cs");
const MSBUILD_IMPORTS: Sources = sources!("stand-in": "Retarget.targets", "StandIn.targets", "BenchmarkDotNet.cs");
/// The sources that every driver has.
const DRIVER: Sources = sources!("driver": "Case.cs", "Channel.cs", "Driver.cs", "Result.cs");
/// The sources that a driver also has if some cell compiles as it runs.
const DRIVER_FOR_JIT: Sources = sources!("driver": "Tiers.cs");
const DISCOVERY: Sources = sources!("discovery":
    "Attributes.cs", "Case.cs", "DriverWriter.cs", "Program.cs", "ResultWriter.cs", "Syntax.cs", "Value.cs");

const DRIVER_FILE: &str = "Driver.dll";
/// The part of a driver that discovery writes.
const CASES_FILE: &str = "Cases.cs";

/// Roslyn's error for a type that it cannot find.
const UNKNOWN_TYPE: &str = "error CS0246";

/// What a driver is made from.
#[derive(Clone)]
pub(super) struct Classes {
    library: PathBuf,
    /// As in [`Group`].
    foreign: Vec<String>,
    case_count: usize,
}

/// One entry of the discovery tool's list.
#[derive(Deserialize)]
struct Case {
    name: String,
    operations_per_call: u64,
    repeatable: bool,
}

/// Whether a file may have benchmarks. It may only speak of them, in a comment.
pub(super) fn mentions_benchmarks(source: &Path) -> bool {
    crate::read_text(source).is_ok_and(|text| text.contains("BenchmarkDotNet") || text.contains("[Benchmark"))
}

impl Program {
    /// The sources of its driver, without those that wait for a JIT.
    pub fn driver_sources(&self) -> impl Iterator<Item = PathBuf> {
        let names = DRIVER.iter().map(|(name, _)| *name).chain([CASES_FILE]);
        names.map(|name| self.assembly.with_file_name(name))
    }
}

impl Workshop<'_> {
    /// Nothing, if the file has no benchmarks after all.
    pub(super) fn classes_of_file(&self, file: &CorpusFile, group: &Group) -> Result<Option<Program>> {
        let folder = self.new_folder()?;
        let (library, stand_in) = (folder.join("Program.dll"), unpack(STAND_IN, &folder)?);
        let compile =
            |own: &[PathBuf]| self.roslyn(file.folder(), &[own, &stand_in].concat(), &[], Target::Library, &library);
        let own = [std::slice::from_ref(&file.path), &group.needs].concat();
        if Failure::contain(compile(&own))?.is_err() {
            Failure::contain(compile(&self.trim(&own)?))?.map_err(with_advice)?;
        }
        self.drive_all(file, library, group.foreign.clone())
    }

    pub(super) fn classes_of_project(&self, file: &CorpusFile, project: &Project<'_>) -> Result<Option<Program>> {
        let uses_package = project.packages().any(|name| name.to_lowercase().starts_with("benchmarkdotnet"));
        if !file.is_csharp_project() || !(uses_package || project.sources().any(mentions_benchmarks)) {
            return Ok(None);
        }
        let (imports, tool) =
            (unpack(&[MSBUILD_IMPORTS, paths::FOR_MSBUILD].concat(), &self.new_folder()?)?, self.sources_tool()?);
        let properties = [
            ("BeforeMicrosoftNETSdkTargets", imports[0].as_os_str()),
            ("PgolabProject", file.path.file_name().unwrap_or_default()),
            ("PgolabHome", file.folder().as_os_str()),
            ("PgolabTool", tool.as_os_str()),
        ];
        let library = project.build_with(&self.new_folder()?, &properties).map_err(blame_source)?;
        let is_free = !library.with_file_name(DRIVER_FILE).exists();
        ensure!(is_free, invalid(format!("pgolab needs the name {DRIVER_FILE}; change that project's AssemblyName")));
        self.drive_all(file, library, Vec::new())
    }

    fn drive_all(&self, file: &CorpusFile, library: PathBuf, foreign: Vec<String>) -> Result<Option<Program>> {
        let classes = Classes { library, foreign, case_count: 0 };
        let (cases, generated) = self.discover(&classes, file.folder(), &[])?;
        if cases.is_empty() {
            return Ok(None);
        }
        let classes = Classes { case_count: cases.len(), ..classes };
        let driver = self.compile_driver(&classes, generated)?;
        let program = Program::new(file, driver, &classes.library, benchmarks_of(file, cases))?;
        Ok(Some(Program { classes: Some(classes), ..program }))
    }

    /// Replaces a program's driver with one that can run only these of its benchmarks.
    pub fn drive_only(&self, program: &mut Program, kept: &[Benchmark]) -> Result<()> {
        let classes = program.classes.as_ref().expect("a plain program has only one benchmark");
        let is_kept = |case| kept.iter().any(|it| matches!(it.form, Form::Case { index, .. } if index == case));
        let left_out = (0..classes.case_count).filter(|&case| !is_kept(case)).collect_vec();
        let (_, generated) = self.discover(classes, &program.folder, &left_out)?;
        program.inputs = super::hash_of_assemblies(&self.compile_driver(classes, generated)?)?;
        Ok(())
    }

    /// Also gives the source of a driver.
    fn discover(&self, classes: &Classes, working_folder: &Path, left_out: &[usize]) -> Result<(Vec<Case>, PathBuf)> {
        let generated = self.new_folder()?.join(CASES_FILE);
        let listing = generated.with_extension("json");
        let mut command = self.sdk.coreclr(&self.tool(DISCOVERY, &[], "Discovery.dll")?);
        command.args([&classes.library, &listing, &generated]).current_dir(working_folder);
        command.args(&classes.foreign).args(left_out.iter().map(usize::to_string));
        let finished = process::run(&mut command, self.timeout)
            .map_err(|error| Failure::restate(error, |_| Status::InvalidSource))?;
        match fs::read(&listing) {
            Ok(json) if finished.status.success() => Ok((serde_json::from_slice(&json)?, generated)),
            _ => bail!(invalid(format!("cannot list the benchmarks: {}", finished.stderr.trim_end()))),
        }
    }

    fn compile_driver(&self, classes: &Classes, generated: PathBuf) -> Result<PathBuf> {
        let driver = classes.library.with_file_name(DRIVER_FILE);
        // Its sources stay beside it, where `versus` finds them to compile for Mono.
        let (folder, cases) = (driver.parent().expect("a file is in a folder"), driver.with_file_name(CASES_FILE));
        let mut sources = unpack(DRIVER, folder)?;
        if self.is_for_jit {
            sources.extend(unpack(DRIVER_FOR_JIT, folder)?);
        }
        fs::rename(generated, &cases)?;
        sources.push(cases);
        let references = assemblies_beside(&driver)?.into_iter().filter(|path| *path != driver).collect_vec();
        Failure::contain(self.roslyn(self.scratch.path(), &sources, &references, EXECUTABLE, &driver))?
            .map_err(|failure| invalid(format!("in the driver generated for its benchmarks, {}", failure.detail)))?;
        Ok(driver)
    }
}

fn with_advice(failure: Failure) -> Failure {
    let advice = "If another file or a package has what is missing, give pgolab that file too, or the project.";
    if failure.detail.contains(UNKNOWN_TYPE) { failure.advising(advice) } else { failure }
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
