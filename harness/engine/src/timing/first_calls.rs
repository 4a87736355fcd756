//! Finds a benchmark whose first call costs far more than its later ones, as sorting in place does. Only later calls
//! are timed, so such a benchmark may not measure what its author meant.

use std::time::Duration;

use anyhow::Result;
use pgolab_backend::Placement;
use pgolab_corpus::{Request, Timed};
use pgolab_model::Failure;

use super::verified::Verified;

/// A first call is far more costly if it takes this many times as long as a later one.
const FAR_MORE: f64 = 3.0;

/// On a new instance, a first call may lose this much to cold caches alone.
const COLD_CACHES: Duration = Duration::from_micros(5);

/// In a new process, it may lose this much to page faults and the library's static constructors.
const COLD_PROCESS: Duration = Duration::from_millis(2);

const ONE_CALL: Request = Request::Time { calls: 1, iterations: 1 };

/// How many times as long as a later call the first one takes, if that is far more. `calls` fill a sample.
pub(crate) fn cost_of_first_call(binary: &Verified, calls: u64) -> Result<Option<f64>> {
    if !binary.benchmark().is_repeatable() {
        return Ok(None);
    }
    // A set-up that can run only once in a process fails the first test. That is no fault.
    let of_instance = Failure::contain(on_new_instances(binary, calls))?.unwrap_or_default();
    if of_instance.is_some() || binary.traits().compiles_as_it_runs {
        return Ok(of_instance);
    }
    Ok(Failure::contain(in_new_processes(binary, calls))?.unwrap_or_default())
}

/// The first instance only warms the process up.
fn on_new_instances(binary: &Verified, calls: u64) -> Result<Option<f64>> {
    let mut process = binary.executable.start(binary.benchmark(), Placement::default())?;
    process.ask(&[Request::Warm { calls }])?;
    quickest_of_rounds(COLD_CACHES, || {
        let first = process.ask(&[Request::Renew, ONE_CALL])?;
        Ok([first, process.ask(&[Request::Warm { calls }, ONE_CALL])?])
    })
}

/// Finds state that is kept in statics. It requires a binary that compiles nothing as it runs.
fn in_new_processes(binary: &Verified, calls: u64) -> Result<Option<f64>> {
    quickest_of_rounds(COLD_PROCESS, || {
        let mut process = binary.executable.start(binary.benchmark(), Placement::default())?;
        let first = process.ask(&[ONE_CALL])?;
        Ok([first, process.ask(&[Request::Warm { calls }, ONE_CALL])?])
    })
}

/// Each round gives a first call and a later one. A first call counts only if it is costly in every round.
fn quickest_of_rounds(allowance: Duration, mut round: impl FnMut() -> Result<[Timed; 2]>) -> Result<Option<f64>> {
    const ROUNDS: usize = 3;
    let [mut first, mut later] = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        let times = round()?;
        (first, later) = (first.min(times[0].elapsed), later.min(times[1].elapsed));
        if first <= allowance {
            return Ok(None);
        }
    }
    let ratio = first.div_duration_f64(later.max(Duration::from_nanos(1)));
    Ok((ratio >= FAR_MORE && first > later + allowance).then_some(ratio))
}
