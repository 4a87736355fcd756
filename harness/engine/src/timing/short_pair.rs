//! A short pair: one sample of each side, which prices the typical call.

use std::time::Duration;

use anyhow::{Result, ensure};
use pgolab_backend::{Placement, Sample};
use pgolab_corpus::{Request, Timed};
use pgolab_model::{Failure, Side, Status};

use super::verified::{Verified, without_suspension};

/// Sides that stay alive take turns for about this long together, in an odd number of rounds within these bounds.
const TIME_FOR_TURNS: Duration = Duration::from_millis(120);
const FEWEST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 31;

/// One side of a pair.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub side: Side,
    pub binary: &'a Verified,
    pub placement: Placement,
}

/// What each runner did, or which side failed and how.
pub(super) type PairOutcome = Result<[Sample; 2], (Side, Failure)>;

/// Runs one side and then the other, each in a fresh process. If either is slow to start, both stay alive and take turns.
pub(super) fn run(runners: [Runner<'_>; 2], calls: u64) -> Result<PairOutcome> {
    if can_take_turns(runners) && runners.iter().any(|runner| runner.binary.is_kept_alive()) {
        return with_both_alive(|current| median_round(runners, calls, current));
    }
    let mut samples: [Sample; 2] = Default::default();
    for (Runner { side, binary, placement }, sample) in runners.into_iter().zip(&mut samples) {
        match Failure::contain(binary.sample(calls, placement))? {
            Ok(measured) => *sample = measured,
            Err(failure) => return Ok(Err((side, failure))),
        }
    }
    Ok(Ok(samples))
}

pub(super) fn can_take_turns(runners: [Runner<'_>; 2]) -> bool {
    runners.iter().all(|runner| !runner.binary.traits().times_once)
}

/// Runs a pair whose sides live at the same time. `measure` keeps its argument at the side that is running, which so
/// names one that fails.
pub(super) fn with_both_alive(measure: impl Fn(&mut Side) -> Result<[Sample; 2]>) -> Result<PairOutcome> {
    let attempt = || {
        let mut current = Side::Base;
        Ok(Failure::contain(measure(&mut current))?.map_err(|failure| (current, failure)))
    };
    without_suspension(attempt, |pair: &PairOutcome| pair.iter().flatten().any(|sample| sample.was_suspended))
}

/// Has each side take a turn in each of several rounds, and gives the round with the median ratio. The rounds share
/// their processes' layout of code and heap, so together they count as one pair.
fn median_round(runners: [Runner<'_>; 2], calls: u64, current: &mut Side) -> Result<[Sample; 2]> {
    let mut processes = Vec::new();
    for Runner { side, binary, placement } in runners {
        *current = side;
        let mut process = binary.start(placement)?;
        process.ask(&[placement.wear(), Request::Warm { calls: 1 }, binary.benchmark().request_to_time(calls)])?;
        processes.push(process);
    }
    let (mut rounds, mut waited) = (Vec::new(), Duration::ZERO);
    while rounds.len() < FEWEST_ROUNDS
        || rounds.len() % 2 == 0
        || (waited < TIME_FOR_TURNS && rounds.len() < MOST_ROUNDS)
    {
        let mut round = [Timed::default(); 2];
        for (place, process) in processes.iter_mut().enumerate() {
            *current = runners[place].side;
            let turn = process.take_turn(calls)?;
            (round[place], waited) = (turn.timed, waited + turn.waited);
        }
        rounds.push(round);
    }
    let ratio = |[first, second]: &[Timed; 2]| first.elapsed.div_duration_f64(second.elapsed);
    rounds.sort_by(|one, other| ratio(one).total_cmp(&ratio(other)));

    let mut samples: [Sample; 2] = Default::default();
    for (place, (process, timed)) in processes.into_iter().zip(rounds[rounds.len() / 2]).enumerate() {
        *current = runners[place].side;
        ensure!(!timed.elapsed.is_zero(), Failure::new(Status::Crashed, "its clock gave a time of zero or less"));
        samples[place] = process.end(calls, timed)?;
    }
    // The first process lived for the whole pair.
    let cost = samples[0].cost / 2;
    Ok(samples.map(|sample| Sample { cost, ..sample }))
}
