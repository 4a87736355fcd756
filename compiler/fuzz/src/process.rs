//! Runs a child that may crash or hang.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// What a child printed, or how it failed.
pub(crate) type Ending = Result<String, Failure>;

pub(crate) enum Failure {
    TimedOut,
    /// Its exit status, then its standard error.
    Failed(String),
}

pub(crate) fn run(command: &mut Command, timeout: Duration) -> Result<Ending> {
    // Files cannot fill up and block the child, as pipes can.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let Some(status) = child.wait_timeout(timeout)? else {
        child.kill()?;
        child.wait()?;
        return Ok(Err(Failure::TimedOut));
    };
    Ok(if status.success() {
        Ok(contents(stdout)?)
    } else {
        Err(Failure::Failed(format!("{status}\n{}", contents(stderr)?.trim())))
    })
}

fn contents(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
