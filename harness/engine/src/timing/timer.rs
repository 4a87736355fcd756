//! The timing loop. It asks a schedule for rounds of pairs, runs them, and records each.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use pgolab_backend::{Placement, Sample};
use pgolab_corpus::Conditions;
use pgolab_host::{Pinned, machine_name};
use pgolab_model::{Failure, LongRunRow, Progress, SampleRow, Side, Status};
use pgolab_stats::gate::Kind;

use super::long_run;
use super::schedule::{PlannedPair, Schedule};
use super::short_pair::{self, PairOutcome, Runner};
use super::treatment::Treatment;
use crate::recorder::Recorder;

pub(crate) struct Timer<'a> {
    recorder: &'a Recorder<'a>,
    start: Instant,
    _pinned: Option<Pinned>,
}

impl<'a> Timer<'a> {
    /// .NET sizes its collector and its thread pool by the cores that it may use, so it keeps them all unless the
    /// conditions allow only one.
    pub fn new(recorder: &'a Recorder<'a>, conditions: Conditions) -> Result<Self> {
        let _pinned = conditions.has_one_processor.then(Pinned::to_current_core).transpose()?;
        Ok(Self { recorder, start: Instant::now(), _pinned })
    }

    /// Requires that the treatments of each benchmark be next to each other.
    pub fn run(&mut self, treatments: &mut [Treatment], schedule: &mut dyn Schedule) -> Result<()> {
        self.calibrate(treatments, schedule)?;
        self.recall_pairs(treatments);
        self.run_rounds(treatments, schedule, self.recorder.progress)
    }

    /// Gives each treatment its effort. A resumed run keeps the one that it chose.
    pub fn calibrate(&mut self, treatments: &mut [Treatment], schedule: &dyn Schedule) -> Result<()> {
        let Recorder { journal, earlier, progress, .. } = self.recorder;
        let is_same_benchmark = |one: &Treatment, other: &Treatment| one.name() == other.name();
        progress.begin("Calibrating", treatments.chunk_by(is_same_benchmark).count());
        for treatments in treatments.chunk_by_mut(is_same_benchmark) {
            let mut effort = earlier.efforts.get(treatments[0].name()).cloned();
            if effort.is_none() {
                match Failure::contain(schedule.effort(treatments))? {
                    Ok(chosen) => effort = chosen,
                    Err(failure) => self.fail(treatments, 0, Side::Base, failure)?,
                }
                journal.efforts.append(effort.as_slice())?;
            }
            treatments.iter_mut().for_each(|treatment| treatment.effort = effort.clone().unwrap_or_default());
            progress.step();
        }
        self.start = Instant::now();
        Ok(())
    }

    /// Gives the treatments the pairs that an earlier run timed.
    fn recall_pairs(&self, treatments: &mut [Treatment]) {
        let mut by_key: HashMap<_, _> =
            treatments.iter_mut().map(|it| ([it.name().to_owned(), it.head.binary.clone()], it)).collect();
        let earlier = &self.recorder.earlier;
        for (kind, table) in [(Kind::Short, &earlier.samples), (Kind::Long, &earlier.long_runs)] {
            for rows @ [first, _] in table.as_chunks().0 {
                if let Some(treatment) = by_key.get_mut(&[first.benchmark.clone(), first.head_binary.clone()]) {
                    treatment.add_pair(kind, rows);
                }
            }
        }
    }

    pub fn run_rounds(
        &self,
        treatments: &mut [Treatment],
        schedule: &mut dyn Schedule,
        progress: &dyn Progress,
    ) -> Result<()> {
        loop {
            let round = schedule.next_round(treatments);
            let Some(first) = round.first() else { return Ok(()) };
            progress.begin(if first.long.is_some() { "Timing long runs" } else { "Timing" }, round.len());
            for planned in round {
                if treatments[planned.treatment].is_being_timed() {
                    self.run_pair(treatments, planned, schedule)?;
                }
                progress.step();
            }
        }
    }

    fn run_pair(&self, treatments: &mut [Treatment], planned: PlannedPair, schedule: &mut dyn Schedule) -> Result<()> {
        let treatment = &mut treatments[planned.treatment];
        let order = if planned.head_first { [Side::Head, Side::Base] } else { [Side::Base, Side::Head] };
        let started_ms = self.recorder.earlier.samples.last().map_or(0, |row| row.started_ms)
            + self.start.elapsed().as_millis() as u64;
        let samples = match measure(treatment, planned, order)? {
            Ok(samples) => samples,
            Err((side, failure)) => return self.fail(treatments, planned.treatment, side, failure),
        };
        let kind = if planned.long.is_some() { Kind::Long } else { Kind::Short };
        // The sides of a short pair run one after the other.
        let starts =
            [started_ms, started_ms + if kind == Kind::Short { samples[0].cost.as_millis() as u64 } else { 0 }];
        let rows = [0, 1].map(|turn| row(treatment, planned, order[turn], &samples[turn], starts[turn]));

        treatment.add_cost(kind, samples[0].cost + samples[1].cost);
        if !schedule.keeps(&planned, treatment, &rows) {
            return Ok(());
        }
        treatment.add_pair(kind, &rows);
        match kind {
            Kind::Short => self.recorder.journal.samples.append(&rows),
            Kind::Long => self.recorder.journal.long_runs.append(&rows.map(LongRunRow)),
        }
    }

    /// A binary that fails takes no further part. If the failure is the benchmark's own, none of its binaries does.
    fn fail(&self, treatments: &mut [Treatment], index: usize, side: Side, failure: Failure) -> Result<()> {
        let failed = treatments[index].clone();
        let (binary, is_own) = (&failed.side(side).binary, failure.status == Status::ReferenceFailed);
        for treatment in treatments.iter_mut().filter(|it| it.name() == failed.name()) {
            if is_own || treatment.base.binary == *binary || treatment.head.binary == *binary {
                treatment.failure = Some((side, failure.clone()));
            }
        }
        if is_own {
            self.recorder.benchmark(&failed.program, failed.name(), Some(&failure))
        } else {
            self.recorder.check(failed.name(), binary, Some(&failure))
        }
    }
}

/// Gives the samples in the order in which their sides began.
fn measure(treatment: &Treatment, planned: PlannedPair, order: [Side; 2]) -> Result<PairOutcome> {
    let runner =
        |side| Runner { side, binary: treatment.side(side), placement: Placement::in_pair(planned.layout, side) };
    match planned.long {
        Some(length) => long_run::pair(order.map(runner), treatment.effort.calls, length),
        None => short_pair::run(order.map(runner), treatment.effort.calls),
    }
}

fn row(treatment: &Treatment, planned: PlannedPair, side: Side, sample: &Sample, started_ms: u64) -> SampleRow {
    SampleRow {
        benchmark: treatment.name().into(),
        head_binary: treatment.head.binary.clone(),
        pair: planned.pair,
        side,
        binary: treatment.side(side).binary.clone(),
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
        host: machine_name().into(),
    }
}
