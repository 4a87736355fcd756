//! Compiles C# as a default SDK project would in Release, without the cost of MSBuild.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::locate::REFERENCE_PACKS;
use crate::{Sdk, SdkError, source};

/// A source that is part of every compilation.
pub const IMPLICIT_USINGS: &str = "global using System; global using System.Collections.Generic; global using System.IO; \
    global using System.Linq; global using System.Net.Http; global using System.Threading; \
    global using System.Threading.Tasks;";

const USINGS_FILE: &str = "ImplicitUsings.cs";
/// What a PDB calls the temporary folder of that file.
const USINGS_FOLDER: &str = "/_usings";

const RUNTIME_CONFIG: &str = r#"{ "runtimeOptions": { "tfm": "net10.0", "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" } } }"#;

const GENERATORS_FOLDER: &str = "analyzers/dotnet/cs";

/// The SDK's source generators: how the names of the attributes begin that one acts on, and the assemblies that it
/// needs. Each slows a compilation, so it runs only where a source mentions its attribute.
const GENERATORS: [(&str, &[&str]); 4] = [
    ("GeneratedRegex", &["System.Text.RegularExpressions.Generator"]),
    ("JsonSerializable", &["System.Text.Json.SourceGeneration"]),
    ("LibraryImport", &["Microsoft.Interop.LibraryImportGenerator", "Microsoft.Interop.SourceGeneration"]),
    ("GeneratedCom", &["Microsoft.Interop.ComInterfaceGenerator", "Microsoft.Interop.SourceGeneration"]),
];

const OPTIONS: &[&str] = &[
    "-nologo",
    "-noconfig",
    "-optimize+",
    "-debug-",
    "-deterministic",
    "-unsafe",
    "-warn:0",
    "-nullable:annotations",
    "-utf8output",
    "-skipanalyzers",
    // Lets a file keep its `#!` and `#:` lines. Only `Sdk::project` acts on the latter, so callers look for them first.
    "-features:FileBasedProgram",
];

/// Those that `#if` finds defined.
pub const SYMBOLS: &[&str] = &[
    "RELEASE",
    "TRACE",
    "NET",
    "NET10_0",
    "NETCOREAPP",
    "NET10_0_OR_GREATER",
    "NET9_0_OR_GREATER",
    "NET8_0_OR_GREATER",
    "NET7_0_OR_GREATER",
    "NET6_0_OR_GREATER",
    "NET5_0_OR_GREATER",
    "NETCOREAPP3_1_OR_GREATER",
    "NETCOREAPP3_0_OR_GREATER",
    "NETCOREAPP2_2_OR_GREATER",
    "NETCOREAPP2_1_OR_GREATER",
    "NETCOREAPP2_0_OR_GREATER",
    "NETCOREAPP1_1_OR_GREATER",
    "NETCOREAPP1_0_OR_GREATER",
];

#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    Library,
    /// `main_class` chooses among several `Main` methods.
    Program {
        main_class: Option<&'a str>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Compilation<'a> {
    pub sources: &'a [PathBuf],
    /// Assemblies to reference besides the framework.
    pub references: &'a [PathBuf],
    pub target: Target<'a>,
    /// The `.dll` to write. Its stem names the assembly.
    pub output: &'a Path,
}

/// Whether an assembly gets a portable PDB. Its IL is the same either way.
#[derive(Clone, Copy, Debug)]
pub enum Pdb<'a> {
    None,
    /// Wherever a source's path gets into the assembly, the first of these folders that holds it is renamed.
    Embedded {
        path_map: &'a [(PathBuf, String)],
    },
}

/// What csc made of its sources. If it rejects them, this has what it printed.
pub type Verdict = Result<(), String>;

impl Sdk {
    /// Runs Roslyn. A program also gets the `.runtimeconfig.json` that CoreCLR needs.
    pub fn compile(&self, compilation: Compilation<'_>) -> Result<(), SdkError> {
        self.compile_through(&self.reference_assemblies()?, compilation, Pdb::None, |arguments| self.run_csc(arguments))
    }

    /// Likewise, with an embedded PDB that has the full paths of the sources.
    pub fn compile_with_pdb(&self, compilation: Compilation<'_>) -> Result<(), SdkError> {
        let pdb = Pdb::Embedded { path_map: &[] };
        self.compile_through(&self.reference_assemblies()?, compilation, pdb, |arguments| self.run_csc(arguments))
    }

    /// For another class library, whose assemblies are in `framework`.
    pub fn compile_against(&self, framework: &Path, compilation: Compilation<'_>) -> Result<(), SdkError> {
        self.compile_through(&assemblies_in(framework)?, compilation, Pdb::None, |arguments| self.run_csc(arguments))
    }

    /// In a process of its own.
    pub fn run_csc(&self, arguments: &[OsString]) -> io::Result<Verdict> {
        // One short compilation never repays the JIT's instrumentation.
        let result = self.coreclr(&self.csc()).env("DOTNET_TieredPGO", "0").args(arguments).output()?;
        let messages = || String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into();
        Ok(if result.status.success() { Ok(()) } else { Err(messages()) })
    }

    /// Compiles against the assemblies in `framework`, with another way to do what [`Self::run_csc`] does.
    pub fn compile_through(
        &self,
        framework: &[PathBuf],
        compilation: Compilation<'_>,
        pdb: Pdb<'_>,
        run_csc: impl FnOnce(&[OsString]) -> io::Result<Verdict>,
    ) -> Result<(), SdkError> {
        let Compilation { sources, references, target, output } = compilation;
        let scratch = tempfile::tempdir().map_err(SdkError::io("make a folder in", &std::env::temp_dir()))?;
        let usings = scratch.path().join(USINGS_FILE);
        fs::write(&usings, IMPLICIT_USINGS).map_err(SdkError::io("write", &usings))?;

        let mut arguments: Vec<_> = OPTIONS.iter().map(OsString::from).collect();
        arguments.push(quoted("-out:", output)?);
        arguments.push(format!("-define:{}", SYMBOLS.join(";")).into());
        let mut renamed = Vec::new();
        for generator in self.generators_for(sources)? {
            arguments.push(quoted("-analyzer:", &generator)?);
            // A generator's types are named by a hash of their source's path, which is below the output's folder.
            let folder = output.with_file_name(generator.file_stem().expect("it names a file"));
            renamed.push((folder, "/_generated".into()));
        }
        if let Pdb::Embedded { path_map } = pdb {
            arguments.push("-debug:embedded".into());
            renamed.push((scratch.path().into(), USINGS_FOLDER.into()));
            renamed.extend_from_slice(path_map);
        }
        for (folder, name) in renamed {
            let folder = folder.to_string_lossy().replace(',', ",,").replace('=', "==");
            arguments.push(format!("-pathmap:\"{folder}={name}\"").into());
        }
        match target {
            Target::Library => arguments.push("-target:library".into()),
            Target::Program { main_class } => {
                arguments.push("-target:exe".into());
                arguments.extend(main_class.map(|class| format!("-main:{class}").into()));
            }
        }
        for reference in framework.iter().chain(references) {
            arguments.push(quoted("-reference:", reference)?);
        }
        for source in sources.iter().chain([&usings]) {
            arguments.push(quoted("", source)?);
        }

        let verdict = run_csc(&arguments).map_err(SdkError::io("run", &self.csc()))?;
        verdict.map_err(|messages| SdkError::Rejected(messages.trim_end().into()))?;
        if let Target::Program { .. } = target {
            let config = output.with_extension("runtimeconfig.json");
            fs::write(&config, RUNTIME_CONFIG).map_err(SdkError::io("write", &config))?;
        }
        Ok(())
    }

    /// The assemblies of those of the SDK's source generators that may have work to do.
    pub fn generators_for(&self, sources: &[PathBuf]) -> Result<Vec<PathBuf>, SdkError> {
        let mut names = BTreeSet::<&str>::new();
        for path in sources {
            let text = source::read(path)?;
            names.extend(GENERATORS.iter().filter(|(attribute, _)| text.contains(attribute)).flat_map(|it| it.1));
        }
        let folder = self.reference_pack().join(GENERATORS_FOLDER);
        Ok(names.into_iter().map(|name| folder.join(format!("{name}.dll"))).collect())
    }

    /// The folder of the C# compiler and its libraries.
    pub fn roslyn_folder(&self) -> PathBuf {
        self.tools_folder().join("Roslyn/bincore")
    }

    pub fn csc(&self) -> PathBuf {
        self.roslyn_folder().join("csc.dll")
    }

    fn reference_pack(&self) -> PathBuf {
        self.root.join(REFERENCE_PACKS).join(self.reference_version.to_string())
    }

    /// What every compilation is given of the framework.
    pub fn reference_assemblies(&self) -> Result<Vec<PathBuf>, SdkError> {
        assemblies_in(&self.reference_pack().join("ref/net10.0"))
    }
}

/// Whether an argument of csc names the temporary folder of [`IMPLICIT_USINGS`], which differs in each compilation.
pub fn concerns_implicit_usings(argument: &OsStr) -> bool {
    let endings = [format!("/{USINGS_FILE}\""), format!("={USINGS_FOLDER}\"")];
    endings.iter().any(|ending| argument.as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// The `.dll` files of a folder, in order.
pub fn assemblies_in(folder: &Path) -> Result<Vec<PathBuf>, SdkError> {
    let entries = fs::read_dir(folder).map_err(SdkError::io("read", folder))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "dll"));
    paths.sort();
    Ok(paths)
}

/// Roslyn splits a bare path at commas and semicolons, and reads a leading `-` or `@` as an option.
fn quoted(option: &str, path: &Path) -> Result<OsString, SdkError> {
    let absolute = std::path::absolute(path).map_err(SdkError::io("find", path))?;
    Ok([option.as_ref(), "\"".as_ref(), absolute.as_os_str(), "\"".as_ref()].into_iter().collect())
}
