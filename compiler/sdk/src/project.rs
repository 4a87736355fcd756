//! Builds a project with MSBuild, writing nothing into the project's own folder.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{Sdk, SdkError};

const FRAMEWORK: &str = "net10.0";

const OPTIONS: &[&str] = &[
    "--configuration=Release",
    "--disable-build-servers",
    "--tl:off",
    // Only the assemblies are wanted. Each of these would need a download.
    "--property:UseAppHost=false",
    "--property:SelfContained=false",
    "--property:NuGetAudit=false",
    "--property:PublishAot=false",
    "--property:PublishReadyToRun=false",
    "--property:PublishSingleFile=false",
    "--property:PublishTrimmed=false",
    "--property:IsAotCompatible=false",
    "--property:IsTrimmable=false",
    "--property:SatelliteResourceLanguages=en",
];

/// How the errors begin that mean that a package, a version of it, or another target of a project was not restored.
const NEEDS_FEEDS: [&str; 2] = ["error NU110", "error NETSDK1005"];

/// A project that MSBuild has read, and not yet built.
pub struct Project<'a> {
    sdk: &'a Sdk,
    path: &'a Path,
    evaluation: Evaluation,
}

/// MSBuild properties. They are passed in the environment, where a value needs no escaping.
type Variables<'a> = &'a [(&'a str, &'a OsStr)];

/// What MSBuild prints for `--getProperty` and `--getItem`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Evaluation {
    properties: Properties,
    items: Items,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Items {
    package_reference: Vec<Item>,
    compile: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Item {
    identity: String,
    full_path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Properties {
    assembly_name: String,
    target_framework: String,
    target_frameworks: String,
}

impl Sdk {
    /// Builds a project in Release, and gives its assembly, which is in `folder` with its dependencies.
    pub fn build_project(&self, project: &Path, folder: &Path) -> Result<PathBuf, SdkError> {
        self.project(project)?.build(folder, &[])
    }

    pub fn project<'a>(&'a self, path: &'a Path) -> Result<Project<'a>, SdkError> {
        let questions = [
            "--getProperty:AssemblyName,TargetFramework,TargetFrameworks",
            "--getItem:PackageReference,Compile",
            "--no-restore",
        ];
        let answer = self.msbuild(path, &questions.map(OsString::from), &[])?;
        let evaluation = serde_json::from_str(&answer[answer.find('{').unwrap_or(0)..])
            .map_err(|_| SdkError::ProjectFailed { project: path.into(), messages: answer })?;
        Ok(Project { sdk: self, path, evaluation })
    }

    /// Gives what it printed.
    fn msbuild(&self, project: &Path, options: &[OsString], variables: Variables<'_>) -> Result<String, SdkError> {
        let mut command = self.dotnet();
        command.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false").env("DOTNET_TieredPGO", "0");
        command.env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true").envs(variables.iter().copied());
        command.arg("build").arg(with_path("", project)?).args(OPTIONS).args(options);
        command.arg("--consoleLoggerParameters:ErrorsOnly;NoSummary");
        let result = command.output().map_err(SdkError::io("build", project))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if result.status.success() {
            return Ok(text(&result.stdout));
        }
        let messages = text(&[result.stderr, result.stdout].concat());
        Err(SdkError::ProjectFailed { project: project.into(), messages })
    }
}

impl Project<'_> {
    /// The names of those that it refers to itself.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        self.evaluation.items.package_reference.iter().map(|item| item.identity.as_str())
    }

    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.evaluation.items.compile.iter().map(|item| item.full_path.as_path())
    }

    /// As [`Sdk::build_project`].
    pub fn build(&self, folder: &Path, properties: Variables<'_>) -> Result<PathBuf, SdkError> {
        let Properties { target_framework, target_frameworks, .. } = &self.evaluation.properties;
        let targets = target_framework.split(';').chain(target_frameworks.split(';'));
        let mut targets: Vec<_> = targets.map(str::trim).filter(|target| !target.is_empty()).collect();
        targets.dedup();
        if !targets.iter().any(|target| target.eq_ignore_ascii_case(FRAMEWORK)) {
            let targets = if targets.is_empty() { "no version of .NET".into() } else { targets.join(" and ") };
            return Err(SdkError::WrongFramework { project: self.path.into(), targets });
        }
        self.restore_and_build(folder, targets.len() > 1, properties)
    }

    /// For properties that import more into the build, which must leave it .NET 10 as its one target.
    pub fn build_with(&self, folder: &Path, properties: Variables<'_>) -> Result<PathBuf, SdkError> {
        self.restore_and_build(folder, false, properties)
    }

    fn restore_and_build(
        &self,
        folder: &Path,
        has_other_targets: bool,
        variables: Variables<'_>,
    ) -> Result<PathBuf, SdkError> {
        let scratch = tempfile::tempdir().map_err(SdkError::io("make a folder in", &std::env::temp_dir()))?;
        let mut options = vec![with_path("--output=", folder)?, with_path("--artifacts-path=", scratch.path())?];
        // The scratch folder's random name would otherwise end up in the assembly.
        options.push(format!("--property:PathMap={}=/_", scratch.path().display()).into());
        let mut no_feeds = vec![with_path("--source=", scratch.path())?];
        if has_other_targets {
            options.push(format!("--framework={FRAMEWORK}").into());
            // Restoring the other targets would need their reference packs.
            no_feeds.push(format!("--property:TargetFrameworks={FRAMEWORK}").into());
        }
        // NuGet fails if it cannot reach a feed, even for a package that the SDK ships, such as FSharp.Core. So the
        // project's feeds are asked only once the packages on this computer have proved too few.
        match self.sdk.msbuild(self.path, &[&options[..], &no_feeds].concat(), variables) {
            Err(SdkError::ProjectFailed { messages, .. }) if NEEDS_FEEDS.iter().any(|code| messages.contains(code)) => {
                self.sdk.msbuild(self.path, &options, variables)?
            }
            outcome => outcome?,
        };
        Ok(folder.join(format!("{}.dll", self.evaluation.properties.assembly_name)))
    }
}

fn with_path(option: &str, path: &Path) -> Result<OsString, SdkError> {
    let absolute = std::path::absolute(path).map_err(SdkError::io("find", path))?;
    Ok([option.as_ref(), absolute.as_os_str()].into_iter().collect())
}
