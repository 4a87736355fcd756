//! Runs MSBuild, and finds a way to restore a project's packages.
//!
//! NuGet fails if it cannot reach a feed, even for a package that it has, and may take minutes to do so. So a project is
//! first built with the packages on this computer, making such [`Concession`]s as that needs. Its feeds are asked only
//! if that fails.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Output};
use std::{fs, io};

use tempfile::TempDir;

use crate::{Sdk, SdkError};

/// The first imports the second.
const IMPORTS: [(&str, &str); 2] = [
    ("AfterProject.targets", include_str!("../msbuild/AfterProject.targets")),
    ("AfterSdk.targets", include_str!("../msbuild/AfterSdk.targets")),
];

const OPTIONS: &[&str] = &[
    "--configuration=Release",
    "--disable-build-servers",
    "--tl:off",
    "--consoleLoggerParameters:ErrorsOnly;NoSummary",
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
    // A lock file also lists those downloads, and the targets that are not built.
    "--property:RestoreLockedMode=false",
    "--property:RestoreUseStaticGraphEvaluation=false",
];

/// How NuGet's errors begin, and those of them that mean that a package or a version of it was not found.
const RESTORE_ERROR: &str = "error NU1";
const PACKAGE_NOT_FOUND: &str = "error NU110";
const INCOMPATIBLE_PROJECT: &str = "error NU1201";

/// Parts of the names of the packages that hold a target's reference assemblies.
const REFERENCE_PACKS: [&str; 3] = [".App.Ref", "NETStandard.Library", "Microsoft.NETFramework.ReferenceAssemblies"];

/// MSBuild properties. They are passed in the environment, where a value needs no escaping.
pub type Properties<'a> = &'a [(&'a str, &'a OsStr)];

/// Runs an MSBuild command to its end, as [`Command::output`] does.
pub type Runner<'a> = &'a dyn Fn(&mut Command) -> io::Result<Output>;

/// A change to how a project is restored. The files in msbuild/ carry it out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Concession {
    /// Restore every target of the projects referred to, since one of them needs another's older target.
    AllTargets,
    /// Compile for other targets than .NET 10 against the reference assemblies that the SDK has.
    SdkReferences,
    WithoutOptionalPackages,
}

impl Concession {
    const ALL: [Self; 3] = [Self::AllTargets, Self::SdkReferences, Self::WithoutOptionalPackages];

    fn property(self) -> &'static str {
        match self {
            Self::AllTargets => "PgocAllTargets",
            Self::SdkReferences => "PgocSdkReferences",
            Self::WithoutOptionalPackages => "PgocWithoutOptionalPackages",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Feeds {
    None,
    OfProject,
}

/// One project's build, which may take several attempts.
pub(crate) struct Build<'a> {
    pub sdk: &'a Sdk,
    pub runner: Runner<'a>,
    pub project: &'a Path,
    pub options: &'a [OsString],
    pub properties: Properties<'a>,
    /// How the names begin of the packages that it may do without.
    pub optional_packages: Option<&'a str>,
}

impl Build<'_> {
    pub fn run(&self) -> Result<(), SdkError> {
        let mut concessions = BTreeSet::new();
        let Some(local_errors) = self.attempts(Feeds::None, &mut concessions)? else { return Ok(()) };
        let lacks_package = local_errors.contains(PACKAGE_NOT_FOUND);
        let has_done_without = concessions.iter().any(|&it| it != Concession::AllTargets);
        if !lacks_package && !has_done_without {
            return Err(self.failure(local_errors));
        }

        let Some(errors) = self.attempts(Feeds::OfProject, &mut BTreeSet::new())? else { return Ok(()) };
        if !errors.contains(RESTORE_ERROR) || !has_done_without {
            return Err(self.failure(errors));
        }
        if !lacks_package {
            let first = errors.lines().find(|line| line.contains(RESTORE_ERROR)).unwrap_or_default();
            let (_, reason) = first.split_once("error ").unwrap_or_default();
            return Err(self.failure(format!("{local_errors}\nIt was built without some packages: {reason}")));
        }
        // One feed is out of reach, but those packages that it cannot do without may come from another.
        self.attempts(Feeds::OfProject, &mut concessions)?.map_or(Ok(()), |errors| Err(self.failure(errors)))
    }

    /// Adds to `made` until the project builds, or no other concession would help. Gives the last attempt's errors.
    fn attempts(&self, feeds: Feeds, made: &mut BTreeSet<Concession>) -> Result<Option<String>, SdkError> {
        loop {
            let errors = match self.attempt(feeds, made) {
                Err(SdkError::ProjectFailed { messages, .. }) => messages,
                outcome => return outcome.map(|()| None),
            };
            let count = made.len();
            made.extend(Concession::ALL.into_iter().filter(|&concession| self.would_help(concession, &errors)));
            if made.len() == count {
                return Ok(Some(errors));
            }
        }
    }

    fn would_help(&self, concession: Concession, errors: &str) -> bool {
        let lacks = |package: &str| {
            let missing = errors.lines().filter_map(|line| line.split_once(PACKAGE_NOT_FOUND));
            // The project's path follows, in brackets.
            let mut missing = missing.map(|(_, rest)| rest.split_once(" [").map_or(rest, |(message, _)| message));
            missing.any(|message| message.to_lowercase().contains(&package.to_lowercase()))
        };
        match concession {
            Concession::AllTargets => errors.contains(INCOMPATIBLE_PROJECT),
            Concession::SdkReferences => REFERENCE_PACKS.into_iter().any(lacks),
            Concession::WithoutOptionalPackages => self.optional_packages.is_some_and(lacks),
        }
    }

    fn attempt(&self, feeds: Feeds, concessions: &BTreeSet<Concession>) -> Result<(), SdkError> {
        let scratch = scratch_folder()?;
        for (name, text) in IMPORTS {
            let path = scratch.path().join(name);
            fs::write(&path, text).map_err(SdkError::io("write", &path))?;
        }
        let mut options = self.options.to_vec();
        options.push(with_path("--artifacts-path=", scratch.path())?);
        // The scratch folder's random name would otherwise end up in the assembly.
        options.push(format!("--property:PathMap={}=/_", scratch.path().display()).into());
        if feeds == Feeds::None {
            options.push(with_path("--source=", scratch.path())?);
        }

        let (import, pack_version) = (scratch.path().join(IMPORTS[0].0), self.sdk.reference_version.to_string());
        let mut properties = self.properties.to_vec();
        properties.extend([
            ("BeforeMicrosoftNETSdkTargets", import.as_os_str()),
            ("PgocScratch", scratch.path().as_os_str()),
            ("PgocPackVersion", pack_version.as_ref()),
            ("PgocOptionalPackages", self.optional_packages.unwrap_or_default().as_ref()),
        ]);
        properties.extend(concessions.iter().map(|concession| (concession.property(), "true".as_ref())));
        self.sdk.msbuild(self.runner, self.project, &options, &properties).map(drop)
    }

    fn failure(&self, messages: String) -> SdkError {
        SdkError::ProjectFailed { project: self.project.into(), messages }
    }
}

impl Sdk {
    /// Runs `dotnet build`, and gives what it printed.
    pub(crate) fn msbuild(
        &self,
        runner: Runner<'_>,
        project: &Path,
        options: &[OsString],
        properties: Properties<'_>,
    ) -> Result<String, SdkError> {
        // `dotnet build` would choose an SDK by the nearest global.json.
        let mut command = self.dotnet();
        command.arg("exec").arg(self.tools_folder().join("dotnet.dll"));
        command.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false").env("DOTNET_TieredPGO", "0");
        command.env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true").envs(properties.iter().copied());
        // There the SDK notes that a `.cs` file is built, and `dotnet run` must not take our build for its own.
        let notes = scratch_folder()?;
        if project.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cs")) {
            command.env("XDG_DATA_HOME", notes.path());
        }
        command.arg("build").arg(with_path("", project)?).args(OPTIONS).args(options);
        let result = runner(&mut command).map_err(SdkError::io("build", project))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if result.status.success() {
            return Ok(text(&result.stdout));
        }
        let printed = text(&[result.stderr, result.stdout].concat());
        // The summary only repeats the errors, and some versions of `dotnet build` print it whatever they are told.
        let messages = printed.split("\nBuild FAILED.").next().unwrap_or_default().trim_end().into();
        Err(SdkError::ProjectFailed { project: project.into(), messages })
    }
}

fn scratch_folder() -> Result<TempDir, SdkError> {
    tempfile::tempdir().map_err(SdkError::io("make a folder in", &std::env::temp_dir()))
}

pub(crate) fn with_path(option: &str, path: &Path) -> Result<OsString, SdkError> {
    let absolute = std::path::absolute(path).map_err(SdkError::io("find", path))?;
    Ok([option.as_ref(), absolute.as_os_str()].into_iter().collect())
}
