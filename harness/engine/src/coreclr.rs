//! Starts programs on the SDK's own CoreCLR, set up as a back end is, so that their results can be compared.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use pgoc_contract::Backend;
use pgoc_sdk::Sdk;

use crate::experiment::{Cell, Experiment};
use crate::launcher::Launcher;

pub(crate) const INVARIANT_CULTURE: &str = "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT";

/// pgoc's code is timed on one processor, so it is built and checked with one too.
pub(crate) const ONE_PROCESSOR: (&str, &str) = ("DOTNET_PROCESSOR_COUNT", "1");

const LIKE_PGOC: [(&str, &str); 2] = [ONE_PROCESSOR, ("DOTNET_MaxVectorTBitWidth", "128")];

#[derive(Clone, Copy)]
pub(crate) struct CoreClr<'a> {
    sdk: &'a Sdk,
    is_for_native: bool,
    /// Whether some cell calls each benchmark until the JIT's tiers have settled.
    pub awaits_tiers: bool,
}

impl<'a> CoreClr<'a> {
    pub fn for_experiment(sdk: &'a Sdk, experiment: &Experiment) -> Self {
        let is_for_native = experiment.is_for(Backend::Native);
        Self { sdk, is_for_native, awaits_tiers: !is_for_native && experiment.cells.iter().any(Cell::is_measured) }
    }

    pub fn launcher(&self, assembly: &Path) -> Launcher {
        let mut launcher = self.as_dotnet_run(assembly);
        if self.is_for_native {
            LIKE_PGOC.iter().for_each(|(name, value)| launcher.set(name, value));
        }
        if self.is_for_native || !has_cultures(self.sdk) {
            launcher.set(INVARIANT_CULTURE, "1");
        }
        launcher
    }

    /// As [`Self::launcher`], with the data for cultures that pgoc lacks. `None` if that would be no different.
    pub fn launcher_with_cultures(&self, assembly: &Path) -> Option<Launcher> {
        (self.is_for_native && has_cultures(self.sdk)).then(|| {
            let mut launcher = self.launcher(assembly);
            launcher.environment.push((INVARIANT_CULTURE.into(), None));
            launcher.set("LC_ALL", "C");
            launcher
        })
    }

    fn as_dotnet_run(&self, assembly: &Path) -> Launcher {
        Launcher {
            executable: self.sdk.root().join("dotnet"),
            arguments: vec!["exec".into(), assembly.into()],
            environment: without_shell_settings(),
            ..Launcher::default()
        }
    }
}

/// Removes the runtime settings that the user's shell happens to have, since the results would not record them.
pub(crate) fn without_shell_settings() -> Vec<(OsString, Option<OsString>)> {
    let is_setting = |name: &OsString| ["DOTNET_", "COMPlus_"].iter().any(|it| name.to_string_lossy().starts_with(it));
    env::vars_os().map(|(name, _)| name).filter(is_setting).map(|name| (name, None)).collect()
}

/// Whether .NET finds ICU here. Without it, a program starts only with the invariant culture.
pub(crate) fn has_cultures(sdk: &Sdk) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let mut command: Command = sdk.coreclr(&sdk.csc());
        command.arg("-version").env_remove(INVARIANT_CULTURE).output().is_ok_and(|output| output.status.success())
    })
}
