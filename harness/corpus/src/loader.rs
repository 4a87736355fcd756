//! Turns one file of the corpus into a program, in the way that suits its kind.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pgoc_sdk::Sdk;
use pgolab_model::{CorpusFile, Failure};

use crate::classes::{classes_of_file, drive_all, lacks_a_name};
use crate::coreclr::CoreClr;
use crate::csharp::{CSharpCompiler, EXECUTABLE};
use crate::embedded::{STAND_IN, unpack};
use crate::groups::{Group, Role, find_groups, mentions_benchmarks};
use crate::program::Program;
use crate::projects::{binding_directives, refuse_other_directives};
use crate::{folders, projects};

/// Makes programs. Their assemblies last as long as it does.
pub struct Loader {
    pub(crate) csharp: CSharpCompiler,
    groups: HashMap<PathBuf, Group>,
}

impl Loader {
    pub fn new(sdk: &Sdk, files: &[CorpusFile], coreclr: CoreClr) -> Result<Self> {
        let csharp = CSharpCompiler::new(sdk, coreclr)?;
        Ok(Self { groups: find_groups(&csharp, files)?, csharp })
    }

    pub(crate) fn role(&self, file: &CorpusFile) -> Role {
        self.groups.get(&file.path).map(|group| group.role).unwrap_or_default()
    }

    pub fn load(&self, file: &CorpusFile) -> Result<Program> {
        let group = &self.groups.get(&file.path).cloned().unwrap_or_default();
        if file.is_assembly() {
            return self.load_assembly(file, &file.path, file.folder());
        } else if file.is_project() || !binding_directives(&file.path)?.is_empty() {
            return self.load_project(file, group);
        }
        match Failure::contain(self.load_source(file, group))? {
            // Its `#:` lines ask for BenchmarkDotNet, whose dependencies may have what is missing.
            Err(failure) if lacks_a_name(&failure) && !pgoc_sdk::directives(&file.path)?.is_empty() => {
                self.load_project(file, group)
            }
            outcome => Ok(outcome?),
        }
    }

    /// With Roslyn alone, which is several times as quick as MSBuild.
    fn load_source(&self, file: &CorpusFile, group: &Group) -> Result<Program> {
        refuse_other_directives(file, &group.needs)?;
        let (folder, mut sources) = (self.csharp.new_folder()?, vec![file.path.clone()]);
        if group.role == Role::Benchmarks || mentions_benchmarks(&file.path) {
            if let Some(program) = classes_of_file(&self.csharp, file, group)? {
                return Ok(program);
            }
            sources.extend(unpack(STAND_IN, &folder)?);
        }
        let assembly = folder.join("Program.dll");
        self.csharp.compile(file.folder(), &sources, &[], EXECUTABLE, &assembly)?;
        Program::plain(&file.program, &assembly, file.folder())
    }

    fn load_project(&self, file: &CorpusFile, group: &Group) -> Result<Program> {
        let mut built = projects::build(&self.csharp, file, group, true)?;
        if built.is_library {
            let (home, scratch_above_folder) = self.working_folder(file, &built.assembly)?;
            if let Some(program) = drive_all(&self.csharp, file, &built.assembly, &home, group)? {
                return Ok(Program { scratch_above_folder, ..program });
            }
            built = projects::build(&self.csharp, file, group, false)?;
        }
        let (home, scratch_above_folder) = self.working_folder(file, &built.assembly)?;
        Ok(Program { scratch_above_folder, ..self.load_assembly(file, &built.assembly, &home)? })
    }

    /// Gives its benchmarks, or else the whole of it as one.
    fn load_assembly(&self, file: &CorpusFile, assembly: &Path, home: &Path) -> Result<Program> {
        if mentions_benchmarks(assembly) {
            let (original, copy) = (assembly.with_file_name(""), self.csharp.new_folder()?);
            folders::fill(&copy, &original, &original)
                .with_context(|| format!("cannot copy {}", original.display()))?;
            let library = copy.join(assembly.file_name().expect("an assembly has a name"));
            if let Some(program) = drive_all(&self.csharp, file, &library, home, &Group::default())? {
                return Ok(program);
            }
        }
        Program::plain(&file.program, assembly, home)
    }

    /// Where a project runs, and the scratch folder above that, unless it is the user's own. There it finds both the
    /// files of its own folder, as under `dotnet run`, and those that were copied to its output, as under BenchmarkDotNet.
    fn working_folder(&self, file: &CorpusFile, assembly: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
        let (output, copied) = (assembly.with_file_name(""), folders::copied_files(assembly));
        if folders::has_all(file.folder(), &output, &copied) {
            return Ok((file.folder().into(), None));
        }
        let root = self.csharp.new_folder()?;
        let home = folders::overlay(&root, file.folder(), &output, &copied).context("cannot copy a project's files")?;
        Ok((home, Some(root)))
    }
}
