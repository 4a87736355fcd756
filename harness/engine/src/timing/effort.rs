//! Decides how much a benchmark is timed. It looks only at the baseline, so no result can sway that.

use std::time::Duration;

use anyhow::Result;
use pgolab_backend::{Placement, Sample};
use pgolab_corpus::Timed;
use pgolab_model::{EffortRow, Measurement};
use pgolab_stats::MIN_PAIRS;

use super::first_calls;
use super::long_run::{self, Length, RARE_CALLS};
use super::treatment::Treatment;
use super::verified::{REPEATED_MAIN_CALLS, Verified};

/// Unless the experiment fixes the number of pairs, a treatment gets as many as fit in this time, within these bounds.
const TIME_PER_TREATMENT: Duration = Duration::from_millis(700);
const FEWEST_PAIRS: u32 = 10;
const MOST_PAIRS: u32 = 40;

/// Samples this short scatter no more than long ones, but may leave out the collector.
const SHORT_SAMPLE: Duration = Duration::from_millis(1);

/// The default of `long_run_ms` in a sweep.
const LONG_RUN: Duration = Duration::from_millis(100);

/// For estimates of the time. Most treatments need one long pair, and a few need many.
const USUAL_LONG_PAIRS: u32 = 2;

/// The survey for rare costs lasts from this many times as long as a long run, to this many.
const SURVEY_FACTORS: [u32; 2] = [5, 20];

/// No loop makes a call in less than this, so calibration ends even if the clock stands still.
const QUICKEST_CALL_NS: f64 = 0.1;

/// A sweep's effort for the treatments of one benchmark.
pub(super) fn choose(treatments: &[Treatment], settings: &Measurement) -> Result<EffortRow> {
    let (baseline, (calls, sample)) = (&treatments[0].base, calibrate(treatments, settings)?);
    let (benchmark, pairs) = (baseline.benchmark().name.clone(), pair_count(treatments, &sample, settings));
    let mut effort = EffortRow { benchmark, calls, pairs, ..EffortRow::default() };
    if let Some(length) = long_run_length(&treatments[0], settings) {
        let [least, most] = SURVEY_FACTORS.map(|factor| length.least * factor);
        let survey = Length { least, calls: RARE_CALLS, most, ..length };
        effort.long_calls = long_run::survey(baseline, calls, survey)?.unwrap_or(0);
        effort.first_call_ratio = first_calls::cost_of_first_call(baseline, calls)?;
    }
    Ok(effort)
}

/// The length of a sweep's long runs. A plain program has none, since each of its samples holds all its costs.
pub(super) fn long_run_length(treatment: &Treatment, settings: &Measurement) -> Option<Length> {
    let least = settings.long_run_time(LONG_RUN).filter(|_| !treatment.base.benchmark().is_plain_program())?;
    let (calls, most) = (treatment.effort.long_calls, least * SURVEY_FACTORS[1] * 2);
    Some(Length { least, calls, most, rounds_per_base_turn: 1 })
}

/// How long a sweep's timing of a treatment would take.
pub(crate) fn cost_of(treatment: &Treatment, settings: &Measurement) -> Result<Duration> {
    let alone = std::slice::from_ref(treatment);
    let (_, sample) = calibrate(alone, settings)?;
    let long_runs = long_run_length(treatment, settings).map(|it| (it.least + sample.cost) * USUAL_LONG_PAIRS);
    Ok(2 * (sample.cost * pair_count(alone, &sample, settings) + long_runs.unwrap_or_default()))
}

/// About how long the survey for a benchmark's rare costs takes.
pub(crate) fn cost_of_survey(treatment: &Treatment, settings: &Measurement) -> Duration {
    long_run_length(treatment, settings).map_or(Duration::ZERO, |length| length.least * SURVEY_FACTORS[1] / 2)
}

/// About how long a class benchmark's survey and long runs take, if it has so many binaries.
pub(crate) fn cost_of_long_runs(settings: &Measurement, binaries: u32) -> Duration {
    settings.long_run_time(LONG_RUN).unwrap_or_default() * (SURVEY_FACTORS[1] / 2 + 2 * USUAL_LONG_PAIRS * binaries)
}

/// Finds how many calls a benchmark's samples make, and gives one such sample.
fn calibrate(treatments: &[Treatment], settings: &Measurement) -> Result<(u64, Sample)> {
    let (baseline, (calls, usual)) = (&treatments[0].base, fill_sample(treatments, settings.sample_time())?);
    // Under a JIT or an interpreter, the start of the process is most of a sample's cost.
    if settings.sample_ms.is_some() || binaries(treatments).any(|it| it.traits().compiles_as_it_runs) {
        return Ok((calls, usual));
    }
    // Scaled down from a long sample, since a disturbance can double a short one.
    let cycles =
        usual.allocated_bytes.zip(usual.collection_cycle).map_or(0.0, |(bytes, cycle)| bytes as f64 / cycle as f64);
    let cycles_per_second = cycles / usual.elapsed.as_secs_f64();
    let share = time_needed(cycles_per_second, settings.sample_time()).div_duration_f64(usual.elapsed);
    let fewer = (calls as f64 * share).ceil() as u64;
    if fewer < calls { Ok((fewer, undisturbed_sample(baseline, fewer)?)) } else { Ok((calls, usual)) }
}

/// The time of a sample: long enough to hold a collection, unless few samples of the usual length would hold one either.
fn time_needed(cycles_per_second: f64, usual: Duration) -> Duration {
    let cycles = cycles_per_second * usual.as_secs_f64();
    if cycles >= 0.25 { usual.div_f64(cycles.max(1.0)).max(SHORT_SAMPLE) } else { SHORT_SAMPLE }
}

/// Finds how many calls of a benchmark's base last for `target`, and gives a sample of that many.
pub(crate) fn fill_sample(treatments: &[Treatment], target: Duration) -> Result<(u64, Sample)> {
    let binary = &treatments[0].base;
    if binary.benchmark().is_plain_program() {
        // A later call of `Main` is better, since it has no compiling to take off.
        let repeater = binaries(treatments).find(|binary| binary.traits().repeats_main);
        let calls = if repeater.map_or(Ok(false), Verified::can_repeat_main)? { REPEATED_MAIN_CALLS } else { 1 };
        return Ok((calls, undisturbed_sample(binary, calls)?));
    }
    if !binary.is_kept_alive() {
        return grow_sample(binary, target, |calls| undisturbed_sample(binary, calls));
    }
    let mut process = binary.start(Placement::default())?;
    process.ask(&[Placement::default().wear()])?;
    let (calls, quickest) = grow_sample(binary, target, |calls| {
        let elapsed = process.take_turn(calls)?.timed.elapsed.min(process.take_turn(calls)?.timed.elapsed);
        Ok(Sample { elapsed, ..Sample::default() })
    })?;
    Ok((calls, process.end(calls, Timed { elapsed: quickest.elapsed, allocated_bytes: 0 })?))
}

/// Takes samples of more and more calls, until one lasts for about `target`.
fn grow_sample(
    binary: &Verified,
    target: Duration,
    mut take: impl FnMut(u64) -> Result<Sample>,
) -> Result<(u64, Sample)> {
    let (mut calls, most_calls) = (1, ((target.as_nanos() as f64 / QUICKEST_CALL_NS) as u64).max(1));
    loop {
        let sample = take(calls)?;
        let shortfall = target.div_duration_f64(sample.elapsed);
        if shortfall < 1.25 || calls >= most_calls || !binary.benchmark().is_repeatable() {
            return Ok((calls, sample));
        }
        calls = ((calls as f64 * shortfall.min(100.0)).ceil() as u64).min(most_calls);
    }
}

fn binaries(treatments: &[Treatment]) -> impl Iterator<Item = &Verified> {
    treatments.iter().flat_map(|treatment| [&treatment.base, &treatment.head])
}

/// The quicker of two samples. A run that was disturbed would leave every sample too short.
fn undisturbed_sample(binary: &Verified, calls: u64) -> Result<Sample> {
    let [first, second] = [binary.sample(calls, Placement::default())?, binary.sample(calls, Placement::default())?];
    Ok(Sample { elapsed: first.elapsed.min(second.elapsed), cost: first.cost.min(second.cost), ..first })
}

/// A pair whose sides take turns is more precise than a pair of samples, and costs far more. So there are few of them.
fn pair_count(treatments: &[Treatment], sample: &Sample, settings: &Measurement) -> u32 {
    match settings.pairs {
        Some(pairs) => pairs,
        None if treatments[0].base.is_kept_alive() => MIN_PAIRS,
        None if binaries(treatments).any(Verified::is_kept_alive) => FEWEST_PAIRS,
        None => affordable_pairs(sample.cost),
    }
}

fn affordable_pairs(sample_cost: Duration) -> u32 {
    let pairs = TIME_PER_TREATMENT.div_duration_f64(2 * sample_cost) as u32;
    pairs.clamp(FEWEST_PAIRS, MOST_PAIRS).next_multiple_of(2)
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
        let needed = |cycles_per_second| time_needed(cycles_per_second, Duration::from_millis(6)).as_secs_f32();
        assert_eq!([0.0, 25.0, 125.0, 500.0, 2250.0].map(|it| (needed(it) * 1e3).round()), [1.0, 1.0, 6.0, 2.0, 1.0]);
    }
}
