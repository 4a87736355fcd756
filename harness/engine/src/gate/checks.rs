//! Turns what the pipeline saw of a gate's two cells into checks.

use anyhow::Result;
use itertools::Itertools;
use pgolab_backend::Baseline;
use pgolab_corpus::Reference;
use pgolab_host::{InstructionCounter, in_parallel};
use pgolab_model::gate::{Check, GateSettings, Metric, Outcome, Verdict};
use pgolab_model::{Attempt, Failure, Side, Status};
use pgolab_stats::gate::{Assessment, Judgement, Kind};
use pgolab_stats::{Pair, median};

use super::sequential::names;
use crate::pipeline::{ByCell, Case, Pipeline, Subject};
use crate::timing::Treatment;

const BY_LONG_RUNS: &str = "by long runs, since the mean call has not changed as the typical one has";
const SAME_CODE: &str = "both sides are the same binary";

/// The checks of one gate, as they are made.
pub(super) struct Checks<'a> {
    pipeline: &'a Pipeline<'a>,
    settings: &'a GateSettings,
    metrics: &'a [Metric],
    /// The base, if it is stored.
    stored: Option<&'a Baseline>,
    /// What the native back end can run on neither side, by name.
    unsupported: Vec<(&'a str, Failure)>,
    pub outcome: Outcome,
}

impl<'a> Checks<'a> {
    pub fn new(pipeline: &'a Pipeline<'a>, metrics: &'a [Metric], stored: Option<&'a Baseline>) -> Self {
        let settings = &pipeline.plan.experiment.gate;
        Self { pipeline, settings, metrics, stored, unsupported: Vec::new(), outcome: Outcome::default() }
    }

    /// Compares sizes and results. Gives the benchmarks that can be measured: a wrong result never is, unless it is a
    /// change that has been waived.
    pub fn compare_builds(&mut self) -> Result<Vec<Treatment>> {
        let (mut built, mut treatments) = (Vec::new(), Vec::new());
        for subject in &self.pipeline.subjects {
            built.extend(self.compare_programs(subject)?.then_some(subject));
        }
        self.find_what_has_gone();
        let before = self.outcome.checks.len();
        for subject in built {
            for case in &subject.cases {
                treatments.extend(self.compare_results(subject, case)?);
            }
        }
        // A gate that compared nothing must not pass.
        let has_compared = self.outcome.checks.len() > before;
        for (name, reason) in std::mem::take(&mut self.unsupported) {
            if has_compared {
                let reason = reason.detail.lines().next().unwrap_or_default();
                self.outcome
                    .notes
                    .push(format!("{name} is left out, since the native back end cannot run it: {reason}"));
            } else {
                self.outcome.checks.push(failed(name, Side::Head, &reason));
            }
        }
        Ok(treatments)
    }

    /// Whether its benchmarks are to be compared, which they are unless a build failed.
    fn compare_programs(&mut self, subject: &'a Subject<'a>) -> Result<bool> {
        let (name, store) = (subject.program.name.as_str(), &self.pipeline.folder.store);
        let builds = sides_of(&subject.builds);
        if self.has_failed(&[name], builds) {
            return Ok(false);
        }
        if let [Some(Ok(base)), Some(Ok(head))] = builds
            && self.metrics.contains(&Metric::CodeSize)
        {
            let names = subject.cases.iter().map(|case| case.benchmark.name.as_str()).chain([name]).collect_vec();
            let records = [store.read_record(&base.row.build)?, store.read_record(&head.row.build)?];
            let bytes = match self.stored {
                Some(stored) => stored.comparable_bytes(name, records.each_ref()),
                None => Some([base.row.code_bytes, head.row.code_bytes]),
            };
            let margin = self.settings.margin(Metric::CodeSize, &names);
            let check = match bytes {
                Some(bytes) => Check::of_counts(name, Metric::CodeSize, bytes.map(|it| it as f64), margin),
                None => Check::new(name, Metric::CodeSize, Verdict::Inconclusive)
                    .because("the baseline's size includes a driver of format 1; save the baseline again"),
            };
            if check.verdict == Verdict::Regressed && base.executable.is_some() {
                self.outcome.grown.push((name.into(), records));
            }
            self.add(check, &names);
        }
        Ok(true)
    }

    /// Fails the files that do not compile, and the stored benchmarks that the head no longer has.
    fn find_what_has_gone(&mut self) {
        let (experiment, corpus) = (&self.pipeline.plan.experiment, &self.pipeline.plan.corpus);
        for (name, failure) in &corpus.rejected {
            self.add(failed(name, Side::Head, failure), &[name]);
        }
        for stored in self.stored.into_iter().flat_map(|baseline| &baseline.programs) {
            let is_rejected = corpus.rejected.iter().any(|(name, _)| *name == stored.program);
            let names = stored.benchmarks.iter().map(|it| it.benchmark.as_str());
            for name in names.filter(|&name| !is_rejected && experiment.wants(name) && !corpus.names().contains(name)) {
                let check = Check::new(name, Metric::Result, Verdict::Failed).because("it is missing from the head");
                self.add(check, &[name, &stored.program]);
            }
        }
    }

    fn compare_results(&mut self, subject: &'a Subject<'a>, case: &'a Case<'a>) -> Result<Option<Treatment>> {
        let (plan, name) = (self.pipeline.plan, case.benchmark.name.as_str());
        let names = [name, &subject.program.name];
        let earlier = plan.toolchains.of(plan.experiment.baseline()).earlier_version(case.benchmark);
        let is_new = earlier.as_ref().is_some_and(is_missing);
        // A stored base could run it, so it is a failure if the head cannot.
        let stored = earlier.as_ref().filter(|_| !is_new).map(|_| &Ok(()));
        let own = case.reference.as_ref().map(drop).map_err(Failure::clone);
        let sides = sides_of(&case.checks);
        if self.has_failed(&names, [stored, Some(&own)]) || self.has_failed(&names, sides) {
            return Ok(None);
        }
        let [base, head] = sides.map(|check| check.and_then(|check| check.as_ref().ok()));
        let Some(head) = head else { return Ok(None) };

        // A base that has run knows whether it repeats its own result.
        let base_reference = base.map(|base| &*base.reference).or(earlier.as_ref().and_then(|it| it.as_ref().ok()));
        let change = base_reference
            .filter(|_| self.metrics.contains(&Metric::Result))
            .and_then(|it| change(it, &head.reference));
        let of_result = |verdict| Check::new(name, Metric::Result, verdict);
        let check = match (&change, head.reference.settled().caveat()) {
            _ if is_new => {
                of_result(Verdict::Inconclusive).because("it is missing from the base, so it cannot be compared")
            }
            (Some(change), _) => of_result(Verdict::Failed).because(change),
            (None, Some(caveat)) => of_result(Verdict::Pass).because(caveat.to_string()),
            (None, None) => of_result(Verdict::Pass),
        };
        if self.add(check, &names) > Verdict::Waived {
            let failure = change.map(|change| Failure::new(Status::WrongOutput, change));
            failure.map(|failure| self.pipeline.recorder.check(name, &head.binary, Some(&failure))).transpose()?;
            return Ok(None);
        }
        Ok(base.map(|base| Treatment::new(&subject.program.name, base.clone(), head.clone())))
    }

    /// Whether either side of a subject failed, which is then entered. The head's failure is the more urgent.
    fn has_failed<T>(&mut self, names: &[&'a str], sides: [Option<&Attempt<T>>; 2]) -> bool {
        let [base, head] = sides.map(|side| side.and_then(|outcome| outcome.as_ref().err()));
        let is_base_unsupported = sides[0].is_none() || base.and_then(Failure::as_unsupported).is_some();
        if let Some(reason) = head.and_then(Failure::as_unsupported).filter(|_| is_base_unsupported) {
            self.unsupported.push((names[0], reason));
        } else if let Some((side, failure)) = head.map(|it| (Side::Head, it)).or(base.map(|it| (Side::Base, it))) {
            self.add(failed(names[0], side, failure), names);
        }
        base.or(head).is_some()
    }

    pub fn compare_instructions(&mut self, treatments: &[Treatment], counter: &InstructionCounter) -> Result<()> {
        let count = |treatment: &Treatment| {
            let mut counts = [0.0; 2];
            for side in [Side::Base, Side::Head].into_iter().filter(|_| !treatment.is_same_code()) {
                let binary = treatment.side(side);
                match Failure::contain(binary.count_instructions(counter))? {
                    Ok(count) => counts[side as usize] = count,
                    Err(it) => {
                        return Ok(Check { metric: Metric::Instructions, ..failed(treatment.name(), side, &it) });
                    }
                }
            }
            Ok(self.of_counts(Metric::Instructions, treatment, Some(counts).filter(|_| !treatment.is_same_code())))
        };
        let checks = in_parallel("Counting", treatments, self.pipeline.recorder.progress, count)?;
        checks.into_iter().zip(treatments).for_each(|(check, treatment)| _ = self.add(check, &names(treatment)));
        self.outcome.notes.push(format!("Instructions were counted by {}.", counter.name()));
        Ok(())
    }

    /// Enters what the timed runs showed. There is no assessment unless time is compared.
    pub fn compare_runs(&mut self, treatments: &[Treatment], assessment: Option<Assessment>) {
        for (index, treatment) in treatments.iter().enumerate() {
            let names @ [name, _] = names(treatment);
            if let Some((side, failure)) = &treatment.failure {
                self.outcome.checks.retain(|check| check.subject != name || check.metric != Metric::Result);
                self.add(failed(name, *side, failure), &names);
                continue;
            }
            if self.metrics.contains(&Metric::Allocation) && !treatment.head.benchmark().is_plain_program() {
                let bytes = treatment.bytes_per_operation(Side::Base).zip(treatment.bytes_per_operation(Side::Head));
                self.add(self.of_counts(Metric::Allocation, treatment, bytes.map(Into::into)), &names);
            }
            if let Some(assessment) = &assessment {
                self.add(self.of_time(treatment, assessment.benchmarks[index]), &names);
            }
            self.outcome.notes.extend(treatment.effort.first_call_ratio.map(|ratio| {
                format!("The first call of {name} takes {ratio:.0} times as long as a later one, and only later ones are timed.")
            }));
        }
        let mean = assessment.and_then(|assessment| assessment.mean);
        self.outcome.checks.extend(mean.map(|mean| Check::of_time(Check::MEAN, mean, self.settings.mean_margin())));

        let is_unsettled = |check: &Check| check.metric == Metric::Time && check.verdict == Verdict::Inconclusive;
        if self.outcome.verdict() == Verdict::Inconclusive && self.outcome.checks.iter().any(is_unsettled) {
            let advice =
                "A time was too near its margin for this machine's noise. Try a quieter one, or a longer time_limit_s.";
            self.outcome.notes.push(advice.into());
        }
    }

    /// Notes each entry of the settings that is about no program or benchmark of either side.
    pub fn note_stray_settings(&mut self) {
        let corpus = &self.pipeline.plan.corpus;
        let mut names = corpus.names().chain(corpus.programs.iter().map(|it| it.name.as_str())).collect_vec();
        for stored in self.stored.iter().flat_map(|baseline| &baseline.programs) {
            names.extend(stored.benchmarks.iter().map(|it| &it.benchmark).chain([&stored.program]).map(String::as_str));
        }
        let strays = self.settings.strays(&names);
        self.outcome.notes.extend(strays.iter().map(|it| format!("The [gate] entry for `{it}` matches no benchmark.")));
    }

    fn of_time(&self, treatment: &Treatment, judgement: Judgement) -> Check {
        let (short, long) = (&treatment.pairs.short, &treatment.pairs.long);
        let Some(base) = median(if long.is_empty() { short } else { long }.iter().map(|pair| pair.base)) else {
            return self.of_counts(Metric::Time, treatment, None);
        };
        let listed = |pairs: &[Pair]| pairs.iter().map(|pair| [pair.base, pair.head]).collect();
        Check {
            base: Some(base),
            // Going through the ratio keeps the machine's drift out of the two times.
            head: Some(base * judgement.estimate),
            pairs: listed(short),
            long_pairs: listed(long),
            detail: (judgement.kind == Kind::Long).then(|| BY_LONG_RUNS.into()),
            ..Check::of_time(treatment.name(), judgement, self.settings.margin(Metric::Time, &names(treatment)))
        }
    }

    /// There are no counts where both sides are the same binary.
    fn of_counts(&self, metric: Metric, treatment: &Treatment, counts: Option<[f64; 2]>) -> Check {
        let (name, margin) = (treatment.name(), self.settings.margin(metric, &names(treatment)));
        match counts {
            Some(counts) => Check::of_counts(name, metric, counts, margin),
            None => Check {
                ratio: Some(1.0),
                margin: Some(margin),
                ..Check::new(name, metric, Verdict::Pass).because(SAME_CODE)
            },
        }
    }

    /// Enters a check about a subject with these names, and gives its verdict after any waiver.
    fn add(&mut self, check: Check, names: &[&str]) -> Verdict {
        let waiver = self.settings.waiver(check.metric, names);
        let check = check.unless_waived(waiver);
        let verdict = check.verdict;
        self.outcome.checks.push(check);
        verdict
    }
}

/// The outcomes of the base and of the head. A stored base has none for what is new.
fn sides_of<T>(outcomes: &ByCell<T>) -> [Option<&Attempt<T>>; 2] {
    [Side::Base, Side::Head].map(|side| outcomes.get(&(side as usize)).filter(|outcome| !is_missing(outcome)))
}

fn is_missing<T>(outcome: &Attempt<T>) -> bool {
    outcome.as_ref().is_err_and(|failure| failure.status == Status::Missing)
}

fn failed(subject: &str, side: Side, failure: &Failure) -> Check {
    let (side, own) = (<&str>::from(side), if failure.status == Status::ReferenceFailed { "'s own C#" } else { "" });
    Check::new(subject, Metric::Result, Verdict::Failed).because(format!("in the {side}{own}, {failure}"))
}

/// How the head's result differs from the base's. One that the base itself does not repeat is nothing to compare with.
fn change(base: &Reference, head: &Reference) -> Option<String> {
    let change = head.expected.change_from(&base.expected)?;
    let varies_by_itself = if base.expected.is_unchecked() { head.is_unsteady() } else { base.is_unsteady() };
    (!varies_by_itself).then(|| format!("its result changed: {change}"))
}
