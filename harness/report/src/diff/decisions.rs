//! The guards and inline decisions that differ within one compiled method.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::names::{InlinePath, method_hash, xml_name};
use pgoc_contract::record::{BuildRecord, GuessRecord};
use pgolab_model::{InlineAttempt, Inlines, Observation};

/// A call, and what became of it on each side. It is absent from a side that did not inline the code around it.
#[derive(Debug, PartialEq)]
pub struct DecisionChange {
    pub subject: String,
    pub base: Option<String>,
    pub head: Option<String>,
}

/// In the order of the inline tree: each offset and callee on the way down to the call.
type Place = Vec<(u32, String)>;

struct Decision {
    subject: String,
    /// What counts as a difference.
    outcome: String,
    /// Shown beside it, such as the figures that were weighed.
    grounds: String,
}

/// What one build decided in one method.
pub struct Decisions {
    sites: BTreeMap<Place, Decision>,
    /// Absent if the build has no record of any method's inlines.
    inlines: Option<BTreeMap<Place, Decision>>,
}

impl Decisions {
    pub fn read(method: &str, record: &BuildRecord, inlines: &Inlines) -> Result<Self> {
        let sites = record.sites.iter().filter(|site| site.method == method).map(|site| {
            let line = describe_line(site.file.as_deref(), site.line);
            let subject = format!("{} call at IL offset {} of {}{line}", site.kind, site.il_offset, site.source_method);
            let guesses = site.guesses.iter().map(|guess| format!("\n{}", describe_guess(guess))).join("");
            let outcome = format!("{}, {} candidates{guesses}", site.outcome, site.candidates);
            let place = [place(&site.inline_path), vec![(site.il_offset, String::new())]].concat();
            (place, Decision { subject, outcome, grounds: String::new() })
        });
        let trees = inlines.trees()?;
        let tree = trees.iter().find(|tree| tree.method_hash == method_hash(method) && tree.method == xml_name(method));
        let attempts = tree.map(|tree| tree.attempts()).transpose()?.unwrap_or_default();
        Ok(Self {
            sites: sites.collect(),
            inlines: (!trees.is_empty()).then(|| attempts.iter().map(inline_decision).collect()),
        })
    }

    pub fn changed_guards(&self, head: &Self) -> Vec<DecisionChange> {
        changes(&self.sites, &head.sites).map(|(_, change)| change).collect()
    }

    /// Leaves out the attempts within an inline that itself differs, since they follow from it.
    pub fn changed_inlines(&self, head: &Self) -> Option<Vec<DecisionChange>> {
        let mut causes: Vec<(&Place, DecisionChange)> = Vec::new();
        for (place, change) in changes(self.inlines.as_ref()?, head.inlines.as_ref()?) {
            if !causes.last().is_some_and(|(cause, _)| place.starts_with(cause)) {
                causes.push((place, change));
            }
        }
        Some(causes.into_iter().map(|(_, change)| change).collect())
    }
}

fn describe_guess(guess: &GuessRecord) -> String {
    format!("{} {:.0}% {}", if guess.guarded { "guard" } else { "no guard" }, guess.likelihood, guess.target)
}

fn describe_line(file: Option<&str>, line: Option<u32>) -> String {
    file.zip(line).map(|(file, line)| format!(", in {file}:{line}")).unwrap_or_default()
}

fn inline_decision(attempt: &InlineAttempt) -> (Place, Decision) {
    let multiplier = attempt.observations.iter().find_map(|(name, value)| match value {
        Observation::Real(multiplier) if name == "m_Multiplier" => Some(format!(" (multiplier {multiplier})")),
        _ => None,
    });
    // The JIT's events do not say where a call is.
    let offset =
        if attempt.il_offset == u32::MAX { String::new() } else { format!(" at IL offset {}", attempt.il_offset) };
    let line = describe_line(attempt.file.as_deref(), attempt.line);
    let decision = Decision {
        subject: format!("{}{offset}, depth {}{line}", attempt.callee, attempt.depth),
        outcome: if attempt.inlined { "inlined" } else { "refused" }.into(),
        grounds: format!(": {}{}", attempt.reason, multiplier.unwrap_or_default()),
    };
    (place(&attempt.path_within()), decision)
}

fn place(path: &InlinePath) -> Place {
    let steps = path.as_str().split('/').filter_map(|step| step.split_once(':'));
    steps.map(|(offset, callee)| (offset.parse().unwrap_or_default(), callee.into())).collect()
}

fn changes<'a>(
    base: &'a BTreeMap<Place, Decision>,
    head: &'a BTreeMap<Place, Decision>,
) -> impl Iterator<Item = (&'a Place, DecisionChange)> {
    let places: BTreeSet<_> = base.keys().chain(head.keys()).collect();
    places.into_iter().filter_map(|place| {
        let sides = [base.get(place), head.get(place)];
        let subject = sides[1].or(sides[0])?.subject.clone();
        let [base, head] = sides.map(|side| side.map(|it| format!("{}{}", it.outcome, it.grounds)));
        let differs = !sides.iter().map(|side| side.map(|it| &it.outcome)).all_equal();
        differs.then_some((place, DecisionChange { subject, base, head }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempt(element: &str, offset: u32, reason: &str, within: &str) -> String {
        format!(
            "<{element}><Hash>0000000b</Hash><Offset>{offset}</Offset><Reason>{reason}</Reason><Name>F</Name>\
             <Inlines>{within}</Inlines></{element}>"
        )
    }

    fn decisions(attempts: &[String]) -> Decisions {
        let (hash, attempts) = (method_hash("Root"), attempts.concat());
        let xml = format!(
            "<InlineForest><Method><Hash>{hash:08x}</Hash><Name>Root</Name><Inlines>{attempts}</Inlines></Method>\
             </InlineForest>"
        );
        Decisions::read("Root", &BuildRecord::default(), &Inlines::Xml(xml)).unwrap()
    }

    #[test]
    fn only_the_outermost_changed_inline_is_a_cause() {
        let base = decisions(&[attempt("FailedInline", 2, "too big", ""), attempt("Inline", 10, "small", "")]);
        let inner = attempt("Inline", 1, "small", "");
        let head = decisions(&[attempt("Inline", 2, "profitable", &inner), attempt("Inline", 10, "forced", "")]);
        let expected = DecisionChange {
            subject: "F at IL offset 2, depth 1".into(),
            base: Some("refused: too big".into()),
            head: Some("inlined: profitable".into()),
        };
        assert_eq!(base.changed_inlines(&head).unwrap(), [expected]);
    }
}
