//! What we ask of the kernel's scheduler while timing: one core, and how long a process waited for it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// While it lives, this thread and the children that it starts stay on one core.
pub struct Pinned {
    allowed_before: CpuSet,
}

impl Pinned {
    pub fn to_current_core() -> Result<Self> {
        let pin = || {
            let allowed_before = sched_getaffinity(None)?;
            let mut only = CpuSet::new();
            only.set(sched_getcpu());
            sched_setaffinity(None, &only).map(|()| Self { allowed_before })
        };
        pin().context("cannot pin the timing to one core")
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        sched_setaffinity(None, &self.allowed_before).ok();
    }
}

/// The kernel's account of a process. Both times are zero if the kernel keeps none.
#[derive(Clone, Copy, Debug, Default)]
pub struct SchedulerTimes {
    /// How long its threads have run, in all.
    running: Duration,
    /// How long its main thread has been ready to run, while others had the processors.
    queued: Duration,
}

impl SchedulerTimes {
    pub fn of(process: u32) -> Self {
        let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        let mut total = Self::default();
        for thread in threads {
            let own = Self::of_thread(&thread.path()).unwrap_or_default();
            total.running += own.running;
            if thread.file_name() == *process.to_string() {
                total.queued = own.queued;
            }
        }
        total
    }

    fn of_thread(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join("schedstat")).ok()?;
        let (running, queued) = text.split(' ').flat_map(str::parse).map(Duration::from_nanos).next_tuple()?;
        Some(Self { running, queued })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            running: self.running.saturating_sub(earlier.running),
            queued: self.queued.saturating_sub(earlier.queued),
        }
    }

    /// Takes out of `elapsed` the time that other processes held it up. What it spent asleep, or waiting for a disk or
    /// for its own threads, is its own cost and stays in.
    pub fn without_other_processes(self, elapsed: Duration) -> Duration {
        elapsed.saturating_sub(self.queued).max(self.running.min(elapsed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wait_for_other_processes_is_taken_out() {
        let own_time = |[elapsed, running, queued]: [u64; 3]| {
            let [elapsed, running, queued] = [elapsed, running, queued].map(Duration::from_millis);
            SchedulerTimes { running, queued }.without_other_processes(elapsed).as_millis()
        };
        let (held_up, asleep, behind_its_own_threads, no_account) = ([10, 4, 6], [10, 1, 0], [10, 12, 6], [10, 0, 0]);
        assert_eq!([held_up, asleep, behind_its_own_threads, no_account].map(own_time), [4, 10, 10, 10]);
    }
}
