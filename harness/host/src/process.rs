//! Runs a child that may crash, hang or print without end.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use anyhow::{Result, bail};
use pgolab_model::{Failure, Measurement, Status, interrupt};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::watchdog::Watch;

const MAX_STDOUT_MIB: usize = 16;
const KEPT_STDERR_BYTES: usize = 4096;

/// How long a time-out or an interrupt can go unnoticed.
const WATCH_PERIOD: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

const NO_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };

/// If a child goes unwatched for this long, then we were suspended, by Ctrl-Z or by a scheduler.
const SHORTEST_SUSPENSION: Duration = Duration::from_millis(500);

const BETWEEN_WEIGHINGS: Duration = Duration::from_millis(40);

const GRACE_FOR_OUR_OWN_SIGNAL: Duration = Duration::from_millis(500);

/// What a child may use before it is killed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// The resident memory of the child and its descendants.
    pub memory_mib: u64,
}

impl Limits {
    pub fn of_run(measurement: &Measurement) -> Self {
        Self { timeout: Duration::from_secs_f64(measurement.run_timeout_s), memory_mib: measurement.memory_mb }
    }

    pub fn of_build(measurement: &Measurement) -> Self {
        Self { timeout: Duration::from_secs_f64(measurement.build_timeout_s), ..Self::of_run(measurement) }
    }

    /// The limits of a tool whose memory is no concern.
    pub const fn seconds(seconds: u64) -> Self {
        Self { timeout: Duration::from_secs(seconds), memory_mib: u64::MAX }
    }

    /// The limits of a child that does so many times the work.
    pub fn times(self, factor: usize) -> Self {
        Self { timeout: self.timeout * factor as u32, ..self }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// Only its start.
    pub stderr: String,
    pub elapsed: Duration,
    /// Whether we were suspended meanwhile, which spoils any time that was taken.
    pub was_suspended: bool,
}

impl Finished {
    /// Blames the way that it ended.
    pub fn crash(&self) -> Failure {
        Failure::of_crash(self.status, &self.stderr)
    }

    pub fn successful(self) -> Result<Self, Failure> {
        if self.status.success() { Ok(self) } else { Err(self.crash()) }
    }
}

/// Runs `command` with no input. One that cannot start, or passes a limit, is a [`Failure`]. Whatever happens, neither
/// it nor its descendants outlive the call.
pub fn run(command: &mut Command, limits: Limits) -> Result<Finished> {
    Running::start(command.stdout(Stdio::piped()), None, limits)?.finish()
}

/// As [`run`], for a child whose stdout is of no interest, however much of it there is.
pub fn run_without_stdout(command: &mut Command, limits: Limits) -> Result<Finished> {
    Running::start(command.stdout(Stdio::null()), None, limits)?.finish()
}

/// A child that is being watched. Dropping it kills the child and its descendants.
pub struct Running {
    group: Group,
    stdout: Capture,
    stderr: Capture,
    /// A further pipe, on which the child writes lines.
    messages: Capture,
    limits: Limits,
    started: Instant,
    /// When the child's time began to count towards its time-out, moved on by any suspension since.
    counted_from: Instant,
    watched: Instant,
    weighed: Instant,
    was_suspended: bool,
}

impl Running {
    /// The command says whether its stdout is piped.
    pub fn start(command: &mut Command, messages: Option<PipeReader>, limits: Limits) -> Result<Self> {
        interrupt::check()?;
        command.stdin(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let watch = Watch::reserve();
        let started = Instant::now();
        let mut leader = command.spawn().map_err(|cause| {
            Failure::new(Status::Crashed, format!("cannot start {}: {cause}", command.get_program().display()))
        })?;
        watch.over(&leader);
        Ok(Self {
            stdout: Capture::new(leader.stdout.take()),
            stderr: Capture::new(leader.stderr.take()),
            messages: Capture::new(messages),
            group: Group(leader, Some(watch)),
            limits,
            started,
            counted_from: started,
            watched: started,
            weighed: started,
            was_suspended: false,
        })
    }

    pub fn id(&self) -> u32 {
        self.group.0.id()
    }

    /// Gives the child its whole time-out again, for a new piece of work.
    pub fn restart_timeout(&mut self) {
        (self.counted_from, self.watched) = (Instant::now(), Instant::now());
    }

    /// Waits for a line on the pipe for messages. There is none if the child ends first.
    pub fn next_message(&mut self) -> Result<Option<String>> {
        loop {
            if let Some(end) = self.messages.bytes.iter().position(|&byte| byte == b'\n') {
                let line: Vec<_> = self.messages.bytes.drain(..=end).collect();
                return Ok(Some(String::from_utf8_lossy(&line[..end]).into()));
            }
            // The pipe need not close when the child ends, since other children may have inherited it.
            let has_ended = self.messages.pipe.is_none() || self.group.leader_has_exited()?;
            let had_input = self.read(if has_ended { &NO_WAIT } else { &WATCH_PERIOD })?;
            if has_ended && !had_input {
                return Ok(None);
            }
        }
    }

    /// Waits for it to end.
    pub fn finish(&mut self) -> Result<Finished> {
        while self.stdout.pipe.is_some() || self.stderr.pipe.is_some() {
            self.read(&WATCH_PERIOD)?;
        }
        // Exiting closes the pipes, which wakes us at once. The wait below is too coarse to time with.
        let elapsed = self.started.elapsed();
        while !self.group.leader_has_exited()? {
            self.watch()?;
            thread::sleep(Duration::from_micros(100));
        }
        let status = self.group.finish()?;
        if was_told_to_stop(status) {
            // A scheduler signals all of a job's processes, in any order. If our turn is next, the child is not to blame.
            thread::sleep(GRACE_FOR_OUR_OWN_SIGNAL);
            interrupt::check()?;
        }
        let (stdout, stderr) = (mem::take(&mut self.stdout.bytes), String::from_utf8_lossy(&self.stderr.bytes).into());
        Ok(Finished { status, stdout, stderr, elapsed, was_suspended: self.was_suspended })
    }

    /// Says whether any pipe had something to read, or ended.
    fn read(&mut self, longest_wait: &Timespec) -> Result<bool> {
        let had_input = read_what_is_ready([&mut self.stdout, &mut self.stderr, &mut self.messages], longest_wait)?;
        self.stderr.bytes.truncate(KEPT_STDERR_BYTES);
        if self.stdout.bytes.len().max(self.messages.bytes.len()) > MAX_STDOUT_MIB << 20 {
            bail!(Failure::new(Status::WrongOutput, format!("printed more than {MAX_STDOUT_MIB} MiB")));
        }
        self.watch()?;
        Ok(had_input)
    }

    fn watch(&mut self) -> Result<()> {
        interrupt::check()?;
        let now = Instant::now();
        let unwatched = now - mem::replace(&mut self.watched, now);
        if unwatched > SHORTEST_SUSPENSION {
            self.was_suspended = true;
            self.counted_from += unwatched;
        }
        if now - self.weighed >= BETWEEN_WEIGHINGS {
            self.weighed = now;
            let cap = self.limits.memory_mib;
            if resident_kib(self.id()) / 1024 > cap {
                bail!(Failure::new(Status::OutOfMemory, format!("used more than {cap} MiB")));
            }
        }
        if now - self.counted_from > self.limits.timeout {
            bail!(Failure::new(
                Status::Timeout,
                format!("still running after {} s", self.limits.timeout.as_secs_f64())
            ));
        }
        Ok(())
    }
}

/// CoreCLR answers SIGTERM with the exit code that a shell gives for it.
fn was_told_to_stop(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    [Signal::TERM, Signal::KILL].iter().any(|stop| signal == Some(stop.as_raw()))
}

/// The memory of a process and its descendants. A limit on address space would be no use: both runtimes reserve far more than
/// they touch.
fn resident_kib(process: u32) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let own =
        read("status").lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    let children = read(&format!("task/{process}/children"));
    own.unwrap_or(0) + children.split_whitespace().flat_map(str::parse).map(resident_kib).sum::<u64>()
}

/// A child that leads a process group. It is reaped last, so that the group's id cannot be reused before the kill.
struct Group(Child, Option<Watch>);

impl Group {
    fn leader_has_exited(&self) -> io::Result<bool> {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        // The stops of a child whose stack we sample are reported too.
        Ok(waitid(WaitId::Pid(Pid::from_child(&self.0)), peek)?.is_some_and(|status| !status.trapped()))
    }

    fn finish(&mut self) -> io::Result<ExitStatus> {
        // The peek fails once the leader has been reaped.
        if self.leader_has_exited().is_ok() {
            kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
        }
        self.1 = None;
        self.0.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.finish().ok();
    }
}

struct Capture {
    /// `None` once it has ended.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Capture {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|pipe| pipe.into().into()), bytes: Vec::new() }
    }

    fn read_some(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut buffer = [0; 1 << 16];
        match pipe.read(&mut buffer)? {
            0 => self.pipe = None,
            count => self.bytes.extend(&buffer[..count]),
        }
        Ok(())
    }
}

fn read_what_is_ready(captures: [&mut Capture; 3], longest_wait: &Timespec) -> io::Result<bool> {
    let mut polled: Vec<_> =
        captures.iter().flat_map(|capture| &capture.pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    match poll(&mut polled, Some(longest_wait)) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let open = captures.into_iter().filter(|capture| capture.pipe.is_some());
    open.zip(&ready).filter(|&(_, &is_ready)| is_ready).try_for_each(|(capture, _)| capture.read_some())?;
    Ok(ready.contains(&true))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Limits = Limits::seconds(30);
    const SHORT: Limits = Limits { timeout: Duration::from_millis(200), ..LONG };

    fn shell(script: &str, limits: Limits) -> Result<Finished, Failure> {
        Failure::contain(run(Command::new("sh").args(["-c", script]), limits)).unwrap()
    }

    #[test]
    fn gives_output_and_exit_code() {
        let finished = shell("echo out; echo err >&2; exit 3", LONG).unwrap();
        assert_eq!(finished.stdout, b"out\n");
        assert_eq!(finished.crash().detail, "ended with exit status: 3\nerr");
    }

    #[test]
    fn a_hang_times_out_whether_or_not_its_pipes_are_open() {
        for script in ["sleep 30", "exec >&- 2>&-; sleep 30", "yes >&2"] {
            assert_eq!(shell(script, SHORT).unwrap_err().status, Status::Timeout, "{script}");
        }
    }

    #[test]
    fn runaway_output_is_bounded() {
        assert_eq!(shell("yes", LONG).unwrap_err().detail, "printed more than 16 MiB");
        assert_eq!(shell("yes | head -c 1000000 >&2", LONG).unwrap().stderr.len(), KEPT_STDERR_BYTES);
    }

    #[test]
    fn descendants_are_killed() {
        let folder = tempfile::tempdir().unwrap();
        let witness = folder.path().join("survived");
        shell(&format!("(sleep 0.3; touch '{}') >&- 2>&- &", witness.display()), LONG).unwrap();
        thread::sleep(Duration::from_millis(600));
        assert!(!witness.exists());
    }
}
