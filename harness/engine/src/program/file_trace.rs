//! Finds which files a command uses, by watching its system calls with `ptrace`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use rustix::io::Errno;
use rustix::process::{WaitOptions, wait};
use serde::{Deserialize, Serialize};

use crate::{Failure, process};

/// The command is a grandchild of ours, so that whoever waits for our child sees none of its stops.
const AS_A_CHILD: &str = r#""$@"; exit"#;

/// It writes its id to the file `$0`, and goes on when the tracer has removed that.
const ONCE_TRACED: &str = r#"echo $$ >"$0"; while [ -e "$0" ]; do :; done; exec "$@""#;

/// How a path was used. A later one tells more of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Use {
    /// To learn whether it exists, or its length.
    Examined,
    Opened,
}

/// Changes whenever a file is written or replaced: its inode, length and time of change.
pub(super) type Stamp = Option<(u64, u64, i64, i64)>;

pub(super) fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}

/// By absolute path, with the stamp that each had before its first use.
pub(super) type Uses = BTreeMap<PathBuf, (Use, Stamp)>;

/// Runs a command, and adds to `uses` however it ends. The inner error is the system's refusal to let it be traced.
pub(super) fn trace(command: &Command, timeout: Duration, uses: &mut Uses) -> Result<nix::Result<()>> {
    let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
    let id_file = scratch.path().join("id");
    let mut wrapped = Command::new("/bin/sh");
    wrapped.args(["-c", AS_A_CHILD, "sh", "/bin/sh", "-c", ONCE_TRACED]).arg(&id_file);
    wrapped.arg(command.get_program()).args(command.get_args());
    wrapped.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }

    let has_ended = AtomicBool::new(false);
    thread::scope(|scope| {
        // A tracer is a thread. When it ends, so does whatever it still traces.
        let tracer = scope.spawn(|| {
            while !has_ended.load(Ordering::Relaxed) {
                match fs::read_to_string(&id_file).ok().and_then(|id| id.strip_suffix('\n')?.parse().ok()) {
                    Some(id) => return follow(Pid::from_raw(id), &id_file, uses),
                    None => thread::sleep(Duration::from_micros(200)),
                }
            }
            Ok(())
        });
        let outcome = process::run(&mut wrapped, timeout);
        has_ended.store(true, Ordering::Relaxed);
        let traced = tracer.join().expect("tracing does not panic");
        Failure::contain(outcome).map(|_| traced)
    })
}

/// Follows a process and its descendants until it ends.
fn follow(process: Pid, id_file: &Path, uses: &mut Uses) -> nix::Result<()> {
    let descendants = Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK;
    let options = Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACESYSGOOD | Options::PTRACE_O_EXITKILL;
    let seized = ptrace::seize(process, options | descendants);
    _ = fs::remove_file(id_file);
    seized?;

    // This thread has no children, so these are only what it traces.
    let own_tracees = WaitOptions::from_bits_retain((libc::__WALL | libc::__WNOTHREAD).cast_unsigned());
    loop {
        let (thread, status) = match wait(own_tracees) {
            Ok(Some((thread, status))) => (Pid::from_raw(thread.as_raw_nonzero().get()), status),
            Ok(None) | Err(Errno::INTR) => continue,
            Err(_) => return Ok(()),
        };
        let (is_event, mut to_deliver) = (status.as_raw() >> 16 != 0, None);
        match status.stopping_signal() {
            None if thread == process => return Ok(()),
            None => continue,
            Some(signal) if signal == libc::SIGTRAP | 0x80 => {
                if let Some((path, how)) = path_of_call(thread) {
                    let (most, _) = uses.entry(path).or_insert_with_key(|path| (how, stamp(path)));
                    *most = how.max(*most);
                }
            }
            Some(_) if is_event => {}
            // A real-time signal is lost. CoreCLR sends one only to hurry a thread to where it can be suspended.
            Some(signal) => to_deliver = Signal::try_from(signal).ok(),
        }
        // It may have been killed meanwhile.
        _ = ptrace::syscall(thread, to_deliver);
    }
}

/// If the thread is about to make a system call that looks up a path.
fn path_of_call(thread: Pid) -> Option<(PathBuf, Use)> {
    let registers = ptrace::getregs(thread).ok()?;
    if registers.rax.cast_signed() != -i64::from(libc::ENOSYS) {
        return None;
    }
    let (plain, with_folder) = ((libc::AT_FDCWD, registers.rdi), (registers.rdi as i32, registers.rsi));
    let ((folder, address), how) = match registers.orig_rax.cast_signed() {
        libc::SYS_open => (plain, Use::Opened),
        libc::SYS_openat | libc::SYS_openat2 => (with_folder, Use::Opened),
        libc::SYS_stat | libc::SYS_lstat | libc::SYS_access => (plain, Use::Examined),
        libc::SYS_newfstatat | libc::SYS_statx | libc::SYS_faccessat | libc::SYS_faccessat2 => {
            (with_folder, Use::Examined)
        }
        _ => return None,
    };

    let mut bytes = vec![0; libc::PATH_MAX as usize];
    let length = File::open(format!("/proc/{thread}/mem")).ok()?.read_at(&mut bytes, address).ok()?;
    // With an empty path, the call is about a file that is already open.
    bytes.truncate(bytes[..length].iter().position(|&byte| byte == 0).filter(|&end| end > 0)?);
    let path = PathBuf::from(OsString::from_vec(bytes));
    if path.is_absolute() {
        return Some((path, how));
    }
    let link = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
    Some((fs::read_link(format!("/proc/{thread}/{link}")).ok()?.join(path), how))
}
