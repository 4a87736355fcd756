//! Runs the tool that reads C# before it is compiled. It finds which files belong together, and trims from them
//! whatever configures BenchmarkDotNet.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain};
use pgoc_sdk::{IMPLICIT_USINGS, SYMBOLS};
use pgolab_model::{CorpusFile, interrupt};
use serde::Deserialize;

use crate::csharp::CSharpCompiler;
use crate::embedded::{SOURCES_TOOL, STAND_IN, unpack};
use crate::path_map;

/// How the names of BenchmarkDotNet's packages and namespaces begin.
pub(crate) const PACKAGE: &str = "BenchmarkDotNet";

/// A file with none of these has no benchmarks.
pub(crate) const BENCHMARK_SIGNS: [&str; 2] = [PACKAGE, "[Benchmark"];

const ROSLYN: [&str; 2] = ["Microsoft.CodeAnalysis.dll", "Microsoft.CodeAnalysis.CSharp.dll"];

/// A `.cs` file's place among the others of the corpus.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Group {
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

/// Whether a source or an assembly may have benchmarks. It may only speak of them, in a comment.
pub(crate) fn mentions_benchmarks(file: &Path) -> bool {
    pgolab_model::read_text(file).is_ok_and(|text| BENCHMARK_SIGNS.iter().any(|sign| text.contains(sign)))
}

/// By the path of a `.cs` file.
pub(crate) fn find_groups(csharp: &CSharpCompiler, corpus: &[CorpusFile]) -> Result<HashMap<PathBuf, Group>> {
    // A file that cannot be read is reported when its turn comes.
    let files = corpus.iter().filter(|file| file.is_source() && fs::File::open(&file.path).is_ok());
    let paths = files.map(|file| file.path.clone()).collect_vec();
    if paths.len() < 2 || !paths.iter().any(|path| mentions_benchmarks(path)) {
        return Ok(HashMap::new());
    }
    let folder = read_sources(csharp, "group", &paths)?;
    let groups: Vec<_> = serde_json::from_slice(&fs::read(folder.join("groups.json"))?)?;
    Ok(paths.into_iter().zip(groups).collect())
}

/// Gives each file, or a copy of it.
pub(crate) fn trim(csharp: &CSharpCompiler, sources: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let folder = read_sources(csharp, "trim", sources)?;
    // The list may be from the cache, and so name the folder of an earlier run.
    let locate = |line: &str| {
        let path = Path::new(line);
        let earlier = path_map::folder_of_copies(path).and_then(Path::parent);
        earlier.and_then(|earlier| path.strip_prefix(earlier).ok()).map_or(path.into(), |copy| folder.join(copy))
    };
    Ok(fs::read_to_string(folder.join("sources.txt"))?.lines().map(locate).collect())
}

pub(crate) fn sources_tool(csharp: &CSharpCompiler) -> Result<PathBuf> {
    csharp.tool(SOURCES_TOOL, &ROSLYN.map(|name| csharp.sdk.roslyn_folder().join(name)), "Sources.dll")
}

/// Runs the tool through the cache, and gives the folder with what it wrote.
fn read_sources(csharp: &CSharpCompiler, verb: &str, sources: &[PathBuf]) -> Result<PathBuf> {
    let folder = csharp.new_folder()?;
    let shared = [unpack(STAND_IN, &folder)?, unpack(&[("Usings.cs", IMPLICIT_USINGS)], &folder)?].concat();
    let references = csharp.sdk.reference_assemblies()?;
    let generators = csharp.sdk.generators_for(sources)?;
    let lines = chain!(
        sources.iter().map(|path| format!("source {}", path.display())),
        shared.iter().map(|path| format!("shared {}", path.display())),
        references.iter().map(|path| format!("reference {}", path.display())),
        generators.iter().map(|path| format!("generator {}", path.display())),
        SYMBOLS.iter().map(|symbol| format!("define {symbol}")),
    )
    .collect_vec();
    let (tool, output) = (sources_tool(csharp)?, csharp.new_folder()?);
    let key = csharp.key_of_command(verb, &lines, chain!([&tool], sources, &shared))?;
    csharp.cache.fill(&key, &output, || {
        let inputs = folder.join("inputs.txt");
        fs::write(&inputs, lines.join("\n")).context("cannot write to a scratch folder")?;
        // It is Roslyn that does the work, so like Roslyn it has no limits.
        let mut command = csharp.sdk.coreclr(&tool);
        let result = command.env("DOTNET_TieredPGO", "0").arg(verb).arg(inputs).arg(&output).output()?;
        interrupt::check()?;
        ensure!(result.status.success(), "cannot read the C#: {}", String::from_utf8_lossy(&result.stderr));
        Ok(())
    })?;
    Ok(output)
}
