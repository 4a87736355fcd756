//! A side that is kept for later gates. It holds binaries and no times: a time from another day is no control.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::side::{Artifact, Case, Side, SideProgram};
use crate::benchmark::{Benchmark, Form};
use crate::expected::Expected;
use crate::experiment::Experiment;
use crate::folder::{SCRATCH, write_whole};
use crate::launcher::Launcher;
use crate::program::Program;
use crate::programs::Programs;
use crate::{ResultsFolder, read_text, short_hash};

const INDEX: &str = "baseline.json";
const BINARIES: &str = "binaries";

/// Rises when a key is removed or changes its meaning, or the driver's command line does.
const FORMAT_VERSION: u64 = 2;

/// Its binaries have the driver of [`crate::old_driver`].
const FIRST_FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Index {
    format_version: u64,
    description: String,
    dotnet_runtime: String,
    has_binaries: bool,
    programs: Vec<StoredProgram>,
}

#[derive(Serialize, Deserialize)]
struct StoredProgram {
    program: String,
    binary: String,
    code_bytes: u64,
    benchmarks: Vec<StoredBenchmark>,
}

#[derive(Serialize, Deserialize)]
struct StoredBenchmark {
    benchmark: String,
    form: Form,
    expected: Expected,
}

pub struct Baseline {
    root: PathBuf,
    index: Index,
}

impl Baseline {
    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(INDEX);
        ensure!(path.is_file(), "{} is no baseline; `pgolab gate --save-baseline` makes one", root.display());
        let index = read_index(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { root: root.into(), index })
    }

    /// Only an empty folder, or an earlier baseline, is ever saved into.
    pub fn ensure_can_save(root: &Path) -> Result<()> {
        let index = read_text(&root.join(INDEX)).ok().and_then(|text| text.parse::<serde_json::Value>().ok());
        if root.exists() && !index.is_some_and(|index| index["format_version"].is_u64()) {
            let mut entries = fs::read_dir(root).with_context(|| format!("cannot read {}", root.display()))?.flatten();
            let is_ours = |name: &str| name == BINARIES || name.starts_with(SCRATCH);
            let is_free = entries.all(|entry| is_ours(&entry.file_name().to_string_lossy()));
            ensure!(is_free, "{} is neither empty nor a baseline; choose another folder", root.display());
        }
        Ok(())
    }

    pub(super) fn has_binaries(&self) -> bool {
        self.index.has_binaries
    }

    pub(super) fn dotnet_runtime(&self) -> &str {
        &self.index.dotnet_runtime
    }

    /// Leaves out what the experiment's filter does. Binaries are copied, since an archive may have lost their mode.
    pub(super) fn load(&self, experiment: &Experiment, heads: &Programs<'_>, scratch: &ResultsFolder) -> Result<Side> {
        let mut programs = Vec::new();
        for stored in &self.index.programs {
            // It runs where its successor does, so that both see the same data files.
            let successor = heads.compiled.iter().find(|program| program.name == stored.program);
            let folder = successor.map_or(&*self.root, |program| &program.folder);
            let case = |benchmark| self.case(benchmark, folder);
            let cases: Vec<_> =
                stored.benchmarks.iter().filter(|it| experiment.wants(&it.benchmark)).map(case).collect();
            if !cases.is_empty() {
                let damaged = || format!("the baseline in {} is damaged; save it again", self.root.display());
                let artifact = Ok(self.artifact(stored, successor, scratch).with_context(damaged)?);
                programs.push(SideProgram { name: stored.program.clone(), artifact, cases });
            }
        }
        Ok(Side { description: format!("{}, saved from {}", self.root.display(), self.index.description), programs })
    }

    fn case(&self, stored: &StoredBenchmark, folder: &Path) -> Case {
        let mut benchmark = Benchmark::new(stored.benchmark.clone(), folder, stored.form);
        benchmark.has_old_driver = self.index.format_version == FIRST_FORMAT && !benchmark.is_plain_program();
        let expected =
            if benchmark.has_old_driver { stored.expected.with_results_separated() } else { stored.expected.clone() };
        Case { benchmark, expected: Ok(expected), judge: None }
    }

    fn artifact(
        &self,
        stored: &StoredProgram,
        successor: Option<&Program>,
        scratch: &ResultsFolder,
    ) -> Result<Artifact> {
        let mut artifact = Artifact { binary: stored.binary.clone(), code_bytes: stored.code_bytes, runnable: None };
        if self.has_binaries() {
            let [binary, record] = files(&self.root, &stored.binary);
            let code = fs::read(&binary).with_context(|| format!("cannot read {}", binary.display()))?;
            ensure!(short_hash([&code]) == stored.binary, "{} has changed", binary.display());
            let copy = scratch.binary(&stored.binary);
            write_whole(&copy, &code)?;
            fs::set_permissions(&copy, fs::Permissions::from_mode(0o755))?;
            let record = serde_json::from_slice(&File::open(record).and_then(zstd::decode_all)?)?;
            let launcher = Launcher::native(copy).based_beside(successor.map_or(&binary, |it| &it.assembly));
            artifact.runnable = Some((launcher, record));
        }
        Ok(artifact)
    }

    /// An earlier baseline stays whole until the index is replaced, and then only its own files are removed.
    pub(super) fn save(root: &Path, side: &Side, dotnet_runtime: String, has_binaries: bool) -> Result<()> {
        let earlier = Self::open(root).map_or(Vec::new(), |earlier| earlier.index.programs);
        fs::create_dir_all(if has_binaries { root.join(BINARIES) } else { root.into() })?;
        let mut programs = Vec::new();
        for SideProgram { name, artifact, cases } in &side.programs {
            let Ok(Artifact { binary, code_bytes, runnable }) = artifact else { continue };
            if let Some((launcher, record)) = runnable.as_ref().filter(|_| has_binaries) {
                let [code_file, record_file] = files(root, binary);
                write_whole(&code_file, &fs::read(&launcher.executable)?)?;
                fs::set_permissions(code_file, fs::Permissions::from_mode(0o755))?;
                write_whole(&record_file, &zstd::encode_all(&serde_json::to_vec(record)?[..], 0)?)?;
            }
            let stored = |Case { benchmark, expected, .. }: &Case| {
                let expected = expected.clone().ok()?;
                Some(StoredBenchmark { benchmark: benchmark.name.clone(), form: benchmark.form, expected })
            };
            let benchmarks = cases.iter().filter_map(stored).collect();
            programs.push(StoredProgram {
                program: name.clone(),
                binary: binary.clone(),
                code_bytes: *code_bytes,
                benchmarks,
            });
        }
        let description = side.description.clone();
        let index = Index { format_version: FORMAT_VERSION, description, dotnet_runtime, has_binaries, programs };
        write_whole(&root.join(INDEX), (serde_json::to_string_pretty(&index)? + "\n").as_bytes())?;

        let is_kept = |old: &&StoredProgram| has_binaries && index.programs.iter().any(|new| new.binary == old.binary);
        for file in earlier.iter().filter(|old| !is_kept(old)).flat_map(|old| files(root, &old.binary)) {
            fs::remove_file(file).ok();
        }
        Ok(())
    }
}

fn read_index(path: &Path) -> Result<Index> {
    let json: serde_json::Value = serde_json::from_str(&read_text(path)?)?;
    let found = &json["format_version"];
    if !found.as_u64().is_some_and(|found| (FIRST_FORMAT..=FORMAT_VERSION).contains(&found)) {
        bail!("it has format {found}, and this pgolab reads {FIRST_FORMAT} to {FORMAT_VERSION}; save it again");
    }
    let index: Index = serde_json::from_value(json)?;
    for StoredProgram { binary, .. } in &index.programs {
        ensure!(!binary.is_empty() && binary.bytes().all(|it| it.is_ascii_hexdigit()), "`{binary}` is no hash");
    }
    Ok(index)
}

/// A binary, and the record of its build.
fn files(root: &Path, binary: &str) -> [PathBuf; 2] {
    [binary.into(), format!("{binary}.json.zst")].map(|name| root.join(BINARIES).join(name))
}
