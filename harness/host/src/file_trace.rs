//! Finds which files a command uses, by watching its system calls with `ptrace`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;
use pgolab_model::Failure;
use rustix::io::Errno;
use rustix::process::{WaitOptions, wait};
use serde::{Deserialize, Serialize};

use crate::process::{self, Limits};
use crate::tracee::{Stops, resume};
use crate::wrap;

/// The command is a grandchild of ours, so that whoever waits for our child sees none of its stops.
const AS_A_CHILD: &str = r#""$@"; exit"#;

/// It writes its id to the file `$0`, and goes on when the tracer has removed that.
const ONCE_TRACED: &str = r#"echo $$ >"$0"; while [ -e "$0" ]; do :; done; exec "$@""#;

/// How a path was used. A later one tells more of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Use {
    /// To learn whether it exists, or its length.
    Examined,
    Opened,
}

/// Changes whenever a file is written or replaced: its inode, length and time of change.
pub type Stamp = Option<(u64, u64, i64, i64)>;

pub fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}

pub struct UsedPath {
    pub how: Use,
    /// From before its first use.
    pub before: Stamp,
    /// Whether the command tried to create it.
    pub was_created: bool,
}

/// By absolute path.
pub type Uses = BTreeMap<PathBuf, UsedPath>;

/// The system calls that [`path_of_call`] knows.
const CALLS_WITH_PATHS: [libc::c_long; 14] = [
    libc::SYS_open,
    libc::SYS_openat,
    libc::SYS_openat2,
    libc::SYS_stat,
    libc::SYS_lstat,
    libc::SYS_access,
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_faccessat,
    libc::SYS_faccessat2,
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_rename,
    libc::SYS_link,
];

const OPTIONS: Options = Options::PTRACE_O_TRACECLONE
    .union(Options::PTRACE_O_TRACEFORK)
    .union(Options::PTRACE_O_TRACEVFORK)
    .union(Options::PTRACE_O_TRACEEXEC)
    .union(Options::PTRACE_O_TRACESYSGOOD)
    .union(Options::PTRACE_O_EXITKILL);

/// Runs a command, and adds to `uses` however it ends. The inner error is the system's refusal to let it be traced.
pub fn trace(command: &Command, limits: Limits, uses: &mut Uses) -> Result<nix::Result<()>> {
    let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
    let id_file = scratch.path().join("id");
    let mut wrapped = Command::new("/bin/sh");
    wrapped.args(["-c", AS_A_CHILD, "sh", "/bin/sh", "-c", ONCE_TRACED]).arg(&id_file);
    let mut wrapped = wrap(wrapped, command);

    let has_ended = AtomicBool::new(false);
    thread::scope(|scope| {
        // A tracer is a thread. When it ends, so does whatever it still traces.
        let tracer = scope.spawn(|| {
            while !has_ended.load(Ordering::Relaxed) {
                match fs::read_to_string(&id_file).ok().and_then(|id| id.strip_suffix('\n')?.parse().ok()) {
                    Some(id) => {
                        let seized = ptrace::seize(Pid::from_raw(id), OPTIONS);
                        _ = fs::remove_file(&id_file);
                        return seized.map(|()| _ = follow(Pid::from_raw(id), Stops::AllCalls, uses));
                    }
                    None => thread::sleep(Duration::from_micros(200)),
                }
            }
            Ok(())
        });
        let outcome = process::run(&mut wrapped, limits);
        has_ended.store(true, Ordering::Relaxed);
        let traced = tracer.join().expect("tracing does not panic");
        Failure::contain(outcome).map(|_| traced)
    })
}

/// As [`Command::output`], with no limits. It adds to `uses`, unless the system refuses to let the command be traced.
pub fn traced_output(command: &mut Command, uses: &mut Uses) -> io::Result<Output> {
    let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    start_traced(command);
    // The thread that starts the process is its tracer, and `follow` reaps it.
    let run = || follow(Pid::from_raw(command.spawn()?.id().cast_signed()), Stops::Filtered, uses);
    let status = thread::scope(|scope| scope.spawn(run).join().expect("tracing does not panic"))?;
    let read = |file: &mut File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(Output { status, stdout: read(&mut stdout)?, stderr: read(&mut stderr)? })
}

/// Makes the command ask to be traced, with a seccomp filter that stops it at [`CALLS_WITH_PATHS`].
#[expect(unsafe_code)]
fn start_traced(command: &mut Command) {
    let instruction = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    // Load the call's number. For each known number, skip the stop unless it is equal.
    let mut filter = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for call in CALLS_WITH_PATHS {
        filter.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 1));
        filter.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_TRACE, 0));
    }
    filter.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));

    let in_child = move || {
        // With no tracer, the filter would make those calls fail.
        if ptrace::traceme().is_ok() && rustix::thread::set_no_new_privs(true).is_ok() {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            // SAFETY: `program` and its instructions outlive the call.
            unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::c_ulong::from(libc::SECCOMP_MODE_FILTER), &program) };
        }
        Ok(())
    };
    // SAFETY: It only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(in_child) };
}

/// Follows a process and its descendants until it ends.
fn follow(process: Pid, stops: Stops, uses: &mut Uses) -> io::Result<ExitStatus> {
    let own_tracees = WaitOptions::from_bits_retain((libc::__WALL | libc::__WNOTHREAD).cast_unsigned());
    let mut has_options = stops == Stops::AllCalls;
    loop {
        let (thread, status) = match wait(own_tracees) {
            Ok(Some((thread, status))) => (Pid::from_raw(thread.as_raw_nonzero().get()), status),
            Ok(None) | Err(Errno::INTR) => continue,
            Err(error) => return Err(error.into()),
        };
        let (event, mut to_deliver) = (status.as_raw() >> 16, 0);
        match status.stopping_signal() {
            None if thread == process => return Ok(ExitStatus::from_raw(status.as_raw())),
            None => continue,
            // A process that asks to be traced stops once it has loaded its program.
            Some(_) if !has_options => {
                ptrace::setoptions(thread, OPTIONS | Options::PTRACE_O_TRACESECCOMP)?;
                has_options = true;
            }
            Some(signal) if signal == libc::SIGTRAP | 0x80 || event == libc::PTRACE_EVENT_SECCOMP => {
                path_of_call(thread).into_iter().for_each(|(path, how, creates)| note(uses, path, how, creates));
            }
            // The kernel opens a program's file, so no system call shows that.
            Some(_) if event == libc::PTRACE_EVENT_EXEC && stops == Stops::Filtered => {
                fs::read_link(format!("/proc/{thread}/exe"))
                    .into_iter()
                    .for_each(|it| note(uses, it, Use::Opened, false));
            }
            // Each new thread may start with SIGSTOP.
            Some(signal) if event != 0 || signal == libc::SIGSTOP => {}
            Some(signal) => to_deliver = signal,
        }
        resume(thread, stops, to_deliver);
    }
}

fn note(uses: &mut Uses, path: PathBuf, how: Use, creates: bool) {
    let used = uses.entry(path).or_insert_with_key(|path| UsedPath { how, before: stamp(path), was_created: false });
    used.how = used.how.max(how);
    used.was_created |= creates;
}

/// The path that the thread is about to use in a system call, how, and whether the call may create it.
fn path_of_call(thread: Pid) -> Option<(PathBuf, Use, bool)> {
    let registers = ptrace::getregs(thread).ok()?;
    if registers.rax.cast_signed() != -i64::from(libc::ENOSYS) {
        return None;
    }
    let (plain, with_folder) = ((libc::AT_FDCWD, registers.rdi), (registers.rdi as i32, registers.rsi));
    let has_create = |flags: u64| flags as i32 & libc::O_CREAT != 0;
    let ((folder, address), how, creates) = match registers.orig_rax.cast_signed() {
        libc::SYS_open => (plain, Use::Opened, has_create(registers.rsi)),
        libc::SYS_openat => (with_folder, Use::Opened, has_create(registers.rdx)),
        libc::SYS_openat2 => (with_folder, Use::Opened, false),
        libc::SYS_stat | libc::SYS_lstat | libc::SYS_access => (plain, Use::Examined, false),
        libc::SYS_newfstatat | libc::SYS_statx | libc::SYS_faccessat | libc::SYS_faccessat2 => {
            (with_folder, Use::Examined, false)
        }
        libc::SYS_creat | libc::SYS_mkdir => (plain, Use::Examined, true),
        libc::SYS_rename | libc::SYS_link => ((libc::AT_FDCWD, registers.rsi), Use::Examined, true),
        _ => return None,
    };

    let mut bytes = vec![0; libc::PATH_MAX as usize];
    let length = File::open(format!("/proc/{thread}/mem")).ok()?.read_at(&mut bytes, address).ok()?;
    // With an empty path, the call is about a file that is already open.
    bytes.truncate(bytes[..length].iter().position(|&byte| byte == 0).filter(|&end| end > 0)?);
    let path = PathBuf::from(OsString::from_vec(bytes));
    if path.is_absolute() {
        return Some((path, how, creates));
    }
    let link = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
    Some((fs::read_link(format!("/proc/{thread}/{link}")).ok()?.join(path), how, creates))
}
