//! Finds the .NET 10 SDK, and runs Roslyn and CoreCLR from it. The compiler and the harness share this crate, so that
//! both always mean the same SDK.

mod locate;
mod msbuild;
mod project;
mod roslyn;
mod solution;
mod source;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use msbuild::Runner;
pub use project::{Additions, Project};
pub use roslyn::{
    Compilation, IMPLICIT_USINGS, Pdb, SYMBOLS, Target, Verdict, assemblies_in, concerns_implicit_usings,
};
use semver::Version;
pub use solution::refuse_solution;
pub use source::{Directive, directives};

/// The code that decides how a project is built. A cache of built projects must have it in its keys.
pub const PROJECT_BUILD_CODE: [&str; 5] = [
    include_str!("lib.rs"),
    include_str!("msbuild.rs"),
    include_str!("project.rs"),
    include_str!("../msbuild/AfterProject.targets"),
    include_str!("../msbuild/AfterSdk.targets"),
];

#[derive(Debug, thiserror::Error)]
pub enum SdkError {
    #[error(
        "no .NET 10 SDK in {searched}. Install it from https://dot.net/download, or as your distribution's package \
         dotnet-sdk-10.0; a runtime alone is not enough. Then put `dotnet` on PATH, or set DOTNET_ROOT to its folder"
    )]
    NotFound { searched: String },
    /// Holds Roslyn's own messages.
    #[error("the C# does not compile:\n{0}")]
    Rejected(String),
    #[error("{} does not build:\n{messages}", project.display())]
    ProjectFailed { project: PathBuf, messages: String },
    #[error("{} targets {targets}; set its TargetFramework to net10.0", project.display())]
    WrongFramework { project: PathBuf, targets: String },
    #[error("{} is a solution. Name a project{choices}", solution.display())]
    Solution { solution: PathBuf, choices: String },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

impl SdkError {
    fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

/// An installed .NET 10 SDK, with its newest 10.x runtime and reference assemblies.
#[derive(Clone, Debug)]
pub struct Sdk {
    root: PathBuf,
    sdk_version: Version,
    runtime_version: Version,
    reference_version: Version,
}

impl Sdk {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn sdk_version(&self) -> String {
        self.sdk_version.to_string()
    }

    pub fn runtime_version(&self) -> String {
        self.runtime_version.to_string()
    }

    /// The folder of the class library's implementation, System.Private.CoreLib included.
    pub fn framework_folder(&self) -> PathBuf {
        self.root.join(locate::RUNTIMES).join(self.runtime_version())
    }

    /// The folder of the SDK's own tools and libraries.
    pub fn tools_folder(&self) -> PathBuf {
        self.root.join(locate::SDKS).join(self.sdk_version())
    }

    /// The `dotnet` command, with invariant globalization as in compiled programs.
    pub fn dotnet(&self) -> Command {
        let mut command = Command::new(self.root.join("dotnet"));
        command.env("DOTNET_ROOT", &self.root).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command.env("DOTNET_NOLOGO", "1").env("DOTNET_CLI_TELEMETRY_OPTOUT", "1");
        command
    }

    /// A command that runs a program on CoreCLR. Its `.runtimeconfig.json` must be beside it, as `compile` leaves it.
    pub fn coreclr(&self, program: &Path) -> Command {
        let mut command = self.dotnet();
        command.arg("exec").arg(program);
        command
    }
}

/// The per-user folder for files that can always be made again.
pub fn cache_folder() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("pgolab")
}
