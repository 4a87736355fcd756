//! Samples the call stack of a child's main thread, by stopping it with `ptrace` and following its frame pointers.
//!
//! A process may trace its own children, so this needs no privileges and no hardware counters.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::libc::{self, user_regs_struct};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::SigSet;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use crate::mappings::Mappings;
use crate::tracee::{Stops, resume};

/// The waits between samples, in turn. They differ, so that the samples do not fall in step with a loop.
const WAITS_US: [u64; 7] = [110, 290, 170, 370, 130, 230, 310];

const MOST_FRAMES: usize = 1024;

/// A function that keeps no frame pointer is small, and so is its part of the stack.
const TOP_WORDS: usize = 16;
const BYTES_BEFORE: u64 = 4096;

/// One sample, as addresses.
pub struct RawStack {
    pub instruction: u64,
    /// The words at the stack pointer. The return address of a function that has made no frame is among them.
    pub top: Vec<u64>,
    /// The return address in each frame, innermost first.
    pub returns: Vec<u64>,
}

#[derive(Default)]
pub struct Recording {
    pub stacks: Vec<RawStack>,
    pub mappings: Mappings,
    /// The code that leads up to each sampled instruction, with that one's first byte.
    pub code: HashMap<u64, Vec<u8>>,
}

/// Samples a child while `work` waits for it.
pub fn record<T>(child: u32, work: impl FnOnce() -> T) -> Result<(T, Recording)> {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        // A tracer is a thread. When it ends, the child goes on untraced.
        let sampler = scope.spawn(|| sample_until(child, &is_done));
        let outcome = work();
        is_done.store(true, Ordering::Relaxed);
        Ok((outcome, sampler.join().expect("sampling does not panic")?))
    })
}

fn sample_until(child: u32, is_done: &AtomicBool) -> Result<Recording> {
    let (process, mut recording) = (Pid::from_raw(child as i32), Recording::default());
    // Ctrl-C must not cut a wait short.
    SigSet::all().thread_block()?;
    let seized = ptrace::seize(process, Options::empty());
    if seized.is_err() && has_ended(process) {
        return Ok(recording);
    }
    seized.context("this system does not let a process trace its child, which sampling needs")?;
    let Ok(memory) = File::open(format!("/proc/{child}/mem")) else { return Ok(recording) };

    let mut previous = None;
    for &wait in WAITS_US.iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
        thread::sleep(Duration::from_micros(wait));
        let Some(registers) = stop(process) else { break };
        // On a busy machine it may not have run since the last sample. In a system call, it is rightly waiting.
        let is_in_system_call = registers.orig_rax as i64 >= 0;
        if previous.replace(registers) != Some(registers) || is_in_system_call {
            recording.add(child, &memory, &registers);
        }
        resume(process, Stops::Filtered, 0);
    }
    Ok(recording)
}

/// These flags leave a child that has ended for its owner to reap.
const PEEK: WaitPidFlag = WaitPidFlag::WEXITED.union(WaitPidFlag::WNOWAIT);

fn has_ended(process: Pid) -> bool {
    waitid(Id::Pid(process), PEEK | WaitPidFlag::WNOHANG) != Ok(WaitStatus::StillAlive)
}

/// Gives the registers of the stopped process, or nothing if it has ended.
fn stop(process: Pid) -> Option<user_regs_struct> {
    loop {
        ptrace::interrupt(process).ok()?;
        match waitid(Id::Pid(process), PEEK | WaitPidFlag::WSTOPPED) {
            Ok(WaitStatus::PtraceEvent(_, _, libc::PTRACE_EVENT_STOP)) => return ptrace::getregs(process).ok(),
            Ok(WaitStatus::Exited(..) | WaitStatus::Signaled(..)) | Err(nix::Error::ECHILD) => return None,
            // It has stopped for a signal, which it must then get.
            _ => resume(process, Stops::Filtered, ptrace::getsiginfo(process).ok()?.si_signo),
        }
    }
}

impl Recording {
    fn add(&mut self, child: u32, memory: &File, registers: &user_regs_struct) {
        let (mut returns, mut frame, mut lowest) = (Vec::new(), registers.rbp, registers.rsp);
        while frame >= lowest
            && returns.len() < MOST_FRAMES
            && let [outer, address] = words(memory, frame, 2)[..]
        {
            returns.push(address);
            (lowest, frame) = (frame + 1, outer);
        }
        let instruction = registers.rip;
        if !self.code.contains_key(&instruction) {
            self.mappings.update(child);
            let mapped_from = self.mappings.find(instruction).map_or(instruction, |it| it.addresses.start);
            let start = instruction.saturating_sub(BYTES_BEFORE).max(mapped_from);
            self.code.insert(instruction, bytes(memory, start, (instruction - start) as usize + 1));
        }
        self.stacks.push(RawStack { instruction, top: words(memory, registers.rsp, TOP_WORDS), returns });
    }
}

/// As many of them as can be read.
fn bytes(memory: &File, address: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    let length = memory.read_at(&mut bytes, address).unwrap_or(0);
    bytes.truncate(length);
    bytes
}

fn words(memory: &File, address: u64, count: usize) -> Vec<u64> {
    bytes(memory, address, count * size_of::<u64>()).as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}
