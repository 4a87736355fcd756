//! Starts programs on the SDK's own CoreCLR, under the conditions of a sweep, so that their results can be compared.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgoc_sdk::Sdk;
use pgolab_host::{CommandLine, Limits};

const INVARIANT_CULTURE: &str = "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT";
pub const VECTOR_WIDTH: &str = "DOTNET_MaxVectorTBitWidth";

/// pgoc's code is timed on one processor, so it is built and checked with one too.
pub const ONE_PROCESSOR: (&str, &str) = ("DOTNET_PROCESSOR_COUNT", "1");

/// What the cells of a sweep ask of its drivers and its runs. What one cell needs holds for all, so that all do the
/// same work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// Programs have only the invariant culture, and CoreCLR's results are for 128-bit vectors.
    pub is_invariant: bool,
    pub has_one_processor: bool,
    /// Drivers can wait for a JIT.
    pub compiles_as_it_runs: bool,
    /// A build calls each benchmark until the JIT's tiers have settled.
    pub awaits_tiers: bool,
}

impl Conditions {
    pub fn union(self, other: Self) -> Self {
        Self {
            is_invariant: self.is_invariant || other.is_invariant,
            has_one_processor: self.has_one_processor || other.has_one_processor,
            compiles_as_it_runs: self.compiles_as_it_runs || other.compiles_as_it_runs,
            awaits_tiers: self.awaits_tiers || other.awaits_tiers,
        }
    }
}

/// How a binary runs, as far as that may rightly change what a benchmark does.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Whether its driver waits for promotions to end, as csharp/driver/Tiers.cs does.
    pub is_tiered: bool,
    /// The `DOTNET_` settings under which CoreCLR would give its results.
    pub visible_settings: Vec<(String, String)>,
}

/// Tells a driver whether to wait for tiers.
pub fn tiered_if(line: CommandLine, is_tiered: bool) -> CommandLine {
    const TIERED: &str = "PGOLAB_TIERED";
    if is_tiered { line.with_variable(TIERED, "1") } else { line.without_variable(TIERED) }
}

#[derive(Clone)]
pub struct CoreClr {
    /// The folder of a .NET installation.
    pub root: PathBuf,
    pub conditions: Conditions,
    pub limits: Limits,
    /// Whether .NET finds ICU here. Without it, a program starts only with the invariant culture.
    has_cultures: bool,
}

impl CoreClr {
    pub fn new(sdk: &Sdk, conditions: Conditions, limits: Limits) -> Self {
        let probe = sdk.coreclr(&sdk.csc()).arg("-version").env_remove(INVARIANT_CULTURE).output();
        Self { root: sdk.root().into(), conditions, limits, has_cultures: probe.is_ok_and(|it| it.status.success()) }
    }

    /// Runs a program as `dotnet run` would, but without the runtime settings that the user's shell happens to have,
    /// since the results would not record them. `arguments` follow `dotnet exec`.
    pub fn exec(&self, arguments: &[&Path]) -> CommandLine {
        let mut line = CommandLine::new(&self.root.join("dotnet")).with_arguments(["exec"]).with_arguments(arguments);
        for (name, _) in env::vars_os() {
            if ["DOTNET_", "COMPlus_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                line = line.without_variable(name);
            }
        }
        let is_invariant = self.conditions.is_invariant || !self.has_cultures;
        line.with_variables(self.conditions.has_one_processor.then_some(ONE_PROCESSOR))
            .with_variables(is_invariant.then_some((INVARIANT_CULTURE, "1")))
    }

    /// Runs a program for its right result.
    pub(crate) fn judge(&self, assembly: &Path) -> CommandLine {
        self.exec(&[assembly]).with_variables(self.conditions.is_invariant.then_some((VECTOR_WIDTH, "128")))
    }

    /// As [`Self::judge`], with the data for cultures. `None` if that would be no different.
    pub(crate) fn judge_with_cultures(&self, assembly: &Path) -> Option<CommandLine> {
        let with_cultures = || self.judge(assembly).without_variable(INVARIANT_CULTURE).with_variable("LC_ALL", "C");
        (self.conditions.is_invariant && self.has_cultures).then(with_cultures)
    }

    /// Runs a program to learn about it. It has cultures even where cells do not, so that a benchmark that needs them is
    /// listed, and then refused by name.
    pub(crate) fn command_with_cultures(&self, assembly: &Path) -> Command {
        self.judge_with_cultures(assembly).unwrap_or_else(|| self.judge(assembly)).command()
    }
}
