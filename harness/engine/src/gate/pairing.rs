//! Lines up two sides' programs and benchmarks by name, and makes the checks that need no run. Whatever has no
//! partner, or has already failed, gets a check that says so.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::side::{Artifact, Case, Side, SideProgram};
use super::{Check, Metric, Outcome, Settings, Verdict};
use crate::expected::Expected;
use crate::reference::Reference;
use crate::sample::Verified;
use crate::{Failure, Status, old_driver};

const SIDES: [&str; 2] = ["base", "head"];

/// A benchmark that the head has built, and that CoreCLR can run.
pub(super) struct Pairing<'a> {
    /// Its own and its program's, either of which picks it out in the settings.
    pub names: [&'a str; 2],
    /// Absent if the benchmark is new.
    base: Option<Entrant<'a>>,
    head: Entrant<'a>,
}

struct Entrant<'a> {
    artifact: &'a Artifact,
    reference: Reference<'a>,
}

pub(super) struct Matcher<'a> {
    pub settings: &'a Settings,
    pub metrics: &'a [Metric],
    pub timeout: Duration,
}

pub(super) fn failed(benchmark: &str, side: usize, failure: &Failure) -> Check {
    let place = match failure.status {
        Status::ReferenceFailed => format!("the {}'s own C#", SIDES[side]),
        _ => format!("the {}", SIDES[side]),
    };
    Check::new(benchmark, Metric::Result, Verdict::Failed).because(format!("in {place}, {failure}"))
}

/// Takes the failures of the sides that have a subject. Gives the head's reason, if pgoc supports it on none of them.
fn unsupported_on_each_side(failures: [Option<Option<&Failure>>; 2]) -> Option<Failure> {
    let reason = |failure: Option<&Failure>| {
        failure.and_then(|it| if it.status == Status::Unsupported { Some(it.clone()) } else { it.as_refusal() })
    };
    let [base, head] = failures;
    reason(head?).filter(|_| base.is_none_or(|base| reason(base).is_some()))
}

impl Matcher<'_> {
    pub fn pair<'a>(&self, sides: [&'a Side; 2], outcome: &mut Outcome) -> Vec<Pairing<'a>> {
        let (mut pairings, mut set_aside) = (Vec::new(), Vec::new());
        for (name, programs) in line_up(sides.map(|side| &side.programs[..]), |program| &program.name) {
            let cases =
                line_up(programs.map(|program| program.map_or(&[][..], |it| &it.cases)), |it| &it.benchmark.name);
            let names = cases.iter().map(|&(name, _)| name).chain([name]).collect_vec();
            if let Some(reason) = unsupported_on_each_side(programs.map(|it| Some(it?.artifact.as_ref().err()))) {
                set_aside.push((name, reason));
                continue;
            }
            let artifacts = match each_side(programs, |program: &SideProgram| program.artifact.as_ref()) {
                Ok(artifacts) => artifacts,
                Err((side, failure)) => {
                    outcome
                        .checks
                        .push(failed(name, side, failure).unless_waived(self.settings.waiver(Metric::Result, &[name])));
                    continue;
                }
            };
            if let [Some(base), Some(head)] = artifacts
                && self.metrics.contains(&Metric::CodeSize)
            {
                let has_old_driver = programs[0].is_some_and(SideProgram::has_old_driver);
                self.compare_sizes(name, &names, [base, head], has_old_driver, outcome);
            }
            for (benchmark, cases) in cases {
                if let Some(reason) = unsupported_on_each_side(cases.map(|it| Some(it?.expected.as_ref().err()))) {
                    set_aside.push((benchmark, reason));
                    continue;
                }
                match self.pair_cases([benchmark, name], artifacts, cases) {
                    Ok(pairing) => pairings.push(pairing),
                    Err(check) => outcome
                        .checks
                        .push(check.unless_waived(self.settings.waiver(Metric::Result, &[benchmark, name]))),
                }
            }
        }
        for (name, reason) in set_aside {
            // A gate that compared nothing must not pass.
            if pairings.is_empty() {
                outcome.checks.push(failed(name, 1, &reason));
            } else {
                let reason = reason.detail.lines().next().unwrap_or_default();
                outcome.notes.push(format!("{name} is left out, since the native back end cannot run it: {reason}"));
            }
        }
        pairings
    }

    fn compare_sizes(
        &self,
        program: &str,
        names: &[&str],
        sides: [&Artifact; 2],
        has_old_driver: bool,
        outcome: &mut Outcome,
    ) {
        let metric = Metric::CodeSize;
        let of_bytes = |bytes: [u64; 2]| {
            Check::of_counts(program, metric, bytes.map(|it| it as f64), self.settings.margin(metric, names))
        };
        let records = sides.map(|artifact| artifact.runnable.as_ref().map(|(_, record)| record));
        let check = match records {
            _ if !has_old_driver => of_bytes(sides.map(|artifact| artifact.code_bytes)),
            [Some(base), Some(head)] => of_bytes(old_driver::comparable_bytes([base, head])),
            _ => Check::new(program, metric, Verdict::Inconclusive)
                .because("the baseline's size includes a driver of format 1; save the baseline again"),
        };
        if let [Some(base), Some(head)] = records
            && check.verdict == Verdict::Regressed
        {
            outcome.grown.push((program.into(), [base.clone(), head.clone()]));
        }
        outcome.checks.push(check.unless_waived(self.settings.waiver(metric, names)));
    }

    fn pair_cases<'a>(
        &self,
        names: [&'a str; 2],
        artifacts: [Option<&'a Artifact>; 2],
        cases: [Option<&'a Case>; 2],
    ) -> Result<Pairing<'a>, Box<Check>> {
        let expected =
            each_side(cases, |case| case.expected.as_ref()).map_err(|(side, it)| failed(names[0], side, it))?;
        let [base, head] = [0, 1].map(|side| {
            let (case, artifact) = (cases[side]?, artifacts[side]?);
            let mut reference =
                Reference::new(&case.benchmark, expected[side]?.clone(), case.judge.clone(), self.timeout);
            if case.judge.is_none() {
                reference = reference.recorded_from(artifact.runnable.as_ref().map(|(launcher, _)| launcher));
            }
            Some(Entrant { artifact, reference })
        });
        let gone = || Check::new(names[0], Metric::Result, Verdict::Failed).because("it is missing from the head");
        Ok(Pairing { names, base, head: head.ok_or_else(gone)? })
    }
}

impl Pairing<'_> {
    /// Runs each side once. Gives the check of its result, and the two binaries if both can be measured.
    pub fn verify(&self, compare_results: bool) -> Result<(Check, Option<[Verified<'_>; 2]>)> {
        let mut verified = Vec::new();
        for (side, entrant) in [self.base.as_ref(), Some(&self.head)].into_iter().enumerate().rev() {
            let Some(Entrant { artifact: Artifact { binary, runnable: Some((launcher, _)), .. }, reference }) = entrant
            else {
                continue;
            };
            match Failure::contain(reference.check(binary, launcher))? {
                Ok(binary) => verified.insert(0, binary),
                Err(failure) => return Ok((failed(self.names[0], side, &failure), None)),
            }
        }
        let check = |verdict| Check::new(self.names[0], Metric::Result, verdict);
        let check = match &self.base {
            None => check(Verdict::Inconclusive).because("it is missing from the base, so it cannot be compared"),
            Some(base) => match self.change_from(base).filter(|_| compare_results) {
                Some(change) => check(Verdict::Failed).because(format!("its result changed: {change}")),
                None => match self.caveat() {
                    Some(caveat) => check(Verdict::Pass).because(caveat.to_string()),
                    None => check(Verdict::Pass),
                },
            },
        };
        Ok((check, verified.into_iter().collect_array()))
    }

    /// A result that the base itself does not repeat is nothing to compare with.
    fn change_from(&self, base: &Entrant<'_>) -> Option<String> {
        let (base, head) = (&base.reference, &self.head.reference);
        let change = head.expected.change_from(&base.expected)?;
        let varies_by_itself = if base.expected.is_unchecked() { head.is_unsteady() } else { base.is_unsteady() };
        (!varies_by_itself).then_some(change)
    }

    fn caveat(&self) -> Option<Failure> {
        if self.has_proved_unsteady() { Expected::unchecked(0).caveat() } else { self.head.reference.expected.caveat() }
    }

    pub fn has_proved_unsteady(&self) -> bool {
        self.head.reference.has_proved_unsteady()
    }
}

/// Every name on either side, the head's first, with its bearer on each.
fn line_up<'a, T>(sides: [&'a [T]; 2], name: impl Fn(&'a T) -> &'a String) -> Vec<(&'a str, [Option<&'a T>; 2])> {
    let names = sides.into_iter().rev().flatten().map(&name).unique();
    names.map(|wanted| (wanted.as_str(), sides.map(|side| side.iter().find(|&it| name(it) == wanted)))).collect()
}

/// A part of each side that is present, or a side whose part failed. The head's failure is the more urgent.
fn each_side<'a, T, Part>(
    sides: [Option<&'a T>; 2],
    part: impl Fn(&'a T) -> Result<&'a Part, &'a Failure>,
) -> Result<[Option<&'a Part>; 2], (usize, &'a Failure)> {
    let of = |side: usize| sides[side].map(&part).transpose().map_err(|failure| (side, failure));
    let head = of(1)?;
    Ok([of(0)?, head])
}
