//! Where the SDK is: `DOTNET_ROOT`, then `dotnet` on PATH, then where `make` puts it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use semver::Version;

use crate::{Sdk, SdkError};

pub(crate) const SDKS: &str = "sdk";
pub(crate) const RUNTIMES: &str = "shared/Microsoft.NETCore.App";
pub(crate) const REFERENCE_PACKS: &str = "packs/Microsoft.NETCore.App.Ref";

/// conda-forge's package keeps the SDK in this folder of its environment.
const IN_CONDA_PREFIX: &str = "lib/dotnet";

impl Sdk {
    pub fn find() -> Result<Self, SdkError> {
        let from_variable = env::var_os("DOTNET_ROOT").filter(|root| !root.is_empty()).map(PathBuf::from);
        let on_path = which::which("dotnet").ok().and_then(|dotnet| Some(dotnet.canonicalize().ok()?.parent()?.into()));
        let installed = dirs::data_dir().map(|data| data.join("pgolab/dotnet"));
        Self::first_in([from_variable, on_path, installed].into_iter().flatten().collect())
    }

    fn first_in(places: Vec<PathBuf>) -> Result<Self, SdkError> {
        let found = places.iter().find_map(|place| Self::at(place).or_else(|| Self::at(&place.join(IN_CONDA_PREFIX))));
        found.ok_or_else(|| {
            let names: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
            SdkError::NotFound { searched: names.join(" or ") }
        })
    }

    fn at(root: &Path) -> Option<Self> {
        Some(Self {
            sdk_version: newest_ten(&root.join(SDKS))?,
            runtime_version: newest_ten(&root.join(RUNTIMES))?,
            reference_version: newest_ten(&root.join(REFERENCE_PACKS))?,
            root: root.canonicalize().ok()?,
        })
    }
}

/// The newest 10.x among the version-named folders in `folder`.
fn newest_ten(folder: &Path) -> Option<Version> {
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    names.filter_map(|name| Version::parse(name.to_str()?).ok()).filter(|version| version.major == 10).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(root: &Path, version: &str) {
        for part in [SDKS, RUNTIMES, REFERENCE_PACKS] {
            fs::create_dir_all(root.join(part).join(version)).unwrap();
        }
    }

    #[test]
    fn takes_the_newest_ten_in_the_first_place_that_has_one() {
        let home = tempfile::tempdir().unwrap();
        let (old, new) = (home.path().join("old"), home.path().join("new"));
        install(&old, "9.0.5");
        for version in ["10.0.9", "10.0.12", "11.0.0"] {
            install(&new.join(IN_CONDA_PREFIX), version);
        }
        assert_eq!(Sdk::first_in(vec![old.clone(), new]).unwrap().runtime_version(), "10.0.12");

        let message = Sdk::first_in(vec![old.clone()]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("no .NET 10 SDK in {}.", old.display())), "{message}");
    }
}
