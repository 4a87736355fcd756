//! Lets a traced thread go on.

use nix::libc;
use nix::unistd::Pid;

/// The system calls at which a traced process stops.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stops {
    AllCalls,
    /// Those that its seccomp filter picks, which costs far less. Without a filter there are none.
    Filtered,
}

/// `nix` cannot deliver a real-time signal, which CoreCLR sends to suspend a thread.
#[expect(unsafe_code)]
pub(crate) fn resume(thread: Pid, stops: Stops, signal: libc::c_int) {
    let request = if stops == Stops::AllCalls { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT };
    // SAFETY: Neither request touches our memory. It fails only if the thread was killed meanwhile.
    unsafe { libc::ptrace(request, thread.as_raw(), 0usize, libc::c_long::from(signal)) };
}
