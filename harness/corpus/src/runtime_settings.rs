//! The two files by which `dotnet` learns how to run a program. `NAME.runtimeconfig.json` has its frameworks, its
//! collector and its switches. `NAME.deps.json` has its dependencies, with those for each operating system.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pgolab_model::Failure;
use serde_json::{Value, json};

const VERSION: &str = "10.0.0";

/// A program may lack either.
pub(crate) fn files_of(assembly: &Path) -> [PathBuf; 2] {
    ["runtimeconfig.json", "deps.json"].map(|extension| assembly.with_extension(extension))
}

/// Gives one of pgolab's programs the settings of the user's library, which is beside it.
pub(crate) fn pass_on(library: &Path, program: &Path) -> Result<()> {
    let ([own_configuration, own_dependencies], [configuration, dependencies]) = (files_of(library), files_of(program));
    write(&configuration, &for_this_runtime(read(&own_configuration)?.unwrap_or(json!({}))))?;
    read(&own_dependencies)?.map_or(Ok(()), |own| write(&dependencies, &with_program(own, program)))
}

/// One that was built for an older .NET runs on this one.
fn for_this_runtime(configuration: Value) -> Value {
    let mut options = configuration["runtimeOptions"].as_object().cloned().unwrap_or_default();
    let listed = options.remove("frameworks").and_then(|it| it.as_array().cloned());
    let only = options.remove("framework").unwrap_or(json!({ "name": "Microsoft.NETCore.App" }));
    let mut frameworks = listed.unwrap_or(vec![only]);
    for framework in &mut frameworks {
        let major = framework["version"].as_str().and_then(|version| version.split('.').next()?.parse::<u32>().ok());
        if major < Some(10) {
            *framework = json!({ "name": framework["name"], "version": VERSION });
            options.remove("rollForward");
        }
    }
    options.remove("includedFrameworks");
    options.insert("frameworks".into(), frameworks.into());
    json!({ "runtimeOptions": options })
}

fn with_program(mut dependencies: Value, program: &Path) -> Value {
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let name = format!("{}/1.0.0", file.trim_end_matches(".dll"));
    let targets = dependencies.get_mut("targets").and_then(Value::as_object_mut);
    for target in targets.into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut) {
        target.insert(name.clone(), json!({ "runtime": { &*file: {} } }));
    }
    if let Some(libraries) = dependencies.get_mut("libraries").and_then(Value::as_object_mut) {
        libraries.insert(name, json!({ "type": "project", "serviceable": false, "sha512": "" }));
    }
    dependencies
}

fn read(path: &Path) -> Result<Option<Value>> {
    if !path.exists() {
        return Ok(None);
    }
    let name = path.file_name().unwrap_or_default().display();
    let parsed = serde_json::from_str(&pgolab_model::read_text(path)?);
    Ok(Some(parsed.map_err(|error| Failure::invalid_source(format!("{name} is not JSON: {error}")))?))
}

fn write(path: &Path, json: &Value) -> Result<()> {
    fs::write(path, format!("{json:#}\n")).with_context(|| format!("cannot write {}", path.display()))
}
