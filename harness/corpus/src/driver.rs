//! pgolab's end of the channel to the driver of a class benchmark. csharp/driver/Driver.cs has the other end.
//!
//! The channel is two pipes that the driver inherits: one for our *requests*, and one for its *messages*. So nothing
//! that a benchmark prints can pass for a result or a time.

use std::fmt;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgolab_host::Limits;
use pgolab_host::process::{Finished, Running};
use pgolab_model::{Failure, Status};
use rustix::io::{FdFlags, fcntl_setfd};

/// How many results a driver sends when it checks a benchmark.
const CHECKED_CALLS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub enum Request {
    /// Allocate through one cycle of the collector, and these thousandths of the next. [`Message::Cycle`] answers.
    Wear { thousandths: u32 },
    /// Make calls off the clock. Nothing answers, so that nothing wakes pgolab just before a timed call.
    Warm { calls: u64 },
    /// Make so many calls in each iteration, on the clock. [`Message::Timed`] answers, with the totals.
    Time { calls: u64, iterations: u64 },
    /// Clean up, and set up a new instance of the benchmark's class.
    Renew,
    /// Clean up, and exit.
    End,
}

impl Request {
    fn is_answered(self) -> bool {
        matches!(self, Self::Wear { .. } | Self::Time { .. })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wear { thousandths } => write!(f, "wear {thousandths}"),
            Self::Warm { calls } => write!(f, "warm {calls}"),
            Self::Time { calls, iterations } => write!(f, "time {calls} {iterations}"),
            Self::Renew => write!(f, "renew"),
            Self::End => write!(f, "end"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Message {
    /// The start of a returned value's text, and a hash of all of it.
    Returned(String),
    /// The time from the start of the program until the benchmark first returned. Only a driver for tiers sends it.
    FirstResult(Duration),
    /// How much is allocated between two collections.
    Cycle {
        bytes: u64,
    },
    Timed(Timed),
}

/// What some calls cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timed {
    pub elapsed: Duration,
    pub allocated_bytes: u64,
}

impl Message {
    fn parse(line: &str) -> Option<Self> {
        let (kind, rest) = line.split_once(' ')?;
        if kind == "returned" {
            return Some(Self::Returned(rest.into()));
        }
        let numbers: Vec<u64> = rest.split(' ').map(str::parse).try_collect().ok()?;
        match (kind, &numbers[..]) {
            ("first-result", &[nanoseconds]) => Some(Self::FirstResult(Duration::from_nanos(nanoseconds))),
            ("cycle", &[bytes]) => Some(Self::Cycle { bytes }),
            ("timed", &[nanoseconds, allocated_bytes]) => {
                Some(Self::Timed(Timed { elapsed: Duration::from_nanos(nanoseconds), allocated_bytes }))
            }
            _ => None,
        }
    }
}

/// Has the driver call a benchmark, and gives what the calls returned. A run that fails may have returned less.
pub fn check(command: &mut Command, case: usize, limits: Limits) -> Result<(Finished, Vec<String>)> {
    let (messages, theirs) = io::pipe().context("cannot make a pipe")?;
    command.arg("check").arg(case.to_string()).arg(inherit(&theirs)?).stdout(Stdio::piped());
    let mut running = Running::start(command, Some(messages), limits)?;
    drop(theirs);
    let mut returned = Vec::new();
    while let Some(line) = running.next_message()? {
        let Some(Message::Returned(result)) = Message::parse(&line) else { bail!(unexpected(&line)) };
        returned.push(result);
    }
    let finished = running.finish()?;
    if finished.status.success() && returned.len() != CHECKED_CALLS {
        bail!(Failure::new(Status::Crashed, "ended before the benchmark returned"));
    }
    Ok((finished, returned))
}

/// A driver that has set up one benchmark, and does what it is asked.
pub struct Server {
    running: Running,
    requests: PipeWriter,
    pub first_result: Option<Duration>,
    /// In bytes, once the heap has been worn.
    pub collection_cycle: Option<u64>,
}

impl Server {
    /// What the benchmark prints is dropped.
    pub fn start(command: &mut Command, case: usize, limits: Limits) -> Result<Self> {
        let (messages, their_messages) = io::pipe().context("cannot make a pipe")?;
        let (their_requests, requests) = io::pipe().context("cannot make a pipe")?;
        command.arg("serve").arg(case.to_string()).arg(inherit(&their_messages)?).arg(inherit(&their_requests)?);
        let running = Running::start(command.stdout(Stdio::null()), Some(messages), limits)?;
        Ok(Self { running, requests, first_result: None, collection_cycle: None })
    }

    pub fn process_id(&self) -> u32 {
        self.running.id()
    }

    /// Sends the requests together, and waits for their answers. Gives the last time among those.
    pub fn ask(&mut self, requests: &[Request]) -> Result<Timed> {
        self.running.restart_timeout();
        // If the driver has died, the wait below says how.
        _ = self.requests.write_all(requests.iter().map(|request| format!("{request}\n")).join("").as_bytes());

        let mut unanswered = requests.iter().filter(|request| request.is_answered()).count();
        let mut last = Timed::default();
        while unanswered > 0 {
            let Some(line) = self.running.next_message()? else {
                self.running.finish()?.successful()?;
                bail!(Failure::new(Status::Crashed, "ended before the benchmark returned"));
            };
            match Message::parse(&line) {
                Some(Message::FirstResult(time)) => {
                    self.first_result = Some(time);
                    continue;
                }
                Some(Message::Cycle { bytes }) => self.collection_cycle = Some(bytes),
                Some(Message::Timed(timed)) => last = timed,
                Some(Message::Returned(_)) | None => bail!(unexpected(&line)),
            }
            unanswered -= 1;
        }
        Ok(last)
    }

    pub fn end(&mut self) -> Result<Finished> {
        self.ask(&[Request::End])?;
        Ok(self.running.finish()?.successful()?)
    }
}

/// Lets the next child keep this end of a pipe, and gives the number by which it will know it.
fn inherit(end: impl AsFd) -> Result<String> {
    fcntl_setfd(&end, FdFlags::empty()).context("cannot pass on a pipe")?;
    Ok(end.as_fd().as_raw_fd().to_string())
}

fn unexpected(line: &str) -> Failure {
    Failure::new(Status::WrongOutput, format!("its driver sent {line:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_has_a_kind_and_the_right_fields() {
        let timed = Timed { elapsed: Duration::from_nanos(500), allocated_bytes: 24 };
        assert_eq!(Message::parse("timed 500 24"), Some(Message::Timed(timed)));
        assert_eq!(Message::parse("returned timed 1 2 #7"), Some(Message::Returned("timed 1 2 #7".into())));
        assert_eq!(["500 24", "timed 500", "timed -1 0", ""].map(Message::parse), [const { None }; 4]);
    }
}
