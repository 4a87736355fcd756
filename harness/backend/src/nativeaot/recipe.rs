//! Learns from the SDK how it runs `ilc` and the linker, by publishing an empty project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_host::{Cache, Key, Limits, process};
use pgolab_model::{Progress, files};
use serde::{Deserialize, Serialize};

const PROJECT: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <PublishAot>true</PublishAot>
    <InvariantGlobalization>true</InvariantGlobalization>
    <StripSymbols>false</StripSymbols>
  </PropertyGroup>
</Project>
"#;

const PUBLISH: &str = "publish -r linux-x64 -t:Publish -getItem:LinkerArg -getProperty:CppLinker \
    -getProperty:IlcToolsPath -getProperty:NativeIntermediateOutputPath";

/// Its first use downloads the compiler and the runtime.
const LIMITS: Limits = Limits::seconds(1800);

/// How the SDK builds any program with NativeAOT.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    /// The folder of the package's `ilc`.
    pub tools: PathBuf,
    /// The lines of `ilc`'s response file, without its input, its output and what only a debugger needs.
    pub ilc_arguments: Vec<String>,
    pub linker: String,
    pub linker_arguments: Vec<String>,
}

/// What `dotnet publish` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Published {
    properties: Properties,
    items: Items,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Properties {
    cpp_linker: String,
    ilc_tools_path: PathBuf,
    native_intermediate_output_path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Items {
    linker_arg: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Item {
    identity: String,
}

impl Recipe {
    /// The cached recipe, for as long as the files that it names are there.
    pub fn find(sdk: &Sdk, cache: &Cache, progress: &dyn Progress) -> Result<Self> {
        ensure!(
            ["clang", "gcc"].iter().any(|linker| which::which(linker).is_ok()),
            "the nativeaot back end needs clang or gcc on PATH, to link with"
        );
        let key =
            Key::new("nativeaot recipe 1").with(sdk.root().as_os_str().as_encoded_bytes()).with(sdk.sdk_version());
        let cached = cache.get(&key).and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        if let Some(recipe) = cached.filter(Self::is_usable) {
            return Ok(recipe);
        }
        progress.tell("Setting up NativeAOT, which restores its packages the first time.");
        let recipe = Self::publish(sdk)?;
        cache.put(&key, &serde_json::to_vec(&recipe)?);
        Ok(recipe)
    }

    /// The assemblies of the class library.
    pub fn references(&self) -> impl Iterator<Item = &Path> {
        self.ilc_arguments.iter().filter_map(|line| line.strip_prefix("-r:")).map(Path::new)
    }

    fn is_usable(&self) -> bool {
        self.tools.join("ilc").is_file() && self.references().all(Path::is_file) && which::which(&self.linker).is_ok()
    }

    fn publish(sdk: &Sdk) -> Result<Self> {
        let scratch = files::scratch()?;
        let pin = serde_json::json!({ "sdk": { "version": sdk.sdk_version() } }).to_string();
        for (name, text) in [("App.csproj", PROJECT), ("Program.cs", "return 0;\n"), ("global.json", &pin)] {
            files::write_whole(&scratch.path().join(name), text.as_bytes())?;
        }
        let mut command = sdk.dotnet();
        command.args(PUBLISH.split(' ')).current_dir(&scratch).env("MSBUILDDISABLENODEREUSE", "1");
        let finished = process::run(&mut command, LIMITS)?;
        let printed = String::from_utf8_lossy(&finished.stdout);
        if !finished.status.success() {
            let lines = finished.stderr.lines().chain(printed.lines());
            let cause = lines.find_or_first(|line| line.contains("error")).unwrap_or_default().trim();
            bail!(
                "the nativeaot back end needs the Microsoft.DotNet.ILCompiler package from a NuGet feed, and \
                 `dotnet publish` of an empty project failed: {cause}"
            );
        }

        let Published { properties, items } =
            serde_json::from_str(&printed).context("cannot read what `dotnet publish` printed")?;
        let intermediate = scratch.path().join(properties.native_intermediate_output_path.replace('\\', "/"));
        let response_file = files::read_text(&intermediate.join("App.ilc.rsp"))?;
        let is_dropped = |line: &str| {
            line == "-g" || ["--exportsfile", "--export-dynamic-symbol"].iter().any(|it| line.starts_with(it))
        };
        let split =
            |Item { identity }: &Item| shlex::split(identity).with_context(|| format!("cannot split `{identity}`"));
        Ok(Self {
            tools: properties.ilc_tools_path,
            ilc_arguments: response_file.lines().skip(2).filter(|line| !is_dropped(line)).map_into().collect(),
            linker: properties.cpp_linker,
            linker_arguments: items.linker_arg.iter().map(split).flatten_ok().try_collect()?,
        })
    }
}
