//! Runs Roslyn through the cache, and owns the scratch folder and pgolab's own C# tools.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use pgoc_sdk::{Compilation, IMPLICIT_USINGS, Pdb, Sdk, SdkError, Target, Verdict, concerns_implicit_usings};
use pgolab_host::{Cache, Key};
use pgolab_model::{Failure, interrupt};
use tempfile::TempDir;

use crate::compiler_server::CompilerServers;
use crate::coreclr::CoreClr;
use crate::embedded::{COMPILER_SERVER, Sources, unpack};
use crate::path_map;

pub(crate) const EXECUTABLE: Target<'static> = Target::Program { main_class: None };

const SERVER_FILE: &str = "Host.dll";

/// Roslyn, with the folder that holds what it makes.
pub(crate) struct CSharpCompiler {
    pub sdk: Sdk,
    pub cache: Cache,
    pub coreclr: CoreClr,
    pub servers: CompilerServers,
    pub scratch: Arc<TempDir>,
    /// By name. Each is compiled on first use.
    tools: Mutex<HashMap<&'static str, Arc<Mutex<Option<PathBuf>>>>>,
}

impl CSharpCompiler {
    pub fn new(sdk: &Sdk, coreclr: CoreClr) -> Result<Self> {
        Ok(Self {
            sdk: sdk.clone(),
            cache: Cache::find()?,
            coreclr,
            servers: CompilerServers::new(),
            scratch: Arc::new(pgolab_model::files::scratch()?),
            tools: Mutex::default(),
        })
    }

    /// One of pgolab's own programs, with what it refers to beside it.
    pub fn tool(&self, sources: Sources, references: &[PathBuf], name: &'static str) -> Result<PathBuf> {
        let place = self.tools.lock().expect("looking up does not panic").entry(name).or_default().clone();
        let mut place = place.lock().expect("compiling does not panic");
        if let Some(tool) = &*place {
            return Ok(tool.clone());
        }
        let folder = self.new_folder()?;
        let (sources, output) = (unpack(sources, &folder)?, folder.join(name));
        let outcome = self.compile_cached(
            &folder,
            Compilation { sources: &sources, references, target: EXECUTABLE, output: &output },
        );
        interrupt::check()?;
        outcome.with_context(|| format!("cannot build pgolab's own {name}"))?;
        for reference in references {
            symlink(reference, folder.join(reference.file_name().expect("an assembly has a name")))?;
        }
        Ok(place.insert(output).clone())
    }

    /// Blames the user's source for what Roslyn rejects. `home` is where the program will run.
    pub fn compile(
        &self,
        home: &Path,
        sources: &[PathBuf],
        references: &[PathBuf],
        target: Target<'_>,
        output: &Path,
    ) -> Result<()> {
        self.compile_cached(home, Compilation { sources, references, target, output })
            .map_err(|error| error.downcast().map_or_else(|other| other, blame_source))
    }

    fn compile_cached(&self, home: &Path, compilation: Compilation<'_>) -> Result<()> {
        let path_map = path_map::of(home, self.scratch.path(), compilation.sources);
        self.compile_against(&self.sdk.reference_assemblies()?, Pdb::Embedded { path_map: &path_map }, compilation)
    }

    /// `framework` has the assemblies of one of the SDK's class libraries.
    pub fn compile_against(&self, framework: &[PathBuf], pdb: Pdb<'_>, compilation: Compilation<'_>) -> Result<()> {
        let Compilation { sources, references, output, .. } = compilation;
        let (name, made) = (output.file_name().expect("an assembly has a name"), self.new_folder()?);
        let run_cached = |arguments: &[OsString]| {
            let lasting = arguments.iter().filter(|it| !concerns_implicit_usings(it));
            let key = self.key_of_command("roslyn", lasting, sources.iter().chain(references));
            let key = key.map_err(io::Error::other)?.with(IMPLICIT_USINGS);
            if self.cache.get_folder(&key, &made).map_err(io::Error::other)? {
                return Ok(Ok(()));
            }
            let verdict = if name == SERVER_FILE { self.sdk.run_csc(arguments) } else { self.run_csc(arguments) }?;
            Ok(verdict.inspect(|()| self.cache.put_folder(&key, &made)))
        };
        let draft = Compilation { output: &made.join(name), ..compilation };
        self.sdk.compile_through(framework, draft, pdb, run_cached)?;
        for file in fs::read_dir(&made)?.flatten() {
            fs::rename(file.path(), output.with_file_name(file.file_name()))?;
        }
        Ok(())
    }

    fn run_csc(&self, arguments: &[OsString]) -> io::Result<Verdict> {
        if !self.servers.are_stopped()
            && let Ok(server) = self.tool(COMPILER_SERVER, &[], SERVER_FILE)
            && let Ok(verdict) = self.servers.run_csc(&self.sdk, &server, arguments)
        {
            return Ok(verdict);
        }
        // Whatever killed a server, csc will say so, or meet no such trouble.
        self.sdk.run_csc(arguments)
    }

    /// The start of a key for anything that the SDK makes.
    pub fn key(&self, kind: &str) -> Key {
        let key = Key::new(kind).with(self.sdk.root().as_os_str().as_encoded_bytes());
        key.with(self.sdk.sdk_version()).with(self.sdk.runtime_version())
    }

    /// The key of what a command makes from these arguments and the content of these files.
    pub fn key_of_command<'a>(
        &self,
        kind: &str,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        files: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Key> {
        // Scratch folders have random names, so each is replaced by a number, in order of first mention.
        let scratch = self.scratch.path().file_name().expect("it has a name").as_encoded_bytes();
        let (mut key, mut numbers) = (self.key(kind), HashMap::new());
        for argument in arguments {
            let mut parts = Vec::new();
            for part in argument.as_ref().as_encoded_bytes().split_inclusive(|byte| b"/=".contains(byte)) {
                let (name, separator) = part.split_at(part.len() - 1);
                let (is_in_scratch, count) = (parts.last().is_some_and(|it| it == b"<scratch>/"), numbers.len());
                parts.push(match name {
                    _ if name == scratch => [b"<scratch>", separator].concat(),
                    _ if is_in_scratch => format!("<{}>", numbers.entry(name.to_vec()).or_insert(count)).into(),
                    _ => part.to_vec(),
                });
            }
            key = key.with_all(parts);
        }
        files.into_iter().try_fold(key, |key, file| key.with_file(file))
    }

    pub fn scratch_folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Makes an empty folder in the scratch folder.
    pub fn new_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(self.scratch.path()).context("cannot make a scratch folder")?.keep())
    }
}

/// Makes an error the fault of the user's source, unless it is the machine's.
pub(crate) fn blame_source(error: SdkError) -> anyhow::Error {
    if matches!(error, SdkError::Io { .. }) {
        anyhow!(error)
    } else {
        Failure::invalid_source(path_map::naming_originals(&error.to_string())).into()
    }
}
