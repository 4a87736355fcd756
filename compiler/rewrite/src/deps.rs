//! The `NAME.deps.json` that makes `dotnet` load the guards and the changed framework assemblies.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_types::Assembly;
use serde_json::{Map, Value, json};

use crate::guards_assembly;

/// The host takes a program's copy of a framework assembly only if it is the newer one.
const NEWEST_FILE_VERSION: &str = "65535.65535.65535.65535";

/// `framework` has each changed assembly with its path from the program's folder.
pub(crate) fn with_guards(program: &Path, framework: &[(Assembly, PathBuf)]) -> Result<Vec<u8>> {
    let path = program.with_extension("deps.json");
    let mut deps = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => of_whole_folder(program)?,
        text => serde_json::from_str(text?.trim_start_matches('\u{feff}'))?,
    };
    let name = guards_assembly::NAME;
    let added = add_library(&mut deps, name, json!({ "runtime": { format!("{name}.dll"): {} } })).and_then(|()| {
        // The host drops the folder from the path of any asset that is not meant for one platform.
        let asset = |(assembly, path): &(Assembly, PathBuf)| {
            let version = assembly.version().iter().join(".");
            let asset = json!({ "rid": "linux-x64", "assetType": "runtime", "assemblyVersion": version, "fileVersion": NEWEST_FILE_VERSION });
            (path.to_string_lossy().into_owned(), asset)
        };
        let assets: Map<_, _> = framework.iter().map(asset).collect();
        add_library(&mut deps, "Pgoc.Framework", json!({ "runtimeTargets": assets }))
    });
    added.with_context(|| format!("{} has no runtime target", path.display()))?;
    Ok(serde_json::to_vec_pretty(&deps)?)
}

/// What the host assumes of a program that has no such file: that every assembly beside it is part of it.
fn of_whole_folder(program: &Path) -> Result<Value> {
    const TARGET: &str = ".NETCoreApp,Version=v10.0";
    let entries: Vec<_> = fs::read_dir(std::path::absolute(program)?.with_file_name(""))?.try_collect()?;
    let names = entries.iter().filter(|it| it.path().is_file()).map(|it| it.file_name().to_string_lossy().into_owned());
    let names = names.filter(|name| name.ends_with(".dll") || name.ends_with(".exe")).sorted();
    let assets: Map<_, _> = names.map(|name| (name, json!({}))).collect();
    let mut deps = json!({ "runtimeTarget": { "name": TARGET }, "targets": { TARGET: {} }, "libraries": {} });
    add_library(&mut deps, "Program", json!({ "runtime": assets }));
    Ok(deps)
}

fn add_library(deps: &mut Value, name: &str, assets: Value) -> Option<()> {
    let (key, target) = (format!("{name}/1.0.0"), deps.pointer("/runtimeTarget/name")?.as_str()?.to_owned());
    deps.get_mut("targets")?.get_mut(target)?.as_object_mut()?.insert(key.clone(), assets);
    deps.get_mut("libraries")?
        .as_object_mut()?
        .insert(key, json!({ "type": "project", "serviceable": false, "sha512": "" }));
    Some(())
}
