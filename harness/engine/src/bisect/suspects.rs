//! Chooses the decisions to search among.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::decision::{CallCount, DecisionId, DecisionKind, DecisionRecord};

use super::answer::Culprit;

/// Skipping an inline brings its callee's own decisions into the build. They are followed this many times, which is more
/// than inlines nest by default.
const MOST_ROUNDS: usize = 24;

/// The calls in the IL that ran, each as its method and its offset.
pub(super) struct Coverage(HashSet<(String, u32)>);

impl Coverage {
    /// The calls that a busy run makes more often than an idle one.
    pub fn new(busy: Vec<CallCount>, idle: &[CallCount]) -> Self {
        let idle: HashMap<_, _> = idle.iter().map(|it| ((&it.source_method, it.il_offset), it.executions)).collect();
        let is_own = |it: &CallCount| it.executions > *idle.get(&(&it.source_method, it.il_offset)).unwrap_or(&0);
        let own = busy.iter().filter(|it| is_own(it));
        Self(own.map(|it| (it.source_method.clone(), it.il_offset)).collect())
    }

    fn has(&self, decision: &DecisionRecord) -> bool {
        self.0.contains(&(decision.source_method.clone(), decision.il_offset))
    }
}

/// What the other cell decided.
#[derive(Default)]
pub(super) struct Other<'a> {
    ids: HashSet<DecisionId>,
    roots: HashSet<&'a str>,
    calls: HashSet<Call<'a>>,
}

/// A decision, without the root and the inlines that lead to it.
type Call<'a> = (DecisionKind, &'a str, u32, &'a str);

fn call_of(decision: &DecisionRecord) -> Call<'_> {
    (decision.kind, &decision.source_method, decision.il_offset, &decision.target)
}

impl<'a> Other<'a> {
    pub fn new(decisions: &'a [DecisionRecord]) -> Self {
        let taken = || decisions.iter().filter(|it| !it.is_skipped);
        Self {
            ids: taken().map(|it| it.id).collect(),
            roots: decisions.iter().map(|it| it.root.as_str()).collect(),
            calls: taken().map(call_of).collect(),
        }
    }

    /// Whether it takes this decision too. If it lacks the copy of the code that holds the call, then any other copy
    /// counts, since the cells differ only in what made the copy.
    fn agrees_with(&self, decision: &DecisionRecord) -> bool {
        let has_copy = match decision.within {
            Some(outer) => self.ids.contains(&outer),
            None => self.roots.contains(decision.root.as_str()),
        };
        if has_copy { self.ids.contains(&decision.id) } else { self.calls.contains(&call_of(decision)) }
    }
}

/// Finds the decisions of a cell that ran and that the other does not take, with those that arise once they are skipped.
/// `list` gives the cell's decisions when some are skipped.
///
/// Each suspect comes before those that it lies within, and before those whose skipping makes it arise. So skipping a
/// longer prefix never brings back what a shorter one removed.
pub(super) fn gather(
    decisions: &[DecisionRecord],
    other: &Other<'_>,
    coverage: Option<&Coverage>,
    mut list: impl FnMut(&[DecisionId]) -> Result<Vec<DecisionRecord>>,
) -> Result<Vec<Culprit>> {
    let mut suspects = of_build(decisions, other, coverage);
    let mut has_grown = !suspects.is_empty();
    for _ in 0..MOST_ROUNDS {
        if !has_grown {
            break;
        }
        let skipped = suspects.iter().map(|it| it.decision.id).collect_vec();
        let new = of_build(&list(&skipped)?, other, coverage);
        has_grown = !new.is_empty();
        suspects.extend(new);
    }
    suspects.reverse();
    Ok(suspects)
}

fn of_build(decisions: &[DecisionRecord], other: &Other<'_>, coverage: Option<&Coverage>) -> Vec<Culprit> {
    let by_id: HashMap<_, _> = decisions.iter().map(|it| (it.id, it)).collect();
    let outer = |inner: &DecisionRecord| by_id.get(&inner.within?).copied();
    let ran = |decision: &DecisionRecord| coverage.is_none_or(|coverage| coverage.has(decision));
    let own = decisions.iter().filter(|it| !it.is_skipped && ran(it) && !other.agrees_with(it));
    let with_path = own.map(|decision| Culprit {
        decision: decision.clone(),
        within: std::iter::successors(outer(decision), |it| outer(it)).take(decisions.len()).cloned().collect(),
    });
    with_path.filter(|suspect| suspect.within.iter().all(ran)).collect()
}

#[cfg(test)]
mod tests {
    use pgoc_contract::decision::Holder;

    use super::*;

    /// The inlines along a path such as `Main A B`. Each call is at offset 0.
    fn inlines(path: &str) -> Vec<DecisionRecord> {
        let (root, mut within) = (path.split(' ').next().unwrap(), None);
        let inline = |(caller, callee): (&str, &str)| {
            let kind = DecisionKind::Inline;
            let id = DecisionId::new(kind, within.map_or(Holder::Root(root), Holder::Inline), 0, &[callee]);
            DecisionRecord {
                id,
                kind,
                root: root.into(),
                source_method: caller.into(),
                il_offset: 0,
                file: None,
                line: None,
                target: callee.into(),
                reason: String::new(),
                within: within.replace(id),
                is_skipped: false,
            }
        };
        path.split(' ').tuple_windows().map(inline).collect()
    }

    fn names(suspects: &[Culprit]) -> Vec<String> {
        suspects.iter().map(|it| format!("{} in {}", it.decision.target, it.decision.root)).collect()
    }

    #[test]
    fn an_inline_that_the_other_cell_makes_in_the_callee_is_no_suspect() {
        let other = inlines("A B");
        assert_eq!(names(&of_build(&inlines("Main A B C"), &Other::new(&other), None)), ["A in Main", "C in Main"]);
    }

    #[test]
    fn what_arises_later_or_lies_deeper_comes_first() {
        let mut later = [inlines("A B"), Vec::new()].into_iter();
        let suspects = gather(&inlines("Main A B"), &Other::default(), None, |_| Ok(later.next().unwrap())).unwrap();
        assert_eq!(names(&suspects), ["B in A", "B in Main", "A in Main"]);
    }

    #[test]
    fn a_suspect_ran_in_the_benchmark_itself_and_so_did_its_path() {
        let count = |method: &str, executions| CallCount { source_method: method.into(), il_offset: 0, executions };
        let coverage = Coverage::new(vec![count("Setup", 1), count("Work", 9), count("A", 10)], &[count("Setup", 1)]);
        let decisions = [inlines("Setup A B"), inlines("Work A B"), inlines("Unused A")].concat();
        assert_eq!(names(&of_build(&decisions, &Other::default(), Some(&coverage))), ["A in Work", "B in Work"]);
    }
}
