//! Builds a project with MSBuild.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Sdk, SdkError};

const OPTIONS: &[&str] = &[
    "--configuration=Release",
    "--disable-build-servers",
    "--tl:off",
    "--target:Build",
    "--getProperty:TargetFileName",
    // Only the assemblies are wanted. These would each need a download.
    "--property:UseAppHost=false",
    "--property:PublishAot=false",
    "--property:NuGetAudit=false",
];

impl Sdk {
    /// Builds a project in Release, and gives its assembly, which is in `folder` with its dependencies.
    pub fn build_project(&self, project: &Path, folder: &Path) -> Result<PathBuf, SdkError> {
        let project = std::path::absolute(project).map_err(SdkError::io("find", project))?;
        let output: OsString = ["--output=".as_ref(), folder.as_os_str()].into_iter().collect();
        let mut command = self.dotnet();
        command.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false").arg("build").arg(&project).args(OPTIONS).arg(output);
        let result = command.output().map_err(SdkError::io("build", &project))?;
        if !result.status.success() {
            let messages = String::from_utf8_lossy(&[result.stderr, result.stdout].concat()).trim_end().into();
            return Err(SdkError::ProjectFailed { project, messages });
        }
        Ok(folder.join(String::from_utf8_lossy(&result.stdout).trim().lines().last().unwrap_or_default()))
    }
}
