//! Runs the tool in csharp/discovery, which lists a library's benchmarks and writes the source of their driver.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pgolab_host::process;
use pgolab_model::Failure;
use serde::Deserialize;

use crate::csharp::CSharpCompiler;
use crate::embedded::{CASES_FILE, DISCOVERY_TOOL};
use crate::program::DiscoveryRequest;
use crate::runtime_settings;

const TOOL_FILE: &str = "Pgolab.Discovery.dll";

#[derive(Deserialize)]
pub(crate) struct Listing {
    pub cases: Vec<Case>,
    /// Tell of the classes that were passed over.
    pub notes: Vec<String>,
    /// The assemblies that the driver is compiled against, besides .NET's own.
    pub references: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub(crate) struct Case {
    pub name: String,
    pub operations_per_call: u64,
    pub repeatable: bool,
    pub categories: Vec<String>,
    /// Why it cannot be run.
    pub problem: Option<String>,
}

/// Leaves [`CASES_FILE`] beside the library, and adds to the request's fatal steps.
pub(crate) fn discover(
    csharp: &CSharpCompiler,
    library: &Path,
    working_folder: &Path,
    request: &mut DiscoveryRequest,
) -> Result<Listing> {
    // Sources of values must see what they will see in the driver, so the tool runs from its place.
    let tool = library.with_file_name(TOOL_FILE);
    fs::copy(csharp.tool(DISCOVERY_TOOL, &[], TOOL_FILE)?, &tool).context("cannot write to a scratch folder")?;
    runtime_settings::pass_on(library, &tool)?;
    let listing = run_discovery(csharp, &tool, library, working_folder, request);
    for file in runtime_settings::files_of(&tool).into_iter().chain([tool]) {
        _ = fs::remove_file(file);
    }
    listing
}

fn run_discovery(
    csharp: &CSharpCompiler,
    tool: &Path,
    library: &Path,
    working_folder: &Path,
    request: &mut DiscoveryRequest,
) -> Result<Listing> {
    loop {
        let folder = csharp.new_folder()?;
        fs::write(folder.join("request.json"), serde_json::to_vec(request)?)?;
        let mut command = csharp.coreclr.command_with_cultures(tool);
        command.args([library, &folder]).current_dir(working_folder);
        let outcome = Failure::contain(process::run(&mut command, csharp.coreclr.limits))?;
        if let Ok(json) = fs::read(folder.join("listing.json")) {
            fs::rename(folder.join(CASES_FILE), library.with_file_name(CASES_FILE))?;
            return Ok(serde_json::from_slice(&json)?);
        }
        let death = outcome.map_or_else(|failure| failure, |finished| finished.crash()).detail;
        match fs::read_to_string(folder.join("step.txt")) {
            Ok(step) if !request.fatal_steps.contains_key(&step) => {
                request.fatal_steps.insert(step, format!("cannot list its values: {death}"));
            }
            _ => bail!(Failure::invalid_source(format!("cannot list the benchmarks: {death}"))),
        }
    }
}
