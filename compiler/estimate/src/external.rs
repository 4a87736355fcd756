//! Likelihoods that the user supplies, in a table of the form that `pgoc candidates` writes.

use std::sync::Arc;

use pgoc_analysis::{Dispatch, Target, multicast_selector};
use pgoc_contract::Matching;
use pgoc_types::CallPoint;
use rustc_hash::FxHashMap;

use crate::likelihood::ranked;
use crate::tables::target_name;
use crate::{Candidate, FxIndexMap, Survey};

/// The likelihoods of one call may pass 100 by this much, since each may have been rounded.
const ROUNDING: f64 = 1.0;

/// What is read of one row.
#[derive(Debug, PartialEq)]
pub struct LikelihoodRow {
    pub line: u64,
    pub method: String,
    pub il_offset: u32,
    pub target: String,
    /// In percent.
    pub likelihood: f64,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct BadRow {
    pub line: u64,
    pub problem: String,
}

/// For each call that the table names, its candidates by rank.
#[derive(Default)]
pub struct Likelihoods(FxHashMap<CallPoint, Arc<[Candidate]>>);

impl Likelihoods {
    /// Also gives the rows that match nothing in the program.
    pub fn new(survey: &Survey, rows: &[LikelihoodRow]) -> Result<(Self, Vec<BadRow>), BadRow> {
        let calls = survey
            .indirect_calls()
            .map(|(point, dispatch, _)| ((point.method.full_name(), point.il_offset), (point, dispatch)));
        let calls: FxHashMap<_, _> = calls.collect();
        let mut names = FxHashMap::default();
        let (mut given, mut unmatched) = (FxIndexMap::<CallPoint, FxIndexMap<Target, f64>>::default(), Vec::new());
        for LikelihoodRow { line, method, il_offset, target, likelihood } in rows {
            let bad = |problem| BadRow { line: *line, problem };
            let Some(&(point, dispatch)) = calls.get(&(method.as_str(), *il_offset)) else {
                unmatched.push(bad(format!("the program has no indirect call at IL {il_offset} of {method}")));
                continue;
            };
            let Some(&found) = names.entry(dispatch).or_insert_with(|| callable(survey, dispatch)).get(target) else {
                unmatched.push(bad(format!("the call at IL {il_offset} of {method} cannot go to {target}")));
                continue;
            };
            let site = given.entry(point).or_default();
            if site.insert(found, *likelihood).is_some() {
                return Err(bad("an earlier row has the same call and target".into()));
            }
            if *likelihood > 0.0 && site.values().sum::<f64>() > 100.0 + ROUNDING {
                return Err(bad(format!("the likelihoods at IL {il_offset} of {method} add up to more than 100")));
            }
        }
        let candidates = |site: FxIndexMap<Target, f64>| {
            let likely = ranked(site.into_iter().filter(|&(_, likelihood)| likelihood > 0.0));
            likely.into_iter().map(|it| Candidate { frequency: 0.0, likelihood: it.frequency, ..it }).collect()
        };
        Ok((Self(given.into_iter().map(|(point, site)| (point, candidates(site))).collect()), unmatched))
    }

    pub(crate) fn at(&self, point: CallPoint) -> Arc<[Candidate]> {
        self.0.get(&point).cloned().unwrap_or_default()
    }
}

/// By name, every target that a guard could stand for.
fn callable(survey: &Survey, dispatch: Dispatch) -> FxHashMap<String, Target> {
    let mut targets = survey.reach.matching_targets(dispatch, Matching::Erased);
    if let (Dispatch::Delegate(invoke), Ok(selector)) = (dispatch, multicast_selector(dispatch.callee().universe())) {
        let multicast = survey.reach.possible_targets(Dispatch::Virtual(selector, invoke.owner()));
        targets.extend(multicast.into_iter().map(|it| Target { class: None, ..it }));
    }
    targets.into_iter().map(|target| (target_name(target), target)).collect()
}
