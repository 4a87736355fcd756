//! Runs the tool in csharp/discovery, which lists a library's benchmarks and writes the source of their driver.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{Sources, Workshop, invalid, runtime_settings};
use crate::{Failure, process};

const TOOL: Sources = sources!("discovery":
    "Attributes.cs", "Case.cs", "DriverWriter.cs", "Finder.cs", "Invocation.cs", "Program.cs", "ResultWriter.cs",
    "Steps.cs", "Syntax.cs", "Value.cs");
const TOOL_FILE: &str = "Pgolab.Discovery.dll";

/// The part of a driver that the tool writes.
pub(super) const CASES_FILE: &str = "Cases.cs";

#[derive(Clone, Default, Serialize)]
pub(super) struct Request {
    /// The classes, and the methods as `Class.Method`, that are another file's benchmarks.
    pub foreign: Vec<String>,
    /// The positions of the cases that are listed, but that the driver is not to run.
    pub left_out: Vec<usize>,
    /// Each step at which the user's code ended an earlier run of the tool, and how it did.
    pub fatal_steps: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub(super) struct Listing {
    pub cases: Vec<Case>,
    /// Tell of the classes that were passed over.
    pub notes: Vec<String>,
    /// The assemblies that the driver is compiled against, besides .NET's own.
    pub references: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Case {
    pub name: String,
    pub operations_per_call: u64,
    pub repeatable: bool,
    /// Why it cannot be run.
    pub problem: Option<String>,
}

impl Workshop<'_> {
    /// Leaves [`CASES_FILE`] beside the library, and adds to the request's fatal steps.
    pub(super) fn discover(&self, library: &Path, working_folder: &Path, request: &mut Request) -> Result<Listing> {
        // Sources of values must see what they will see in the driver, so the tool runs from its place.
        let tool = library.with_file_name(TOOL_FILE);
        fs::copy(self.tool(TOOL, &[], TOOL_FILE)?, &tool).context("cannot write to a scratch folder")?;
        runtime_settings::pass_on(library, &tool)?;
        let listing = self.run_discovery(&tool, library, working_folder, request);
        for file in runtime_settings::files_of(&tool).into_iter().chain([tool]) {
            _ = fs::remove_file(file);
        }
        listing
    }

    fn run_discovery(
        &self,
        tool: &Path,
        library: &Path,
        working_folder: &Path,
        request: &mut Request,
    ) -> Result<Listing> {
        loop {
            let folder = self.new_folder()?;
            fs::write(folder.join("request.json"), serde_json::to_vec(request)?)?;
            let mut command = self.command_for(tool);
            command.args([library, &folder]).current_dir(working_folder);
            let outcome = Failure::contain(process::run(&mut command, self.timeout))?;
            if let Ok(json) = fs::read(folder.join("listing.json")) {
                fs::rename(folder.join(CASES_FILE), library.with_file_name(CASES_FILE))?;
                return Ok(serde_json::from_slice(&json)?);
            }
            let death = outcome.map_or_else(|failure| failure, |finished| finished.crash()).detail;
            match fs::read_to_string(folder.join("step.txt")) {
                Ok(step) if !request.fatal_steps.contains_key(&step) => {
                    request.fatal_steps.insert(step, format!("cannot list its values: {death}"));
                }
                _ => bail!(invalid(format!("cannot list the benchmarks: {death}"))),
            }
        }
    }
}
