//! How to start one build of a program.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use anyhow::{Context, Result};
use pgoc_contract::record::TieringRecord;
use rustix::fs::{MemfdFlags, memfd_create};
use tempfile::NamedTempFile;

use crate::coreclr::ONE_PROCESSOR;
use crate::{Failure, Status};

pub(crate) const BASE_DIRECTORY: &str = "PGOC_BASE_DIRECTORY";
const TIERED: &str = "PGOLAB_TIERED";

#[derive(Clone, Debug, Default)]
pub(crate) struct Launcher {
    pub executable: PathBuf,
    /// They come before the program's own.
    pub arguments: Vec<OsString>,
    /// The variables to set, or with `None` to remove, in order.
    pub environment: Vec<(OsString, Option<OsString>)>,
    pub kind: Kind,
    /// The `DOTNET_` settings that describe how it runs, and may rightly change a program's result.
    pub visible_settings: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Kind {
    /// The executable is all there is to it.
    #[default]
    Plain,
    /// A binary whose methods can be put in another order.
    Relinkable,
    /// .NET, with the start-up hook by which a plain program times itself.
    Jit { clock: PathBuf },
    /// `pgoc run`, with `mode=interp` or `mode=tiered`.
    Tiers,
}

/// A command, with the files that must last until it has run.
pub(crate) struct Launch {
    pub command: Command,
    _relinked: Option<File>,
    record: Option<NamedTempFile>,
}

impl Launcher {
    pub fn native(binary: PathBuf) -> Self {
        let is_relinkable = fs::read(&binary).is_ok_and(|bytes| pgoc_layout::is_relinkable(&bytes));
        Self::of_pgoc_code(binary, if is_relinkable { Kind::Relinkable } else { Kind::Plain })
    }

    /// pgoc's code takes the paths that are meant for a processor with no vector instructions.
    pub fn of_pgoc_code(executable: PathBuf, kind: Kind) -> Self {
        let visible_settings = vec![("DOTNET_EnableHWIntrinsic".into(), "0".into())];
        let mut launcher = Self { executable, kind, visible_settings, ..Self::default() };
        launcher.set(ONE_PROCESSOR.0, ONE_PROCESSOR.1);
        launcher
    }

    /// Has csharp/driver/Tiers.cs wait for promotions to end.
    pub fn tiered_if(mut self, is_tiered: bool) -> Self {
        self.environment.push((TIERED.into(), is_tiered.then(|| "1".into())));
        self
    }

    pub fn is_tiered(&self) -> bool {
        self.environment.iter().rfind(|(name, _)| name == TIERED).is_some_and(|(_, value)| value.is_some())
    }

    pub fn is_jit(&self) -> bool {
        matches!(self.kind, Kind::Jit { .. })
    }

    pub fn set(&mut self, variable: &str, value: impl AsRef<OsStr>) {
        self.environment.push((variable.into(), Some(value.as_ref().into())));
    }

    /// Makes `AppContext.BaseDirectory` the folder of this assembly, as it is on CoreCLR.
    pub fn based_beside(mut self, assembly: &Path) -> Self {
        self.set(BASE_DIRECTORY, assembly.with_file_name(""));
        self
    }

    pub fn command(&self) -> Command {
        self.command_with(&self.executable, None)
    }

    /// For a run that is measured. `code_order` is a seed for `pgoc relink`, which not every kind can follow.
    pub fn launch(&self, code_order: Option<u64>) -> Result<Launch> {
        let relinked = code_order.filter(|_| matches!(self.kind, Kind::Relinkable)).map(|seed| self.relink(seed));
        let relinked = relinked.transpose().with_context(|| format!("cannot relink {}", self.executable.display()))?;
        let in_memory = relinked.as_ref().map(|file| format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()));
        let record = matches!(self.kind, Kind::Tiers).then(NamedTempFile::new);
        let record = record.transpose().context("cannot make a scratch file")?;
        let executable = in_memory.as_ref().map_or(&*self.executable, Path::new);
        let command = self.command_with(executable, record.as_ref().map(NamedTempFile::path));
        Ok(Launch { command, _relinked: relinked, record })
    }

    /// In memory, so that no write to a disk runs beside the timing, and a killed sweep leaves nothing.
    fn relink(&self, seed: u64) -> Result<File> {
        let mut file = File::from(memfd_create("relinked", MemfdFlags::CLOEXEC)?);
        file.write_all(&pgoc_layout::relink(&fs::read(&self.executable)?, seed)?)?;
        Ok(file)
    }

    fn command_with(&self, executable: &Path, record: Option<&Path>) -> Command {
        let mut command = Command::new(executable);
        command.args(&self.arguments);
        if let Kind::Tiers = self.kind {
            command.args(record.into_iter().flat_map(|path| ["--record".as_ref(), path])).arg("--");
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

impl Launch {
    /// What the tiers did, once it has run.
    pub fn tiering(&self) -> Result<Option<TieringRecord>, Failure> {
        let read = |file| fs::read(file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let missing = || Failure::new(Status::Crashed, "ended without a record of its tiers");
        self.record.as_ref().map(|file| read(file).ok_or_else(missing)).transpose()
    }
}
