//! Times treatments in pairs against their baseline: first short pairs, then long ones. docs/measurement.md gives the
//! reasons.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use pgolab_stats::Pairs;

use crate::experiment::Measurement;
use crate::journal::{EffortRow, LongRunRow, Row, SampleRow, Side};
use crate::long_run::{self, Length, Runner};
use crate::manifest::Host;
use crate::recorder::Recorder;
use crate::sample::{Placement, Sample, Verified};
use crate::schedule::{self, PlannedPair};
use crate::scheduler::Pinned;
use crate::{Failure, ResultsFolder, Status, effort, pairs};

/// A treatment gets one long pair, and more while its long pairs disagree with its short ones, up to this many.
const MOST_LONG_PAIRS: u32 = 6;

/// The distinct binaries that gave one benchmark's right result.
pub(crate) struct Contest<'a> {
    pub program: &'a str,
    /// Includes the baseline, whose pairs with itself are a control.
    pub binaries: Vec<Verified<'a>>,
    pub baseline: usize,
}

struct Treatment<'a> {
    program: &'a str,
    head: Verified<'a>,
    /// The index of the treatment whose head is the baseline.
    control: usize,
    effort: EffortRow,
    has_failed: bool,
}

struct Timer<'a> {
    treatments: Vec<Treatment<'a>>,
    settings: &'a Measurement,
    recorder: &'a Recorder<'a>,
    start: Instant,
}

pub(crate) fn run<'a>(
    contests: &[Contest<'a>],
    settings: &'a Measurement,
    folder: &ResultsFolder,
    recorder: &'a Recorder<'a>,
) -> Result<()> {
    let _pinned = pin_unless_jit(contests.iter().flat_map(|contest| &contest.binaries))?;
    let treatments = calibrate(contests, settings, recorder)?;
    let mut timer = Timer { treatments, settings, recorder, start: Instant::now() };
    timer.run_short_pairs()?;
    timer.run_long_pairs(folder)
}

/// .NET sizes its collector and its thread pool by the cores that it may use, so it keeps them all.
pub(crate) fn pin_unless_jit<'a>(binaries: impl IntoIterator<Item = &'a Verified<'a>>) -> Result<Option<Pinned>> {
    let has_jit = binaries.into_iter().any(|binary| binary.launcher.is_jit());
    (!has_jit).then(Pinned::to_current_core).transpose()
}

/// A resumed sweep keeps the effort that it chose.
fn calibrate<'a>(
    contests: &[Contest<'a>],
    settings: &Measurement,
    recorder: &Recorder<'_>,
) -> Result<Vec<Treatment<'a>>> {
    recorder.progress.begin("Calibrating", contests.len());
    let mut treatments = Vec::new();
    for Contest { program, binaries, baseline } in contests {
        let (control, baseline) = (treatments.len() + baseline, &binaries[*baseline]);
        let effort =
            match recorder.earlier.efforts.get(&baseline.benchmark().name) {
                Some(earlier) => Ok(earlier.clone()),
                None => Failure::contain(effort::choose(baseline, settings).and_then(|effort| {
                    recorder.journal.efforts.append(std::slice::from_ref(&effort)).map(|()| effort)
                }))?,
            };
        match effort {
            Ok(effort) => {
                let treatment = |&head| Treatment { program, head, control, effort: effort.clone(), has_failed: false };
                treatments.extend(binaries.iter().map(treatment));
            }
            Err(failure) => record_failure(program, baseline, &failure, recorder)?,
        }
        recorder.progress.step();
    }
    Ok(treatments)
}

fn record_failure(program: &str, binary: &Verified<'_>, failure: &Failure, recorder: &Recorder<'_>) -> Result<()> {
    let benchmark = &binary.benchmark().name;
    if failure.status == Status::ReferenceFailed {
        recorder.benchmark(program, benchmark, Some(failure))
    } else {
        recorder.check(benchmark, binary.binary, Some(failure))
    }
}

impl Timer<'_> {
    fn run_short_pairs(&mut self) -> Result<()> {
        let pair_counts = self.treatments.iter().map(|treatment| treatment.effort.pairs).collect_vec();
        let mut plan = schedule::plan(&pair_counts, self.settings.seed);
        plan.retain(|planned| {
            let head = self.treatments[planned.treatment].head;
            !self.recorder.earlier.has_pair(&head.benchmark().name, head.binary, planned.pair)
        });
        self.recorder.progress.begin("Timing", plan.len());
        for planned in plan {
            if self.is_in_play(planned.treatment) {
                self.run_short_pair(planned)?;
            }
            self.recorder.progress.step();
        }
        Ok(())
    }

    fn run_short_pair(&mut self, planned: PlannedPair) -> Result<()> {
        let calls = self.treatments[planned.treatment].effort.calls;
        let mut rows = Vec::new();
        for (side, index) in self.sides_in_order(planned) {
            let started_ms = self.clock_ms();
            let sample = self.treatments[index].head.sample(calls, Placement::in_pair(planned.layout, side));
            match Failure::contain(sample)? {
                Ok(sample) => rows.push(self.row(planned, side, &sample, started_ms)),
                Err(failure) => return self.fail(index, &failure),
            }
        }
        self.recorder.journal.samples.append(&rows)
    }

    /// It starts from what the journal holds, so a resumed sweep goes on as the first would have.
    fn run_long_pairs(&mut self, folder: &ResultsFolder) -> Result<()> {
        let (samples, long_runs) = (SampleRow::read_all(folder)?, LongRunRow::read_as_samples(folder)?);
        let recorded = pairs::by_treatment(&samples, &long_runs);
        let keys = self.treatments.iter().map(|it| (it.head.benchmark().name.as_str(), it.head.binary));
        let mut timed: Vec<Pairs> = keys.map(|key| recorded.get(&key).cloned().unwrap_or_default()).collect();

        let seed = self.settings.seed.wrapping_add(1 << 32);
        let plan = schedule::plan(&vec![MOST_LONG_PAIRS; self.treatments.len()], seed);
        self.recorder.progress.begin("Timing long runs", plan.len());
        for planned in plan {
            let (Treatment { head, effort, .. }, pairs) =
                (&self.treatments[planned.treatment], &mut timed[planned.treatment]);
            let is_next = pairs.long.len() == planned.pair as usize;
            let is_wanted =
                is_next && (pairs.long.is_empty() || pairs.disagree()) && self.is_in_play(planned.treatment);
            if let Some(length) = effort::long_run_length(head, effort, self.settings).filter(|_| is_wanted) {
                self.run_long_pair(planned, length, pairs)?;
            }
            self.recorder.progress.step();
        }
        Ok(())
    }

    fn run_long_pair(&mut self, planned: PlannedPair, length: Length, pairs: &mut Pairs) -> Result<()> {
        let (sides, started_ms) = (self.sides_in_order(planned), self.clock_ms());
        let runners = sides
            .map(|(side, index)| Runner::new(self.treatments[index].head, Placement::in_pair(planned.layout, side)));
        let samples = match long_run::pair(runners, self.treatments[planned.treatment].effort.calls, length)? {
            Ok(samples) => samples,
            Err((position, failure)) => return self.fail(sides[position].1, &failure),
        };
        let rows = [0, 1].map(|position| self.row(planned, sides[position].0, &samples[position], started_ms));
        pairs::add_long_pair(pairs, &rows);
        self.recorder.journal.long_runs.append(&rows.map(LongRunRow))
    }

    /// Each side, with the treatment whose head it runs.
    fn sides_in_order(&self, PlannedPair { treatment, head_first, .. }: PlannedPair) -> [(Side, usize); 2] {
        let (base, head) = ((Side::Base, self.treatments[treatment].control), (Side::Head, treatment));
        if head_first { [head, base] } else { [base, head] }
    }

    fn is_in_play(&self, treatment: usize) -> bool {
        let Treatment { control, has_failed, .. } = self.treatments[treatment];
        !has_failed && !self.treatments[control].has_failed
    }

    /// A binary that fails takes no further part. If the failure is the benchmark's own, none of its binaries does.
    fn fail(&mut self, treatment: usize, failure: &Failure) -> Result<()> {
        let Treatment { program, head, control, .. } = self.treatments[treatment];
        let stopped = if failure.status == Status::ReferenceFailed { control } else { treatment };
        self.treatments[stopped].has_failed = true;
        record_failure(program, &head, failure, self.recorder)
    }

    fn clock_ms(&self) -> u64 {
        self.recorder.earlier.timed_ms + self.start.elapsed().as_millis() as u64
    }

    fn row(&self, planned: PlannedPair, side: Side, sample: &Sample, started_ms: u64) -> SampleRow {
        let Treatment { head, control, .. } = self.treatments[planned.treatment];
        let runner = if side == Side::Head { head } else { self.treatments[control].head };
        SampleRow {
            benchmark: head.benchmark().name.clone(),
            head_binary: head.binary.into(),
            pair: planned.pair,
            side,
            binary: runner.binary.into(),
            ran_first: planned.head_first == (side == Side::Head),
            operations: sample.operations,
            elapsed_ns: sample.elapsed.as_nanos() as u64,
            allocated_bytes: sample.allocated_bytes,
            quickest_ns: sample.quickest_ns,
            layout: planned.layout,
            started_ms,
            first_result_ns: sample.first_result.map(|time| time.as_nanos() as u64),
            methods_promoted: sample.tiering.as_ref().map(|record| record.methods_promoted),
            bytes_compiled: sample.tiering.as_ref().map(|record| record.bytes_compiled),
            host: Host::current_name().into(),
        }
    }
}
