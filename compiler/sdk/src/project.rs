//! Builds a project with MSBuild, writing nothing into the project's own folder.

use std::ffi::OsString;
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

/// What MSBuild prints for `--getProperty`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Evaluation {
    properties: Properties,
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
        let properties = self.evaluate(project)?;
        let targets = [properties.target_framework, properties.target_frameworks].join(";");
        let mut targets: Vec<_> = targets.split(';').map(str::trim).filter(|target| !target.is_empty()).collect();
        targets.dedup();
        if !targets.iter().any(|target| target.eq_ignore_ascii_case(FRAMEWORK)) {
            let targets = if targets.is_empty() { "no version of .NET".into() } else { targets.join(" and ") };
            return Err(SdkError::WrongFramework { project: project.into(), targets });
        }

        let scratch = tempfile::tempdir().map_err(SdkError::io("make a folder in", &std::env::temp_dir()))?;
        let mut options = vec![with_path("--output=", folder)?, with_path("--artifacts-path=", scratch.path())?];
        // The scratch folder's random name would otherwise end up in the assembly.
        options.push(format!("--property:PathMap={}=/_", scratch.path().display()).into());
        let mut no_feeds = vec![with_path("--source=", scratch.path())?];
        if targets.len() > 1 {
            options.push(format!("--framework={FRAMEWORK}").into());
            // Restoring the other targets would need their reference packs.
            no_feeds.push(format!("--property:TargetFrameworks={FRAMEWORK}").into());
        }
        // NuGet fails if it cannot reach a feed, even for a package that the SDK ships, such as FSharp.Core. So the
        // project's feeds are asked only once the packages on this computer have proved too few.
        match self.msbuild(project, &[&options[..], &no_feeds].concat()) {
            Err(SdkError::ProjectFailed { messages, .. }) if NEEDS_FEEDS.iter().any(|code| messages.contains(code)) => {
                self.msbuild(project, &options)?
            }
            outcome => outcome?,
        };
        Ok(folder.join(properties.assembly_name + ".dll"))
    }

    fn evaluate(&self, project: &Path) -> Result<Properties, SdkError> {
        let question = "--getProperty:AssemblyName,TargetFramework,TargetFrameworks";
        let answer = self.msbuild(project, &[question.into(), "--no-restore".into()])?;
        let evaluation: Evaluation = serde_json::from_str(&answer[answer.find('{').unwrap_or(0)..])
            .map_err(|_| SdkError::ProjectFailed { project: project.into(), messages: answer })?;
        Ok(evaluation.properties)
    }

    /// Gives what it printed.
    fn msbuild(&self, project: &Path, options: &[OsString]) -> Result<String, SdkError> {
        let mut command = self.dotnet();
        command.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false").env("DOTNET_TieredPGO", "0");
        command.env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true");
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

fn with_path(option: &str, path: &Path) -> Result<OsString, SdkError> {
    let absolute = std::path::absolute(path).map_err(SdkError::io("find", path))?;
    Ok([option.as_ref(), absolute.as_os_str()].into_iter().collect())
}
