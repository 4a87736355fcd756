//! How to start a program, in a form that can be kept and copied.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    pub executable: PathBuf,
    pub arguments: Vec<OsString>,
    /// The variables to set, or with `None` to remove, in order.
    pub environment: Vec<(OsString, Option<OsString>)>,
}

impl CommandLine {
    pub fn new(executable: &Path) -> Self {
        Self { executable: executable.into(), ..Self::default() }
    }

    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), Some(value.as_ref().into())));
        self
    }

    pub fn with_variables(self, variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<OsStr>)>) -> Self {
        variables.into_iter().fold(self, |line, (name, value)| line.with_variable(name.as_ref(), value))
    }

    pub fn without_variable(mut self, name: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), None));
        self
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

/// A command that runs `command` under another, such as a profiler, in the same folder and with the same variables.
pub fn wrap(mut wrapper: Command, command: &Command) -> Command {
    wrapper.arg(command.get_program()).args(command.get_args());
    wrapper.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapper.env(name, value),
            None => wrapper.env_remove(name),
        };
    }
    wrapper
}
