//! Runs the tool that reads C# before it is compiled. It finds which files belong together, and trims from them
//! whatever configures BenchmarkDotNet.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain};
use pgoc_sdk::{IMPLICIT_USINGS, SYMBOLS};
use serde::Deserialize;

use super::classes::{STAND_IN, mentions_benchmarks};
use super::{Sources, Workshop, unpack};
use crate::cache::Key;
use crate::experiment::CorpusFile;
use crate::interrupt;

const TOOL: Sources =
    sources!("sources": "Configuration.cs", "Generators.cs", "Grouping.cs", "Marks.cs", "Program.cs", "Trimmer.cs");
const ROSLYN: [&str; 2] = ["Microsoft.CodeAnalysis.dll", "Microsoft.CodeAnalysis.CSharp.dll"];

/// A `.cs` file's place among the others of the corpus.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Group {
    pub role: Role,
    /// The files that it is compiled with.
    pub needs: Vec<PathBuf>,
    /// Their classes, and their methods as `Class.Method`, which are not this file's benchmarks.
    pub foreign: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// It has no bearing on the others.
    #[default]
    Alone,
    /// It has a class with benchmarks, which may be inherited.
    Benchmarks,
    /// It is no program, but serves those that are: a base class, a helper, or a `Main` that runs benchmarks.
    Part,
    /// It is no program, and serves none.
    Unused,
}

impl Workshop<'_> {
    pub(super) fn find_groups(&self, corpus: &[CorpusFile]) -> Result<HashMap<PathBuf, Group>> {
        // A file that cannot be read is reported when its turn comes.
        let files = corpus.iter().filter(|file| file.is_source() && fs::File::open(&file.path).is_ok());
        let paths = files.map(|file| file.path.clone()).collect_vec();
        if paths.len() < 2 || !paths.iter().any(|path| mentions_benchmarks(path)) {
            return Ok(HashMap::new());
        }
        let mut key = Key::new("groups").with(self.sdk.sdk_version());
        for path in &paths {
            key = key.with(path.as_os_str().as_encoded_bytes()).with_file(path)?;
        }
        let folder = self.new_folder()?;
        self.cache.fill(&key, &folder, || self.read_sources("group", &paths, &folder))?;
        let groups: Vec<_> = serde_json::from_slice(&fs::read(folder.join("groups.json"))?)?;
        Ok(paths.into_iter().zip(groups).collect())
    }

    /// Gives each file, or a copy of it.
    pub(super) fn trim(&self, sources: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let folder = self.new_folder()?;
        self.read_sources("trim", sources, &folder)?;
        Ok(fs::read_to_string(folder.join("sources.txt"))?.lines().map(PathBuf::from).collect())
    }

    pub(super) fn sources_tool(&self) -> Result<PathBuf> {
        self.tool(TOOL, &ROSLYN.map(|name| self.sdk.roslyn_folder().join(name)), "Sources.dll")
    }

    fn read_sources(&self, verb: &str, sources: &[PathBuf], output: &Path) -> Result<()> {
        let folder = self.new_folder()?;
        let shared = [unpack(STAND_IN, &folder)?, unpack(&[("Usings.cs", IMPLICIT_USINGS)], &folder)?].concat();
        let references = self.sdk.reference_assemblies()?;
        let generators = self.sdk.generators_for(sources)?;
        let mut lines = chain!(
            sources.iter().map(|path| format!("source {}", path.display())),
            shared.iter().map(|path| format!("shared {}", path.display())),
            references.iter().map(|path| format!("reference {}", path.display())),
            generators.iter().map(|path| format!("generator {}", path.display())),
            SYMBOLS.iter().map(|symbol| format!("define {symbol}")),
        );
        let inputs = folder.join("inputs.txt");
        fs::write(&inputs, lines.join("\n")).context("cannot write to a scratch folder")?;

        // It is Roslyn that does the work, so like Roslyn it has no limits.
        let mut command = self.sdk.coreclr(&self.sources_tool()?);
        let result = command.env("DOTNET_TieredPGO", "0").arg(verb).arg(inputs).arg(output).output()?;
        interrupt::check()?;
        ensure!(result.status.success(), "cannot read the C#: {}", String::from_utf8_lossy(&result.stderr));
        Ok(())
    }
}
