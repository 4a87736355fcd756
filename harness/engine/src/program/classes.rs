//! Programs made of BenchmarkDotNet classes.
//!
//! They are compiled as a library, with our stand-in where that package is not at hand. The discovery tool reflects on
//! the library and writes `Driver.dll`'s source. The driver is an assembly of its own so that the library may be a whole
//! project, or already built.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::Target;

use super::discovery::{CASES_FILE, Case, Listing, Request};
use super::groups::Group;
use super::projects::WorkingFolder;
use super::{EXECUTABLE, Program, Sources, Workshop, folders, invalid, runtime_settings, unpack};
use crate::Failure;
use crate::benchmark::{Benchmark, Form};
use crate::experiment::CorpusFile;

/// How the names of its packages and namespaces begin.
pub(super) const PACKAGE: &str = "BenchmarkDotNet";

pub(super) const STAND_IN: Sources = sources!("stand-in": "BenchmarkDotNet.cs", "Consumer.cs", "Additions.cs");
/// The part of it that can be in another assembly than the benchmarks.
pub(super) const STAND_IN_LIBRARY: Sources = STAND_IN.split_at(2).0;
/// The sources that every driver has.
const DRIVER: Sources = sources!("driver": "Case.cs", "Channel.cs", "Driver.cs", "Result.cs");
/// The sources that a driver also has if some cell compiles as it runs.
const DRIVER_FOR_JIT: Sources = sources!("driver": "Tiers.cs");

const DRIVER_FILE: &str = "Driver.dll";

/// How Roslyn names the part of a driver that is for one case. Its position follows.
const CASE_SOURCE: &str = "pgolab-case-";

/// Roslyn's errors for a type or a namespace that it cannot find.
const UNKNOWN_NAME: [&str; 2] = ["error CS0246", "error CS0234"];

/// What a driver is made from.
#[derive(Clone)]
pub(super) struct Classes {
    library: PathBuf,
    request: Request,
    case_count: usize,
}

pub(super) fn is_its_package(name: &str) -> bool {
    name.to_lowercase().starts_with(&PACKAGE.to_lowercase())
}

/// Whether a source or an assembly may have benchmarks. It may only speak of them, in a comment.
pub(super) fn mentions_benchmarks(file: &Path) -> bool {
    crate::read_text(file).is_ok_and(|text| text.contains(PACKAGE) || text.contains("[Benchmark"))
}

pub(super) fn lacks_a_name(failure: &Failure) -> bool {
    UNKNOWN_NAME.iter().any(|code| failure.detail.contains(code))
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
        self.drive_all(file, &library, WorkingFolder::of(file), group)
    }

    /// For one that is already built: its benchmarks, or else the whole of it.
    pub(super) fn program_of_assembly(
        &self,
        file: &CorpusFile,
        assembly: &Path,
        home: WorkingFolder,
    ) -> Result<Program> {
        if mentions_benchmarks(assembly) {
            let (original, copy) = (assembly.with_file_name(""), self.new_folder()?);
            folders::fill(&copy, &original, &original)
                .with_context(|| format!("cannot copy {}", original.display()))?;
            let library = copy.join(assembly.file_name().expect("an assembly has a name"));
            if let Some(program) = self.drive_all(file, &library, home.clone(), &Group::default())? {
                return Ok(program);
            }
        }
        Program::plain(file, assembly, home)
    }

    /// Nothing, if the library has no benchmarks. It must be in a scratch folder, since the driver goes beside it.
    pub(super) fn drive_all(
        &self,
        file: &CorpusFile,
        library: &Path,
        home: WorkingFolder,
        group: &Group,
    ) -> Result<Option<Program>> {
        let driver = library.with_file_name(DRIVER_FILE);
        ensure!(!driver.exists(), invalid(format!("pgolab needs the name {DRIVER_FILE}; change that AssemblyName")));
        let mut request = Request { foreign: group.foreign.clone(), ..Request::default() };
        let mut listing = self.discover(library, &home.path, &mut request)?;
        if listing.cases.is_empty() {
            ensure!(listing.notes.is_empty(), invalid(listing.notes.join("\n")));
            return Ok(None);
        }

        // The driver is made again without the cases that it cannot call.
        let mut uncallable = BTreeMap::new();
        while let Err(failure) = Failure::contain(self.compile_driver(&driver, &listing))? {
            let count = uncallable.len();
            uncallable.extend(failure.detail.lines().rev().filter_map(blamed_case));
            if uncallable.len() == count {
                bail!(invalid(format!("in the driver generated for its benchmarks, {}", failure.detail)));
            }
            request.left_out = uncallable.keys().copied().collect();
            listing = self.discover(library, &home.path, &mut request)?;
        }
        for (position, case) in listing.cases.iter_mut().enumerate() {
            case.problem = uncallable.remove(&position).or(case.problem.take());
        }

        runtime_settings::pass_on(library, &driver)?;
        let classes = Some(Classes { library: library.into(), request, case_count: listing.cases.len() });
        let benchmarks = benchmarks_of(file, &home.path, listing.cases);
        Ok(Some(Program { classes, notes: listing.notes, ..Program::new(file, driver, library, home, benchmarks)? }))
    }

    /// Replaces a program's driver with one that can run only these of its benchmarks.
    pub fn drive_only(&self, program: &mut Program, kept: &[Benchmark]) -> Result<()> {
        let classes = program.classes.as_ref().expect("a plain program has only one benchmark");
        let is_kept = |case| kept.iter().any(|it| matches!(it.form, Form::Case { index, .. } if index == case));
        let mut request = classes.request.clone();
        request.left_out.extend((0..classes.case_count).filter(|&case| !is_kept(case)));
        self.compile_driver(&program.assembly, &self.discover(&classes.library, &program.folder, &mut request)?)?;
        runtime_settings::pass_on(&classes.library, &program.assembly)?;
        program.inputs = super::hash_of_inputs(&program.assembly)?;
        Ok(())
    }

    fn compile_driver(&self, driver: &Path, listing: &Listing) -> Result<()> {
        // Its sources stay beside it, where `versus` finds them to compile for Mono.
        let folder = driver.parent().expect("a file is in a folder");
        let mut sources = unpack(DRIVER, folder)?;
        if self.is_for_jit {
            sources.extend(unpack(DRIVER_FOR_JIT, folder)?);
        }
        sources.push(folder.join(CASES_FILE));
        let references = listing.references.iter().sorted_by_key(|path| path.file_name()).cloned().collect_vec();
        self.roslyn(self.scratch.path(), &sources, &references, EXECUTABLE, driver)
    }
}

/// The position of the case that one of Roslyn's errors is in, and the problem.
fn blamed_case(line: &str) -> Option<(usize, String)> {
    let (position, rest) = line.split_once(CASE_SOURCE)?.1.split_once('(')?;
    Some((position.parse().ok()?, format!("C# cannot call it with its values: {}", rest.split_once("): ")?.1)))
}

fn with_advice(failure: Failure) -> Failure {
    let advice = "If another file or a package has what is missing, give pgolab that file too, or the project.";
    if lacks_a_name(&failure) { failure.advising(advice) } else { failure }
}

/// Cases whose values are described alike, such as two arrays of one length, are told apart by a number.
fn benchmarks_of(file: &CorpusFile, working_folder: &Path, cases: Vec<Case>) -> Vec<Benchmark> {
    let mut uses = HashMap::new();
    let benchmark = |(index, Case { name, operations_per_call, repeatable, problem })| {
        let count = *uses.entry(String::clone(&name)).and_modify(|count| *count += 1).or_insert(1);
        let suffix = if count > 1 { format!("#{count}") } else { String::new() };
        let form = Form::Case { index, operations_per_call, repeatable };
        let mut benchmark = Benchmark::new(format!("{}:{name}{suffix}", file.program), working_folder, form);
        benchmark.refusal = Option::map(problem, invalid);
        benchmark
    };
    cases.into_iter().enumerate().map(benchmark).collect()
}
