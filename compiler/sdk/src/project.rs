//! Builds a project as `dotnet build` would, but writes nothing into the project's own folder. A `.cs` file is a
//! project too, which its `#:` lines describe.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::msbuild::{Build, Properties, Runner, with_path};
use crate::{Sdk, SdkError, directives};

const FRAMEWORK: &str = "net10.0";

/// The targets whose programs .NET 10 runs, the nearest first.
const PROGRAM_TARGETS: [&str; 8] =
    [FRAMEWORK, "net9.0", "net8.0", "net7.0", "net6.0", "net5.0", "netcoreapp3.1", "netcoreapp3.0"];

/// Those that a library may have besides.
const LIBRARY_TARGETS: [&str; 9] = [
    "netstandard2.1",
    "netstandard2.0",
    "netstandard1.6",
    "netstandard1.5",
    "netstandard1.4",
    "netstandard1.3",
    "netstandard1.2",
    "netstandard1.1",
    "netstandard1.0",
];

/// A project that MSBuild has read, and not yet built.
pub struct Project<'a> {
    sdk: &'a Sdk,
    runner: Runner<'a>,
    path: &'a Path,
    /// Those that it lists.
    targets: Vec<String>,
    /// The place in [`PROGRAM_TARGETS`] of the one that it is built for. With none of them, that is .NET 10.
    rank: usize,
    /// For that target.
    evaluation: Evaluation,
}

/// What a caller adds to a build.
#[derive(Clone, Copy, Default)]
pub struct Additions<'a> {
    /// It is imported after the body of each project, where `$(IsMainProject)` tells which that is.
    pub import: Option<&'a Path>,
    pub properties: Properties<'a>,
    /// How the names begin of the packages to do without, if they cannot be restored. They are `@(OptionalPackage)`.
    pub optional_packages: Option<&'a str>,
}

/// What MSBuild prints for `--getProperty` and `--getItem`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Evaluation {
    properties: Names,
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
struct Names {
    #[serde(rename = "MSBuildProjectFile")]
    project_file: String,
    assembly_name: String,
    target_framework: String,
    target_frameworks: String,
}

impl Sdk {
    /// Builds a project in Release, and gives its assembly, which is in `folder` with its dependencies.
    pub fn build_project(&self, project: &Path, folder: &Path) -> Result<PathBuf, SdkError> {
        self.project(project)?.build(folder, Additions::default())
    }

    pub fn project<'a>(&'a self, path: &'a Path) -> Result<Project<'a>, SdkError> {
        self.project_through(path, &Command::output)
    }

    /// Likewise, with another way to run MSBuild, both now and when the project is built.
    pub fn project_through<'a>(&'a self, path: &'a Path, runner: Runner<'a>) -> Result<Project<'a>, SdkError> {
        let mut evaluation = self.evaluate(runner, path, None)?;
        let Names { target_framework, target_frameworks, .. } = &evaluation.properties;
        let targets = target_framework.split(';').chain(target_frameworks.split(';'));
        let mut targets: Vec<_> = targets.map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty()).collect();
        targets.dedup();
        let rank = PROGRAM_TARGETS.iter().position(|&known| targets.iter().any(|it| it == known)).unwrap_or(0);
        if !target_frameworks.is_empty() {
            evaluation = self.evaluate(runner, path, Some(PROGRAM_TARGETS[rank]))?;
        }
        Ok(Project { sdk: self, runner, path, targets, rank, evaluation })
    }

    fn evaluate(&self, runner: Runner<'_>, project: &Path, target: Option<&str>) -> Result<Evaluation, SdkError> {
        let mut options: Vec<OsString> = vec![
            "--getProperty:MSBuildProjectFile,AssemblyName,TargetFramework,TargetFrameworks".into(),
            "--getItem:PackageReference,Compile".into(),
            "--no-restore".into(),
        ];
        options.extend(target.map(|target| format!("--framework={target}").into()));
        let answer = self.msbuild(runner, project, &options, &[]).map_err(with_directives)?;
        serde_json::from_str(&answer[answer.find('{').unwrap_or(0)..])
            .map_err(|_| SdkError::ProjectFailed { project: project.into(), messages: answer })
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

    /// As [`Sdk::build_project`]. It must target .NET 10.
    pub fn build(&self, folder: &Path, additions: Additions<'_>) -> Result<PathBuf, SdkError> {
        if !self.targets.iter().any(|target| target == FRAMEWORK) {
            let targets =
                if self.targets.is_empty() { "no version of .NET".into() } else { self.targets.join(" and ") };
            return Err(SdkError::WrongFramework { project: self.path.into(), targets });
        }
        self.build_nearest_target(folder, additions)
    }

    /// Likewise, for whichever of its targets is nearest to .NET 10. Its `.runtimeconfig.json` asks for that one.
    pub fn build_nearest_target(&self, folder: &Path, additions: Additions<'_>) -> Result<PathBuf, SdkError> {
        let names = &self.evaluation.properties;
        let (newer, usable) = PROGRAM_TARGETS.split_at(self.rank);
        let (target, preferences) = (usable[0], [usable, &LIBRARY_TARGETS, newer].concat().join(" "));
        let options = (!names.target_frameworks.is_empty()).then(|| format!("--framework={target}").into());

        let output = with_path("", folder)?;
        let mut properties = additions.properties.to_vec();
        properties.extend([
            ("PgocProject", names.project_file.as_ref()),
            ("PgocOutput", output.as_os_str()),
            ("PgocTarget", target.as_ref()),
            ("PgocTargets", preferences.as_ref()),
        ]);
        properties.extend(additions.import.map(|path| ("PgocImport", path.as_os_str())));
        let build = Build {
            sdk: self.sdk,
            runner: self.runner,
            project: self.path,
            options: options.as_slice(),
            properties: &properties,
            optional_packages: additions.optional_packages,
        };
        build.run().map_err(with_directives)?;
        Ok(folder.join(format!("{}.dll", names.assembly_name)))
    }
}

/// MSBuild's messages speak of a project that it made up for a `.cs` file, and not of the lines that it was made from.
fn with_directives(mut error: SdkError) -> SdkError {
    if let SdkError::ProjectFailed { project, messages } = &mut error {
        let lines: Vec<_> = directives(project).unwrap_or_default().iter().map(|it| format!("  {it}\n")).collect();
        if !lines.is_empty() {
            *messages = format!("With these lines:\n{}{messages}", lines.concat());
        }
    }
    error
}
