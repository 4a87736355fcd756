//! A folder of NuGet packages that are made on the spot.

use std::fs;
use std::path::{Path, PathBuf};

use pgoc_sdk::{Compilation, Sdk, Target};
use tempfile::TempDir;

/// A package that is being put together.
pub struct Package {
    sdk: Sdk,
    name: &'static str,
    version: &'static str,
    contents: TempDir,
}

impl Package {
    pub fn new(name: &'static str) -> Self {
        Self { sdk: Sdk::find().unwrap(), name, version: "1.0.0", contents: TempDir::new().unwrap() }
    }

    pub fn with_version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    pub fn with_assembly(self, path: &str, source: &str, references: &[PathBuf]) -> Self {
        let (sources, output) = (&[self.contents.path().join("Source.cs")], &self.place_for(path));
        fs::write(&sources[0], source).unwrap();
        self.sdk.compile(Compilation { sources, references, target: Target::Library, output }).unwrap();
        self
    }

    pub fn with_copy(self, path: &str, original: &Path) -> Self {
        fs::copy(original, self.place_for(path)).unwrap();
        self
    }

    pub fn publish(self, feed: &Path, dependencies: &[&str]) {
        let dependencies = dependencies.iter().map(|name| format!("<dependency id='{name}' version='1.0.0' />"));
        let specification = format!(
            "<package><metadata><id>{}</id><version>{}</version><authors>-</authors><description>-</description>\
             <dependencies>{}</dependencies></metadata></package>",
            self.name,
            self.version,
            dependencies.collect::<String>()
        );
        let path = self.place_for("package.nuspec");
        fs::write(&path, specification).unwrap();
        let mut pack = self.sdk.dotnet();
        let packed = pack.arg("pack").arg(path).arg("--output").arg(feed).output().unwrap();
        assert!(packed.status.success(), "{packed:?}");
    }

    fn place_for(&self, path: &str) -> PathBuf {
        let path = self.contents.path().join("package").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}
