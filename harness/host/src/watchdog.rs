//! Ends our children if we are killed too suddenly to do it ourselves.
//!
//! A watchdog, which is a shell in a process group of its own, sleeps on a pipe that only our death closes. Then it
//! kills the groups listed in a file in memory. So starting a child costs two small writes, and wakes nothing that
//! could disturb a timing.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use rustix::fs::{MemfdFlags, memfd_create};

/// The list is its stdout, the one way to hand it a file that has no name.
const SCRIPT: &str = r#"read -r _; while read -r group; do [ -z "$group" ] || kill -s KILL -- "-$group"; done <&1"#;

/// Without a shell there is no watchdog, and every other way of ending still kills the children.
static WATCHDOG: LazyLock<Option<Watchdog>> = LazyLock::new(|| Watchdog::start().ok());

struct Watchdog {
    list: File,
    /// Whether each line of the list is in use.
    lines: Mutex<Vec<bool>>,
    /// Holds the pipe open.
    _process: Child,
}

impl Watchdog {
    fn start() -> io::Result<Self> {
        let list = File::from(memfd_create("pgolab-children", MemfdFlags::CLOEXEC)?);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).current_dir("/").process_group(0);
        let process = shell.stdin(Stdio::piped()).stdout(list.try_clone()?).stderr(Stdio::null()).spawn()?;
        Ok(Self { list, lines: Mutex::default(), _process: process })
    }

    fn write(&self, line: usize, group: &str) {
        let text = format!("{group:>15}\n");
        self.list.write_all_at(text.as_bytes(), (line * text.len()) as u64).ok();
    }
}

/// A line of the watchdog's list. It must be dropped before the group's id can be reused.
pub(crate) struct Watch(Option<(&'static Watchdog, usize)>);

impl Watch {
    /// Takes a line before the child starts, so that it is unwatched for as short a time as can be.
    pub fn reserve() -> Self {
        Self(WATCHDOG.as_ref().map(|watchdog| {
            let mut lines = watchdog.lines.lock().expect("marking a line does not panic");
            let line = lines.iter().position(|&is_used| !is_used).unwrap_or(lines.len());
            if line == lines.len() {
                lines.push(false);
            }
            lines[line] = true;
            watchdog.write(line, "");
            (watchdog, line)
        }))
    }

    pub fn over(&self, leader: &Child) {
        self.0.inspect(|(watchdog, line)| watchdog.write(*line, &leader.id().to_string()));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some((watchdog, line)) = self.0 {
            watchdog.write(line, "");
            watchdog.lines.lock().expect("marking a line does not panic")[line] = false;
        }
    }
}
