//! Starts programs on the .NET runtime whose JIT is studied.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgolab_corpus::{CoreClr, Environment, Loader, Program, VECTOR_WIDTH, folders, input_files, tiered_if};
use pgolab_model::dotnet::is_visible_to_programs;
use pgolab_model::files;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::installation::Installation;
use crate::executable::Traits;
use crate::launcher::{Kind, Launcher};

/// The files of a binary.
pub(super) const PROFILE: &str = "profile.txt";
pub(super) const VARIABLES: &str = "settings.env";
/// The folder, within a binary, of the program's files that `pgoc rewrite` changed or added.
pub(super) const REWRITTEN: &str = "rewritten";

/// The file that names the assembly to run, among those that a baseline keeps.
const ENTRY: &str = "entry.txt";

/// `DOTNET_` variables, by their full names.
pub(super) type Variables = BTreeMap<String, String>;

pub(crate) struct Runtime {
    installation: Arc<Installation>,
    coreclr: CoreClr,
    /// The probe, whose assembly also has the start-up hook.
    pub(super) tools: Program,
}

impl Runtime {
    pub fn new(installation: Arc<Installation>, loader: &Loader) -> Result<Self> {
        let mut coreclr = loader.coreclr().clone();
        coreclr.root = installation.root.clone();
        Ok(Self { installation, coreclr, tools: loader.jit_tools()? })
    }

    /// Runs a program with the settings, the profile and the guards in the folder of a binary.
    pub fn launcher_of_binary(&self, assembly: &Path, binary: &Path) -> Result<Launcher> {
        let text = files::read_text(&binary.join(VARIABLES))?;
        let variables = text.lines().filter_map(|line| line.split_once('=')).map(|it| (it.0.into(), it.1.into()));
        let assembly = self.with_guards(assembly, &binary.join(REWRITTEN))?;
        Ok(self.launcher(&assembly, &variables.collect(), Some(&*binary.join(PROFILE)).filter(|it| it.exists())))
    }

    /// Puts any rewritten files among the program's others, in a scratch folder, and gives the assembly to run.
    fn with_guards(&self, assembly: &Path, rewritten: &Path) -> Result<PathBuf> {
        let changed = folders::files_below(rewritten);
        if changed.is_empty() {
            return Ok(assembly.into());
        }
        let folder = folders::overlay(&self.new_folder()?, &assembly.with_file_name(""), rewritten, &changed)?;
        Ok(folder.join(assembly.file_name().expect("an assembly has a name")))
    }

    /// Runs a program as `dotnet run` does, with its own configuration.
    pub(super) fn launcher(&self, assembly: &Path, variables: &Variables, profile: Option<&Path>) -> Launcher {
        let is_tiered = variables.get("DOTNET_TieredCompilation").is_none_or(|value| value != "0");
        let mut line = tiered_if(self.coreclr.exec(&[assembly]), is_tiered);
        if let Some(profile) = profile {
            line = line.with_variable("DOTNET_ReadPGOData", "1").with_variable("DOTNET_PGODataPath", profile);
        }
        // A JIT keeps the processor's own vectors, even where the expected results are for narrower ones.
        let full_width = self.coreclr.conditions.is_invariant.then(|| (VECTOR_WIDTH.into(), "0".into()));
        let visible = variables.clone().into_iter().filter(|(name, _)| is_visible_to_programs(name));
        let environment = Environment { is_tiered, visible_settings: full_width.into_iter().chain(visible).collect() };
        Launcher {
            line: line.with_variables(variables),
            kind: Kind::Jit { hook: self.tools.assembly.clone() },
            traits: Traits { compiles_as_it_runs: true, repeats_main: true, times_once: false, environment },
            limits: self.coreclr.limits,
        }
    }

    /// Turns managed event sources off for one of its launchers, as under NativeAOT. Tracing would wake them, and their
    /// code would outweigh the program's.
    pub(super) fn without_event_sources(&self, mut launcher: Launcher) -> Result<Launcher> {
        let assembly = &PathBuf::from(launcher.line.arguments.last().expect("the last argument is the assembly"));
        let own = files::read_text(&assembly.with_extension("runtimeconfig.json")).ok();
        // The host is the judge of a file that is not plain JSON.
        let Some(mut configuration) = own.and_then(|text| text.parse::<Value>().ok()) else { return Ok(launcher) };
        let options = configuration.get_mut("runtimeOptions").and_then(Value::as_object_mut);
        let properties = options.and_then(|it| it.entry("configProperties").or_insert(json!({})).as_object_mut());
        if let Some(properties) = properties {
            properties.insert("System.Diagnostics.Tracing.EventSource.IsSupported".into(), false.into());
        }
        let path = self.new_folder()?.join("runtimeconfig.json");
        files::write_json(&path, &configuration)?;
        launcher.line.arguments = self.coreclr.exec(&["--runtimeconfig".as_ref(), &path, assembly]).arguments;
        Ok(launcher)
    }

    /// Copies a program's code into a folder, for [`Self::restore`].
    pub(super) fn preserve(program: &Program, to: &Path) -> Result<()> {
        let home = program.assembly.with_file_name("");
        for file in input_files(&program.assembly)?.into_iter().unique() {
            let copy = to.join(file.strip_prefix(&home)?);
            files::create_folder(copy.parent().expect("a file is in a folder"))?;
            files::copy_tree(&file, &copy, files::copy)?;
        }
        files::write_whole(&to.join(ENTRY), program.assembly.strip_prefix(home)?.as_os_str().as_encoded_bytes())
    }

    /// Puts preserved code among the other files of its successor's folder, and gives the assembly to run.
    pub fn restore(&self, preserved: &Path, successor: &Program) -> Result<PathBuf> {
        let (folder, home) = (self.new_folder()?, successor.assembly.with_file_name(""));
        files::copy_tree(preserved, &folder, files::copy)?;
        folders::fill(&folder, &home, &home)?;
        Ok(folder.join(files::read_text(&preserved.join(ENTRY))?))
    }

    fn new_folder(&self) -> Result<PathBuf> {
        Ok(TempDir::new_in(&self.installation.scratch).context("cannot make a scratch folder")?.keep())
    }
}
