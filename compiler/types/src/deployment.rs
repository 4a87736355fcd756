//! What `dotnet` would learn from the two files beside a program. `NAME.runtimeconfig.json` has its shared frameworks and
//! its properties, and `NAME.deps.json` says which file holds each assembly on each operating system.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Origin, Result};

const CORE_FRAMEWORK: &str = "Microsoft.NETCore.App";
/// The runtime identifiers that apply here, best first.
const PLATFORMS: [&str; 5] = ["linux-x64", "linux", "unix-x64", "unix", "any"];

#[derive(Default)]
pub struct Deployment {
    /// The `configProperties`, as `AppContext` holds them.
    pub properties: BTreeMap<String, String>,
    /// The names of the shared frameworks that it needs besides the class library.
    pub other_frameworks: Vec<String>,
    /// The paths of source files are shown relative to this folder.
    pub source_folder: Option<PathBuf>,
    /// The class library's first.
    framework_folders: Vec<PathBuf>,
    program_folder: Option<PathBuf>,
    /// By lower-case name, with paths from the program's folder.
    assemblies: BTreeMap<String, (PathBuf, Asset)>,
    /// The package that brings each native library, by the library's file name.
    native_libraries: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuntimeConfig {
    runtime_options: RuntimeOptions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuntimeOptions {
    framework: Option<Framework>,
    frameworks: Vec<Framework>,
    included_frameworks: Vec<Framework>,
    config_properties: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Framework {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Dependencies {
    runtime_target: Option<Framework>,
    /// The libraries of each target, by `NAME/VERSION`.
    targets: BTreeMap<String, BTreeMap<String, Library>>,
}

/// Its files, by their paths in its package.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Library {
    runtime: BTreeMap<PathBuf, Asset>,
    native: BTreeMap<PathBuf, Asset>,
    runtime_targets: BTreeMap<PathBuf, Asset>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Asset {
    rid: String,
    asset_type: String,
    assembly_version: String,
    file_version: String,
}

impl Deployment {
    /// The class library alone.
    pub(crate) fn of_framework(folders: &[PathBuf]) -> Self {
        Self { framework_folders: folders.into(), ..Self::default() }
    }

    /// A program may lack either file.
    pub(crate) fn read(class_library: &[PathBuf], program: &Path) -> Result<Self> {
        let mut deployment = Self::of_framework(class_library);
        deployment.program_folder = Some(program.with_file_name(""));

        let options = read_json::<RuntimeConfig>(&program.with_extension("runtimeconfig.json"))?.runtime_options;
        for (name, value) in options.config_properties {
            deployment.properties.insert(name, value.as_str().map_or_else(|| value.to_string(), String::from));
        }
        let frameworks = options.framework.into_iter().chain(options.frameworks).chain(options.included_frameworks);
        for name in frameworks.map(|it| it.name).filter(|name| name != CORE_FRAMEWORK) {
            deployment
                .framework_folders
                .extend(class_library.iter().find_map(|folder| installed_beside(folder, &name)));
            deployment.other_frameworks.push(name);
        }

        for (package, library) in read_libraries(&program.with_extension("deps.json"))? {
            for (path, asset) in library.for_this_platform("runtime", &library.runtime) {
                deployment.assemblies.insert(assembly_key(&path), (path, asset));
            }
            for (path, _) in library.for_this_platform("native", &library.native) {
                deployment.native_libraries.insert(file_name(&path), package.replace('/', " "));
            }
        }
        Ok(deployment)
    }

    pub(crate) fn program_folder(&self) -> Option<&Path> {
        self.program_folder.as_deref()
    }

    pub(crate) fn is_in_framework(&self, file: &Path) -> bool {
        self.framework_folders.iter().any(|folder| file.parent() == Some(folder))
    }

    /// A property that is `true` or `false`, in any letter case.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.properties.get(name)?.trim().to_ascii_lowercase().parse().ok()
    }

    /// The package whose native library a `DllImport` of that name loads.
    pub fn package_of_native_library(&self, name: &str) -> Option<&str> {
        let files = [name.into(), format!("{name}.so"), format!("lib{name}"), format!("lib{name}.so")];
        files.iter().find_map(|file| self.native_libraries.get(file)).map(String::as_str)
    }

    /// The file that CoreCLR would load. A package replaces a framework's assembly only with a newer version.
    pub(crate) fn locate(&self, name: &str) -> Result<(PathBuf, Origin)> {
        let file = format!("{name}.dll");
        let listed = self.program_folder.as_ref().zip(self.assemblies.get(&name.to_lowercase()));
        let listed = listed.map(|(folder, (path, asset))| (folder.join(path), asset));
        if let Some(framework) = self.framework_folders.iter().find(|folder| folder.join(&file).is_file()) {
            let newer = match listed {
                Some((path, asset)) if path.is_file() && asset.version() > version_in(framework, name)? => Some(path),
                _ => None,
            };
            return Ok((newer.unwrap_or(framework.join(file)), Origin::Framework));
        }
        let path = match listed {
            // The portable assembly beside the program is no substitute for this one.
            Some((path, asset)) if !asset.rid.is_empty() => Some(path),
            Some((path, _)) => Some(path).filter(|path| path.is_file()),
            None => self.program_folder.as_ref().map(|folder| folder.join(file)).filter(|path| path.is_file()),
        };
        Ok((path.ok_or_else(|| Error::MissingAssembly(name.into()))?, Origin::Dependency))
    }
}

impl Library {
    /// Its files of one kind, by their paths from the program's folder. Those for a platform replace the portable ones.
    fn for_this_platform(&self, kind: &str, portable: &BTreeMap<PathBuf, Asset>) -> Vec<(PathBuf, Asset)> {
        for platform in PLATFORMS {
            let mut files: Vec<_> = self.runtime_targets.clone().into_iter().collect();
            files.retain(|(_, asset)| asset.rid == platform && asset.asset_type == kind);
            if !files.is_empty() {
                return files;
            }
        }
        portable.iter().map(|(path, asset)| (file_name(path).into(), asset.clone())).collect()
    }
}

impl Asset {
    fn version(&self) -> [Vec<u32>; 2] {
        let numbers = |text: &String| text.split('.').filter_map(|part| part.parse().ok()).collect();
        [&self.assembly_version, &self.file_version].map(numbers)
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn assembly_key(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The version of one of a shared framework's assemblies. The framework's folder is `shared/NAME/VERSION`.
fn version_in(framework: &Path, assembly: &str) -> Result<[Vec<u32>; 2]> {
    let name = file_name(framework.parent().unwrap_or(framework));
    let libraries = read_libraries(&framework.join(format!("{name}.deps.json")))?;
    let mut assets = libraries.values().flat_map(|library| &library.runtime);
    let found = assets.find(|(path, _)| assembly_key(path) == assembly.to_lowercase());
    Ok(found.map(|(_, asset)| asset.version()).unwrap_or_default())
}

/// The folder of another shared framework: its newest version that has the class library's major number.
fn installed_beside(class_library: &Path, name: &str) -> Option<PathBuf> {
    let version = |folder: &Path| semver::Version::parse(&file_name(folder)).ok();
    let major = version(class_library)?.major;
    let folders = fs::read_dir(class_library.parent()?.with_file_name(name)).ok()?.flatten().map(|entry| entry.path());
    folders.filter(|folder| version(folder).is_some_and(|it| it.major == major)).max_by_key(|folder| version(folder))
}

fn read_libraries(path: &Path) -> Result<BTreeMap<String, Library>> {
    let Dependencies { runtime_target, mut targets } = read_json(path)?;
    Ok(runtime_target.and_then(|target| targets.remove(&target.name)).unwrap_or_default())
}

/// A file that is not there says nothing.
fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let unreadable = |cause: String| Error::Unreadable { path: path.into(), cause };
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
        other => other.map_err(|cause| unreadable(cause.to_string()))?,
    };
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| unreadable(format!("it is not plain JSON of the expected form: {cause}")))
}
