//! The .NET runtime whose JIT is studied, and the settings that it is started with.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pgoc_sdk::Sdk;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::settings::is_visible_to_programs;
use crate::coreclr::{INVARIANT_CULTURE, has_cultures, without_shell_settings};
use crate::launcher::Launcher;

pub(crate) const JIT: &str = "libclrjit.so";

/// `DOTNET_` variables, by their full names.
pub(crate) type Settings = BTreeMap<String, String>;

pub(crate) struct Runtime {
    /// A .NET installation, with the SDK that pgoc needs.
    root: PathBuf,
    /// Tells apart two JITs of one version.
    pub jit_hash: String,
    has_cultures: bool,
    /// Holds the programs' configurations, and `root` if it had to be put together.
    scratch: TempDir,
}

impl Runtime {
    /// The SDK's own runtime, with the files of `folder` in place of their namesakes.
    pub fn new(sdk: &Sdk, folder: Option<&Path>) -> Result<Self> {
        let scratch = TempDir::with_prefix("pgolab-runtime-").context("cannot make a scratch folder")?;
        folder.map(|folder| install(sdk, folder, scratch.path())).transpose()?;
        let jit = folder.unwrap_or(&sdk.framework_folder()).join(JIT);
        Ok(Self {
            root: if folder.is_some() { scratch.path() } else { sdk.root() }.into(),
            jit_hash: crate::short_hash([fs::read(&jit).with_context(|| format!("cannot read {}", jit.display()))?]),
            has_cultures: has_cultures(sdk),
            scratch,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Every method is compiled once and optimized, the framework's too: precompiled code would never see a profile.
    pub fn plain_settings() -> Settings {
        settings([("TieredCompilation", "0"), ("ReadyToRun", "0")])
    }

    /// The runtime's usual tiers, with Dynamic PGO. With one core, it would wait ten times as long before
    /// counting calls.
    pub fn tiered_settings() -> Settings {
        settings([
            ("TieredCompilation", "1"),
            ("TieredPGO", "1"),
            ("TC_DelaySingleProcMultiplier", "1"),
            ("ReadyToRun", "0"),
        ])
    }

    /// The program runs as under `dotnet run`, with its own configuration.
    pub fn launcher(&self, assembly: &Path, settings: &Settings, profile: Option<&Path>) -> Launcher {
        let mut launcher = Launcher {
            executable: self.root.join("dotnet"),
            arguments: vec!["exec".into(), assembly.into()],
            environment: without_shell_settings(),
            ..Launcher::default()
        };
        if !self.has_cultures {
            launcher.set(INVARIANT_CULTURE, "1");
        }
        if let Some(profile) = profile {
            launcher.set("DOTNET_ReadPGOData", "1");
            launcher.set("DOTNET_PGODataPath", profile);
        }
        settings.iter().for_each(|(name, value)| launcher.set(name, value));
        let visible_settings = settings.clone().into_iter().filter(|(name, _)| is_visible_to_programs(name)).collect();
        Launcher { visible_settings, ..launcher }
    }

    /// Takes one of its launchers, and turns managed event sources off, as under NativeAOT. Tracing would wake them, and
    /// their code would outweigh the program's.
    pub fn for_tracing(&self, launcher: &Launcher, assembly: &Path) -> Result<Launcher> {
        let configuration = self.configure(assembly)?;
        let arguments = vec!["exec".into(), "--runtimeconfig".into(), configuration.into(), assembly.into()];
        Ok(Launcher { arguments, ..launcher.clone() })
    }

    /// For runs that are set beside pgoc's code, which has no other culture.
    pub fn with_invariant_culture(self) -> Self {
        Self { has_cultures: false, ..self }
    }

    fn configure(&self, assembly: &Path) -> Result<PathBuf> {
        let own = assembly.with_extension("runtimeconfig.json");
        let parsed = crate::read_text(&own).ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
        // The host is the judge of a file that is not plain JSON.
        let Some(mut configuration) = parsed else { return Ok(own) };
        let options = configuration.get_mut("runtimeOptions").and_then(Value::as_object_mut);
        if let Some(properties) =
            options.and_then(|it| it.entry("configProperties").or_insert(json!({})).as_object_mut())
        {
            properties.insert("System.Diagnostics.Tracing.EventSource.IsSupported".into(), false.into());
        }
        let (_, path) = NamedTempFile::with_suffix_in(".json", &self.scratch)?.keep()?;
        fs::write(&path, configuration.to_string()).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

fn settings<const N: usize>(pairs: [(&str, &str); N]) -> Settings {
    pairs.into_iter().map(|(name, value)| (format!("DOTNET_{name}"), value.into())).collect()
}

/// The host and the runtime look for their parts beside their real paths, so those files are copies and not links.
fn install(sdk: &Sdk, folder: &Path, root: &Path) -> Result<()> {
    let copy = |from: &Path, to: &Path| fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()));
    copy(&sdk.root().join("dotnet"), &root.join("dotnet"))?;
    for part in ["host", "sdk", "packs"] {
        symlink(sdk.root().join(part), root.join(part))?;
    }

    let (stock, mut files) = (sdk.framework_folder(), BTreeMap::new());
    for source in [&stock, folder] {
        let entries = fs::read_dir(source).with_context(|| format!("cannot read {}", source.display()))?;
        files.extend(entries.flatten().map(|it| (it.file_name(), it.path())).filter(|(_, path)| path.is_file()));
    }
    let framework = root.join(stock.strip_prefix(sdk.root())?);
    fs::create_dir_all(&framework)?;
    for other in fs::read_dir(sdk.root().join("shared"))?.flatten() {
        let link = root.join("shared").join(other.file_name());
        if !link.exists() {
            symlink(other.path(), link)?;
        }
    }
    for (name, path) in files {
        copy(&path, &framework.join(name))?;
    }
    Ok(())
}
