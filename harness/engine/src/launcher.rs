//! How to start one build of a program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

#[derive(Clone, Debug, Default)]
pub(crate) struct Launcher {
    pub executable: PathBuf,
    /// They come before the program's own.
    pub arguments: Vec<OsString>,
    /// The variables to set, or with `None` to remove, in order.
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// The start-up hook with which a plain program times itself under a JIT.
    pub clock: Option<PathBuf>,
}

impl Launcher {
    pub fn native(binary: PathBuf) -> Self {
        Self { executable: binary, ..Self::default() }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(&self.arguments);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
