//! Times treatments in pairs against their baseline, one process at a time. docs/measurement.md gives the reasons.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::Failure;
use crate::benchmark::{Placement, Sample, Verified};
use crate::experiment::Measurement;
use crate::journal::{EffortRow, SampleRow, Side};
use crate::manifest::Host;
use crate::recorder::Recorder;
use crate::schedule::{self, PlannedPair};

/// Unless the experiment fixes the number of pairs, a treatment gets as many as fit in this time, within these bounds.
const TIME_PER_TREATMENT: Duration = Duration::from_millis(700);
const FEWEST_PAIRS: u32 = 10;
const MOST_PAIRS: u32 = 40;

/// Samples this short scatter no more than long ones, but may leave out the collector.
const SHORT_SAMPLE: Duration = Duration::from_millis(1);

/// What pgoc's runtime allocates between collections, when they are costly enough to matter.
const COLLECTION_CYCLE_BYTES: f64 = (4 << 20) as f64;

/// No loop makes a call in less than this, so calibration ends even if the clock stands still.
const QUICKEST_CALL_NS: f64 = 0.1;

/// The distinct binaries that gave one benchmark's right result.
pub(crate) struct Contest<'a> {
    /// Includes the baseline, whose pairs with itself are a control.
    pub binaries: Vec<Verified<'a>>,
    pub baseline: usize,
}

/// As in [`EffortRow`].
#[derive(Clone, Copy)]
struct Effort {
    calls: u64,
    pairs: u32,
}

struct Treatment<'a> {
    head: &'a Verified<'a>,
    /// The index of the treatment whose head is the baseline.
    control: usize,
    effort: Effort,
    has_failed: bool,
}

pub(crate) fn run(contests: &[Contest<'_>], settings: &Measurement, recorder: &Recorder<'_>) -> Result<()> {
    let _pinned = Pinned::to_current_core().context("cannot pin the timing to one core")?;

    recorder.progress.begin("Calibrating", contests.len());
    let mut treatments = Vec::new();
    for contest in contests {
        let baseline = &contest.binaries[contest.baseline];
        match Failure::contain(effort(baseline, settings, recorder))? {
            Ok(effort) => {
                let control = treatments.len() + contest.baseline;
                treatments.extend(contest.binaries.iter().map(|head| Treatment {
                    head,
                    control,
                    effort,
                    has_failed: false,
                }));
            }
            Err(failure) => recorder.check(&baseline.benchmark().name, baseline.binary, Some(&failure))?,
        }
        recorder.progress.step();
    }

    let pair_counts: Vec<_> = treatments.iter().map(|treatment| treatment.effort.pairs).collect();
    let mut plan = schedule::plan(&pair_counts, settings.seed);
    plan.retain(|planned| {
        let head = treatments[planned.treatment].head;
        !recorder.earlier.has_pair(&head.benchmark().name, head.binary, planned.pair)
    });
    recorder.progress.begin("Timing", plan.len());
    let start = Instant::now();
    for planned in plan {
        run_pair(&mut treatments, planned, start, recorder)?;
        recorder.progress.step();
    }
    Ok(())
}

/// It looks only at the baseline, so no result can sway how much is measured. A resumed sweep keeps what it chose.
fn effort(baseline: &Verified<'_>, settings: &Measurement, recorder: &Recorder<'_>) -> Result<Effort> {
    let benchmark = &baseline.benchmark().name;
    if let Some(&EffortRow { calls, pairs, .. }) = recorder.earlier.efforts.get(benchmark) {
        return Ok(Effort { calls, pairs });
    }
    let (calls, sample) = calibrate(baseline, settings)?;
    let pairs = pair_count(&sample, settings);
    recorder.journal.efforts.append(&[EffortRow { benchmark: benchmark.clone(), calls, pairs }])?;
    Ok(Effort { calls, pairs })
}

/// How long the timing of each of a benchmark's binaries would take.
pub(crate) fn cost_of_treatment(baseline: &Verified<'_>, settings: &Measurement) -> Result<Duration> {
    let (_, sample) = calibrate(baseline, settings)?;
    Ok(2 * sample.cost * pair_count(&sample, settings))
}

/// Finds how many calls a benchmark's samples make, and gives one such sample.
fn calibrate(baseline: &Verified<'_>, settings: &Measurement) -> Result<(u64, Sample)> {
    let (calls, usual) = fill_sample(baseline, settings.sample_time())?;
    // Under a JIT or an interpreter, the start of the process is most of a sample's cost.
    if settings.sample_ms.is_some() || !baseline.is_relinkable() {
        return Ok((calls, usual));
    }
    // Scaled down from a long sample, since a disturbance can double a short one.
    let bytes_per_second = usual.allocated_bytes.unwrap_or(0) as f64 / usual.elapsed.as_secs_f64();
    let share = time_needed(bytes_per_second, settings.sample_time()).div_duration_f64(usual.elapsed);
    let fewer = (calls as f64 * share).ceil() as u64;
    if fewer < calls { Ok((fewer, undisturbed_sample(baseline, fewer)?)) } else { Ok((calls, usual)) }
}

/// Long enough to hold a collection, unless few samples of the usual length would hold one either.
fn time_needed(bytes_per_second: f64, usual: Duration) -> Duration {
    let cycles = bytes_per_second * usual.as_secs_f64() / COLLECTION_CYCLE_BYTES;
    if cycles < 0.25 { SHORT_SAMPLE } else { usual.div_f64(cycles.max(1.0)).max(SHORT_SAMPLE) }
}

/// Finds how many calls last for `target`, and gives a sample of that many.
pub(crate) fn fill_sample(binary: &Verified<'_>, target: Duration) -> Result<(u64, Sample)> {
    let most_calls = ((target.as_nanos() as f64 / QUICKEST_CALL_NS) as u64).max(1);
    let mut calls = 1;
    loop {
        let sample = undisturbed_sample(binary, calls)?;
        let shortfall = target.div_duration_f64(sample.elapsed);
        if shortfall < 1.25 || calls >= most_calls || !binary.benchmark().is_repeatable() {
            return Ok((calls, sample));
        }
        calls = ((calls as f64 * shortfall.min(100.0)).ceil() as u64).min(most_calls);
    }
}

/// The quicker of two. A run that was disturbed would leave every sample too short.
fn undisturbed_sample(binary: &Verified<'_>, calls: u64) -> Result<Sample> {
    let [first, second] = [binary.sample(calls, Placement::default())?, binary.sample(calls, Placement::default())?];
    Ok(Sample { elapsed: first.elapsed.min(second.elapsed), cost: first.cost.min(second.cost), ..first })
}

fn pair_count(sample: &Sample, settings: &Measurement) -> u32 {
    settings.pairs.unwrap_or_else(|| affordable_pairs(sample.cost))
}

fn affordable_pairs(sample_cost: Duration) -> u32 {
    let pairs = TIME_PER_TREATMENT.div_duration_f64(2 * sample_cost) as u32;
    pairs.clamp(FEWEST_PAIRS, MOST_PAIRS).next_multiple_of(2)
}

/// A binary that fails is recorded, and takes no further part.
fn run_pair(
    treatments: &mut [Treatment<'_>],
    planned: PlannedPair,
    start: Instant,
    recorder: &Recorder<'_>,
) -> Result<()> {
    let PlannedPair { treatment, pair, head_first, layout } = planned;
    let Treatment { head, control, effort, has_failed } = treatments[treatment];
    if has_failed || treatments[control].has_failed {
        return Ok(());
    }
    let mut sides = [(Side::Base, control), (Side::Head, treatment)];
    if head_first {
        sides.reverse();
    }

    let benchmark = &head.benchmark().name;
    let mut rows = Vec::new();
    for (side, index) in sides {
        let runner = treatments[index].head;
        let started_ms = recorder.earlier.timed_ms + start.elapsed().as_millis() as u64;
        let sample = match Failure::contain(runner.sample(effort.calls, Placement::in_pair(layout, side)))? {
            Ok(sample) => sample,
            Err(failure) => {
                treatments[index].has_failed = true;
                return recorder.check(benchmark, runner.binary, Some(&failure));
            }
        };
        rows.push(SampleRow {
            benchmark: benchmark.clone(),
            head_binary: head.binary.into(),
            pair,
            side,
            binary: runner.binary.into(),
            ran_first: rows.is_empty(),
            operations: sample.operations,
            elapsed_ns: sample.elapsed.as_nanos() as u64,
            allocated_bytes: sample.allocated_bytes,
            layout,
            started_ms,
            first_result_ns: sample.first_result.map(|time| time.as_nanos() as u64),
            methods_promoted: sample.tiering.as_ref().map(|record| record.methods_promoted),
            bytes_compiled: sample.tiering.as_ref().map(|record| record.bytes_compiled),
            host: Host::current_name().into(),
        });
    }
    recorder.journal.samples.append(&rows)
}

/// While it lives, this thread and the children that it starts stay on one core.
pub(crate) struct Pinned {
    allowed_before: CpuSet,
}

impl Pinned {
    pub fn to_current_core() -> rustix::io::Result<Self> {
        let allowed_before = sched_getaffinity(None)?;
        let mut only = CpuSet::new();
        only.set(sched_getcpu());
        sched_setaffinity(None, &only)?;
        Ok(Self { allowed_before })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        sched_setaffinity(None, &self.allowed_before).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_benchmarks_get_fewer_pairs_and_always_an_even_number() {
        assert_eq!([0, 1, 15, 500].map(|ms| affordable_pairs(Duration::from_millis(ms))), [40, 40, 24, 10]);
    }

    #[test]
    fn samples_are_short_unless_that_would_hide_the_collector() {
        let needed = |mib_per_ms: f64| time_needed(mib_per_ms * 1048576e3, Duration::from_millis(6)).as_secs_f32();
        assert_eq!([0.0, 0.1, 0.5, 2.0, 9.0].map(|rate| (needed(rate) * 1e3).round()), [1.0, 1.0, 6.0, 2.0, 1.0]);
    }
}
