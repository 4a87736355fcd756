//! A compiled file of the corpus, as plain data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::{Failure, short_hash};
use serde::Serialize;

use crate::benchmark::{Benchmark, Form};
use crate::embedded::{CASES_FILE, DRIVER};
use crate::{folders, runtime_settings};

#[derive(Clone)]
pub struct Program {
    pub name: String,
    /// What pgoc compiles and CoreCLR runs.
    pub assembly: PathBuf,
    /// The name of the assembly that holds the corpus file's own code.
    pub own_assembly: String,
    /// Where it runs.
    pub folder: PathBuf,
    /// The scratch folder that holds `folder`, unless that is the user's own.
    pub scratch_above_folder: Option<PathBuf>,
    /// A hash of its assembly, dependencies, PDBs and runtime settings, which are all that a compiler can read of it.
    pub inputs: String,
    /// A hash of the files that its benchmarks read, once they have been looked for.
    pub data: Option<String>,
    pub benchmarks: Vec<Benchmark>,
    /// Tell of its classes that were passed over.
    pub notes: Vec<String>,
    /// A plain program has none.
    pub classes: Option<Classes>,
}

/// The benchmark classes that a program's driver is made from.
#[derive(Clone)]
pub struct Classes {
    pub library: PathBuf,
    pub request: DiscoveryRequest,
    pub case_count: usize,
}

/// What the discovery tool is told about a library.
#[derive(Clone, Default, Serialize)]
pub struct DiscoveryRequest {
    /// The classes, and the methods as `Class.Method`, that are another file's benchmarks.
    pub foreign: Vec<String>,
    /// The positions of the cases that are listed, but that the driver is not to run.
    pub left_out: Vec<usize>,
    /// Each step at which the user's code ended an earlier run of the tool, and how it did.
    pub fatal_steps: BTreeMap<String, String>,
}

impl Program {
    /// It reads no files, so `inputs` is empty.
    pub fn new(name: String, assembly: PathBuf, folder: PathBuf, benchmarks: Vec<Benchmark>) -> Self {
        Self {
            name,
            own_assembly: assembly_name(&assembly),
            assembly,
            folder,
            scratch_above_folder: None,
            inputs: String::new(),
            data: None,
            benchmarks,
            notes: Vec::new(),
            classes: None,
        }
    }

    /// A program that is one benchmark, timed from start to exit.
    pub(crate) fn plain(name: &str, assembly: &Path, folder: &Path) -> Result<Self> {
        let benchmark = Benchmark::new(name.into(), folder, Form::Whole);
        let mut program = Self::new(name.into(), assembly.into(), folder.into(), vec![benchmark]);
        program.hash_inputs()?;
        Ok(program)
    }

    /// Sets `inputs` from the files as they are now.
    pub(crate) fn hash_inputs(&mut self) -> Result<(), Failure> {
        let hash = hash_of_inputs(&self.assembly);
        self.inputs = hash.map_err(|error| Failure::invalid_source(format!("cannot read its assemblies: {error}")))?;
        Ok(())
    }

    /// Its benchmarks that have not been refused.
    pub fn usable_benchmarks(&self) -> impl Iterator<Item = &Benchmark> {
        self.benchmarks.iter().filter(|benchmark| benchmark.refusal.is_none())
    }

    /// The sources of its driver, without those that wait for a JIT.
    pub fn driver_sources(&self) -> impl Iterator<Item = PathBuf> {
        let names = DRIVER.iter().map(|(name, _)| *name).chain([CASES_FILE]);
        names.map(|name| self.assembly.with_file_name(name))
    }
}

pub(crate) fn assembly_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

/// An assembly, its dependencies and its runtime settings.
pub fn input_files(main: &Path) -> io::Result<Vec<PathBuf>> {
    let folder = main.parent().expect("a file is in a folder");
    let is_code = |name: &PathBuf| {
        name.extension().is_some_and(|it| it.eq_ignore_ascii_case("dll") || it.eq_ignore_ascii_case("so"))
    };
    let beside = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_code).sorted();
    let for_each_system = folder.join("runtimes");
    let for_each_system = folders::files_below(&for_each_system).into_iter().map(|file| for_each_system.join(file));
    let others = beside.chain(for_each_system).chain(runtime_settings::files_of(main)).filter(|path| path.is_file());
    Ok([main.into()].into_iter().chain(others).collect())
}

fn hash_of_inputs(main: &Path) -> io::Result<String> {
    let (folder, mut parts) = (main.parent().expect("a file is in a folder"), Vec::new());
    let files = input_files(main)?;
    let pdbs = files.iter().map(|path| path.with_extension("pdb")).filter(|path| path.is_file()).collect_vec();
    for path in files.into_iter().chain(pdbs) {
        let name = path.strip_prefix(folder).unwrap_or(&path);
        parts.push(short_hash([name.as_os_str().as_encoded_bytes(), &fs::read(&path)?]));
    }
    Ok(short_hash(parts))
}
