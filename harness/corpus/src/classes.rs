//! Programs made of BenchmarkDotNet classes.
//!
//! They are compiled as a library, with our stand-in where that package is not at hand. The discovery tool reflects on
//! the library and writes `Driver.dll`'s source. The driver is an assembly of its own so that the library may be a whole
//! project, or already built.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::Target;
use pgolab_model::{CorpusFile, Failure};

use crate::benchmark::{Benchmark, Form};
use crate::csharp::{CSharpCompiler, EXECUTABLE};
use crate::discovery::{Case, Listing, discover};
use crate::embedded::{CASES_FILE, DRIVER, DRIVER_FOR_JIT, STAND_IN, unpack};
use crate::groups::{Group, trim};
use crate::program::{Classes, DiscoveryRequest, Program, assembly_name};
use crate::runtime_settings;

const DRIVER_FILE: &str = "Driver.dll";

/// How Roslyn names the part of a driver that is for one case. Its position follows.
const CASE_SOURCE: &str = "pgolab-case-";

/// Roslyn's errors for a type or a namespace that it cannot find.
const UNKNOWN_NAME: [&str; 2] = ["error CS0246", "error CS0234"];

pub(crate) fn lacks_a_name(failure: &Failure) -> bool {
    UNKNOWN_NAME.iter().any(|code| failure.detail.contains(code))
}

/// Nothing, if the file has no benchmarks after all.
pub(crate) fn classes_of_file(csharp: &CSharpCompiler, file: &CorpusFile, group: &Group) -> Result<Option<Program>> {
    let folder = csharp.new_folder()?;
    let (library, stand_in) = (folder.join("Program.dll"), unpack(STAND_IN, &folder)?);
    let compile =
        |own: &[PathBuf]| csharp.compile(file.folder(), &[own, &stand_in].concat(), &[], Target::Library, &library);
    let own = [std::slice::from_ref(&file.path), &group.needs].concat();
    if Failure::contain(compile(&own))?.is_err() {
        Failure::contain(compile(&trim(csharp, &own)?))?.map_err(with_advice)?;
    }
    drive_all(csharp, file, &library, file.folder(), group)
}

/// Nothing, if the library has no benchmarks. It must be in a scratch folder, since the driver goes beside it.
pub(crate) fn drive_all(
    csharp: &CSharpCompiler,
    file: &CorpusFile,
    library: &Path,
    home: &Path,
    group: &Group,
) -> Result<Option<Program>> {
    let driver = library.with_file_name(DRIVER_FILE);
    ensure!(
        !driver.exists(),
        Failure::invalid_source(format!("pgolab needs the name {DRIVER_FILE}; change that AssemblyName"))
    );
    let mut request = DiscoveryRequest { foreign: group.foreign.clone(), ..DiscoveryRequest::default() };
    let mut listing = discover(csharp, library, home, &mut request)?;
    if listing.cases.is_empty() {
        ensure!(listing.notes.is_empty(), Failure::invalid_source(listing.notes.join("\n")));
        return Ok(None);
    }

    // The driver is made again without the cases that it cannot call.
    let mut uncallable = BTreeMap::new();
    while let Err(failure) = Failure::contain(compile_driver(csharp, &driver, &listing))? {
        let count = uncallable.len();
        uncallable.extend(failure.detail.lines().rev().filter_map(blamed_case));
        if uncallable.len() == count {
            bail!(Failure::invalid_source(format!("in the driver generated for its benchmarks, {}", failure.detail)));
        }
        request.left_out = uncallable.keys().copied().collect();
        listing = discover(csharp, library, home, &mut request)?;
    }
    for (position, case) in listing.cases.iter_mut().enumerate() {
        case.problem = uncallable.remove(&position).or(case.problem.take());
    }

    runtime_settings::pass_on(library, &driver)?;
    let classes = Some(Classes { library: library.into(), request, case_count: listing.cases.len() });
    let benchmarks = benchmarks_of(file, home, listing.cases);
    let program = Program::new(file.program.clone(), driver, home.into(), benchmarks);
    let mut program = Program { own_assembly: assembly_name(library), classes, notes: listing.notes, ..program };
    program.hash_inputs()?;
    Ok(Some(program))
}

/// Replaces a program's driver with one that can run only these of its benchmarks.
pub(crate) fn drive_only(csharp: &CSharpCompiler, program: &mut Program, kept: &[Benchmark]) -> Result<()> {
    let classes = program.classes.as_ref().expect("a plain program has only one benchmark");
    let is_kept = |case| kept.iter().any(|it| matches!(it.form, Form::Case { index, .. } if index == case));
    let mut request = classes.request.clone();
    request.left_out.extend((0..classes.case_count).filter(|&case| !is_kept(case)));
    compile_driver(csharp, &program.assembly, &discover(csharp, &classes.library, &program.folder, &mut request)?)?;
    runtime_settings::pass_on(&classes.library, &program.assembly)?;
    Ok(program.hash_inputs()?)
}

fn compile_driver(csharp: &CSharpCompiler, driver: &Path, listing: &Listing) -> Result<()> {
    // Its sources stay beside it, where `versus` finds them to compile for Mono.
    let folder = driver.parent().expect("a file is in a folder");
    let mut sources = unpack(DRIVER, folder)?;
    if csharp.coreclr.conditions.compiles_as_it_runs {
        sources.extend(unpack(DRIVER_FOR_JIT, folder)?);
    }
    sources.push(folder.join(CASES_FILE));
    let references = listing.references.iter().sorted_by_key(|path| path.file_name()).cloned().collect_vec();
    csharp.compile(csharp.scratch_folder(), &sources, &references, EXECUTABLE, driver)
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
    let benchmark = |(index, Case { name, operations_per_call, repeatable, categories, problem })| {
        let count = *uses.entry(String::clone(&name)).and_modify(|count| *count += 1).or_insert(1);
        let suffix = if count > 1 { format!("#{count}") } else { String::new() };
        let form = Form::Case { index, operations_per_call, repeatable };
        let plain = Benchmark::new(format!("{}:{name}{suffix}", file.program), working_folder, form);
        Benchmark { categories, refusal: Option::map(problem, Failure::invalid_source), ..plain }
    };
    cases.into_iter().enumerate().map(benchmark).collect()
}
