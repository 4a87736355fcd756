//! Stopping early. A request only sets a flag: whoever waits for a child notices, kills it and returns an error, so
//! that scratch files are removed on the way out as usual.

use std::sync::atomic::{AtomicBool, Ordering};

static REQUESTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn check() -> Result<(), Interrupted> {
    if REQUESTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
}
