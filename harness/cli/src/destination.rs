//! Chooses the results folder of a command that measures.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use pgolab_model::{Claim, Occupied};

pub struct Destination<'a> {
    /// The folder that the user chose.
    pub out: Option<&'a Path>,
    /// Without a choice, it is results/NAME, or results/NAME-2 and so on, for the experiment's name with this suffix.
    pub experiment: &'a Path,
    pub suffix: &'a str,
    /// Whether to pass over earlier results of the same work. If not, the latest of them is taken up.
    pub is_fresh: bool,
}

impl Destination<'_> {
    /// Refuses what can be refused before the corpus is compiled.
    pub fn ensure_plausible(&self) -> Result<()> {
        match self.out {
            Some(out) if Claim::is_plainly_occupied(out)? => bail!(refusal(out, Occupied::NotEmpty)),
            _ => Ok(()),
        }
    }

    pub fn claim<T>(&self, claim: impl Fn(&Path) -> Result<Result<T, Occupied>>) -> Result<(PathBuf, T)> {
        if let Some(out) = self.out {
            return Ok((out.into(), claim(out)?.map_err(|reason| refusal(out, reason))?));
        }
        let name = format!("{}{}", self.experiment.file_stem().unwrap_or_default().display(), self.suffix);
        let names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
        let folders = names.map(|name| Path::new("results").join(name));
        let is_taken = |folder: &PathBuf| folder.symlink_metadata().is_ok();

        let earlier: Vec<_> = folders.clone().take_while(is_taken).filter(|it| it.is_dir() && !self.is_fresh).collect();
        for folder in earlier.into_iter().rev().chain(folders.filter(|folder| !is_taken(folder))) {
            if let Ok(claim) = claim(&folder)? {
                return Ok((folder, claim));
            }
        }
        unreachable!("the numbers never run out")
    }
}

pub fn refusal(out: &Path, reason: Occupied) -> anyhow::Error {
    anyhow!("{} {reason}; choose another folder with --out", out.display())
}
