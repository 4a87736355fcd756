//! A stored baseline: a side of a gate that is kept for later gates. It holds binaries and no times, since a time from
//! another day is no control.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pgoc_contract::record::BuildRecord;
use pgolab_corpus::{Expected, Form, Program, Reference};
use pgolab_model::{BuildRow, BuildStore, files};
use serde::{Deserialize, Serialize};

use crate::backend::Backend;
use crate::old_driver;

const INDEX: &str = "baseline.json";

/// The folders in which a JIT's baseline keeps each binary's assemblies, and the runtime under its hash.
pub(crate) const ASSEMBLIES: &str = "assemblies";
pub(crate) const RUNTIMES: &str = "runtimes";

/// Rises when a key is removed or changes its meaning, or the driver's command line does.
const FORMAT_VERSION: u64 = 2;

/// The format whose binaries have the driver of [`old_driver`], and their records beside them.
const FIRST_FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    pub root: PathBuf,
    format_version: u64,
    pub description: String,
    #[serde(default)]
    pub backend: pgoc_contract::Backend,
    /// The hash of the toolchain that built it, if it has binaries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) toolchain: Option<String>,
    pub dotnet_runtime: String,
    pub has_binaries: bool,
    pub programs: Vec<StoredProgram>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredProgram {
    pub program: String,
    pub(crate) binary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) build: Option<String>,
    pub(crate) code_bytes: u64,
    pub benchmarks: Vec<StoredBenchmark>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredBenchmark {
    pub benchmark: String,
    pub(crate) form: Form,
    pub(crate) expected: Expected,
}

/// A program that is to be saved, with its build and its benchmarks' right results.
pub struct SavedProgram<'a> {
    pub program: &'a Program,
    pub build: &'a BuildRow,
    pub references: Vec<&'a Reference>,
}

impl Baseline {
    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(INDEX);
        ensure!(path.is_file(), "{} is no baseline; `pgolab gate --save-baseline` makes one", root.display());
        let baseline = read_index(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { root: root.into(), ..baseline })
    }

    /// A baseline with no programs yet. Only an empty folder, or an earlier baseline, is ever saved into.
    pub fn new(root: &Path, backend: pgoc_contract::Backend, has_binaries: bool) -> Result<Self> {
        let index = files::read_text(&root.join(INDEX)).ok().and_then(|text| text.parse::<serde_json::Value>().ok());
        if root.exists() && !index.is_some_and(|index| index["format_version"].is_u64()) {
            let is_ours =
                |path: &PathBuf| ["binaries", "builds", ASSEMBLIES, RUNTIMES].iter().any(|it| path.ends_with(it));
            let is_free = files::entries(root)?.iter().all(is_ours);
            ensure!(is_free, "{} is neither empty nor a baseline; choose another folder", root.display());
        }
        let (description, toolchain, dotnet_runtime, programs) = Default::default();
        let (root, format_version) = (root.into(), FORMAT_VERSION);
        Ok(Self { root, format_version, description, backend, toolchain, dotnet_runtime, has_binaries, programs })
    }

    /// Writes it with these programs. An earlier baseline stays whole until the index is replaced, and then only its own
    /// files are removed.
    pub fn save(mut self, programs: &[SavedProgram<'_>], backend: &dyn Backend, store: &BuildStore) -> Result<()> {
        let earlier = Self::open(&self.root).map_or(Vec::new(), |earlier| earlier.paths());
        files::create_folder(&self.root)?;
        self.toolchain = self.has_binaries.then(|| backend.provenance().hash.clone());
        for SavedProgram { program, build, references } in programs {
            if self.has_binaries {
                BuildStore::at(&self.root).add_copy(store, &build.build, &build.binary)?;
                backend.export(program, &build.binary, &self.root)?;
            }
            let stored = |it: &&Reference| StoredBenchmark {
                benchmark: it.benchmark.name.clone(),
                form: it.benchmark.form,
                expected: it.settled(),
            };
            self.programs.push(StoredProgram {
                program: program.name.clone(),
                binary: build.binary.clone(),
                build: self.has_binaries.then(|| build.build.clone()),
                code_bytes: build.code_bytes,
                benchmarks: references.iter().map(stored).collect(),
            });
        }
        files::write_json(&self.root.join(INDEX), &self)?;

        let kept = self.paths();
        for path in earlier.iter().filter(|path| !kept.contains(path)) {
            fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
        }
        Ok(())
    }

    /// Every file and folder that its index may stand for.
    fn paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.toolchain.iter().map(|hash| self.root.join(RUNTIMES).join(hash)));
        for stored @ StoredProgram { binary, build, .. } in self.programs.iter().filter(|_| self.has_binaries) {
            paths.extend(BuildStore::at(&self.root).paths(build.as_ref().unwrap_or(binary), binary));
            paths.extend([self.root.join(ASSEMBLIES).join(binary), self.first_format_record(stored)]);
        }
        paths
    }

    pub(crate) fn first_format_record(&self, stored: &StoredProgram) -> PathBuf {
        BuildStore::at(&self.root).binary(&format!("{}.json.zst", stored.binary))
    }

    pub fn program(&self, name: &str) -> Option<&StoredProgram> {
        self.programs.iter().find(|stored| stored.program == name)
    }

    pub(crate) fn has_old_driver(&self, stored: &StoredProgram) -> bool {
        self.format_version == FIRST_FORMAT && stored.benchmarks.iter().any(|it| matches!(it.form, Form::Case { .. }))
    }

    /// The bytes of code by which its build of a program and a new one can be compared, if any.
    pub fn comparable_bytes(&self, program: &str, records: [&BuildRecord; 2]) -> Option<[u64; 2]> {
        match self.program(program).filter(|stored| self.has_old_driver(stored)) {
            Some(_) => self.has_binaries.then(|| old_driver::comparable_bytes(records)),
            None => Some(records.map(|record| record.code_bytes)),
        }
    }
}

fn read_index(path: &Path) -> Result<Baseline> {
    let json: serde_json::Value = serde_json::from_str(&files::read_text(path)?)?;
    let found = &json["format_version"];
    if !found.as_u64().is_some_and(|found| (FIRST_FORMAT..=FORMAT_VERSION).contains(&found)) {
        bail!("it has format {found}, and this pgolab reads {FIRST_FORMAT} to {FORMAT_VERSION}; save it again");
    }
    let baseline: Baseline = serde_json::from_value(json)?;
    // These become paths, so they must not lead out of the folder.
    let of_programs = baseline.programs.iter().flat_map(|stored| stored.build.iter().chain([&stored.binary]));
    for hash in of_programs.chain(&baseline.toolchain) {
        ensure!(!hash.is_empty() && hash.bytes().all(|it| it.is_ascii_hexdigit()), "`{hash}` is no hash");
    }
    Ok(baseline)
}
