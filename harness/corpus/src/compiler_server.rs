//! Keeps Roslyn running while a corpus is compiled. csharp/host/Host.cs gives the protocol.
//!
//! The SDK's own compiler server would outlive a sweep that is killed. Ours ends when its pipe closes.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, MutexGuard};

use pgoc_sdk::{Sdk, Verdict};

/// The servers that are idle, or `None` once they have been stopped.
pub(crate) struct CompilerServers(Mutex<Option<Vec<Server>>>);

impl CompilerServers {
    pub fn new() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }

    pub fn are_stopped(&self) -> bool {
        self.idle().is_none()
    }

    /// Leaves no compiler running beside what is timed. Each later compilation starts one of its own.
    pub fn stop(&self) {
        *self.idle() = None;
    }

    /// `tool` is Host.cs, compiled. It fails if the server dies.
    pub fn run_csc(&self, sdk: &Sdk, tool: &Path, arguments: &[OsString]) -> io::Result<Verdict> {
        let idle = self.idle().as_mut().and_then(Vec::pop);
        let mut server = idle.map_or_else(|| Server::start(sdk, tool), Ok)?;
        let verdict = server.run_csc(arguments)?;
        if let Some(idle) = &mut *self.idle() {
            idle.push(server);
        }
        Ok(verdict)
    }

    fn idle(&self) -> MutexGuard<'_, Option<Vec<Server>>> {
        self.0.lock().expect("nothing panics while it is held")
    }
}

struct Server {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Server {
    fn start(sdk: &Sdk, tool: &Path) -> io::Result<Self> {
        let mut command = sdk.coreclr(tool);
        command.arg(sdk.csc()).env("DOTNET_TieredPGO", "0");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        Ok(Self { answers: BufReader::new(process.stdout.take().expect("it is piped")), process })
    }

    fn run_csc(&mut self, arguments: &[OsString]) -> io::Result<Verdict> {
        let mut request = arguments.join("\0".as_ref());
        request.push("\0\0");
        self.process.stdin.as_mut().expect("it is piped").write_all(request.as_encoded_bytes())?;
        let (exit_code, messages) = (self.field()?, self.field()?);
        Ok(if exit_code == "0" { Ok(()) } else { Err(messages) })
    }

    fn field(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes)?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(&[0]).ok_or(io::ErrorKind::UnexpectedEof)?).into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
