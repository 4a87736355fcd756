//! Decides what to guess at each indirect call, under one setting of the knobs.

use std::sync::Arc;

use dashmap::DashMap;
use itertools::Itertools;
use pgoc_contract::record::SiteOutcome;
use pgoc_contract::{Knobs, LikelihoodSplit, Matching, Profile as Source};
use pgoc_types::{Method, MethodKind, Stub};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::cloning::Clones;
use crate::guesses::{exhaust, share, weigh};
use crate::{
    CallPoint, CallSummary, Called, Candidate, Context, Dispatch, Guess, GuessedSite, IndirectSite, Measurements,
    SiteProfile, Survey, Target, Verdict,
};

pub struct Profile<'a> {
    survey: &'a Survey,
    knobs: &'a Knobs,
    measurements: Option<&'a dyn Measurements>,
    clones: Clones,
    /// The candidates at the levels that depend on nothing but the dispatch.
    by_dispatch: DashMap<Dispatch, Arc<[Candidate]>, FxBuildHasher>,
}

impl<'a> Profile<'a> {
    /// `profile=measured` takes its guesses from `measurements`.
    pub fn new(survey: &'a Survey, knobs: &'a Knobs, measurements: Option<&'a dyn Measurements>) -> Self {
        let is_cloning = knobs.profile == Source::Synthesized && knobs.matching == Matching::Flow;
        let clones = if is_cloning { Clones::choose(survey, knobs.clone_budget.get()) } else { Clones::default() };
        Self { survey, knobs, measurements, clones, by_dispatch: DashMap::default() }
    }

    /// The clone that a direct call, which is not to be inlined, should go to instead.
    pub fn clone_for(&self, callee: Method, context: Context<'_>) -> Option<Method> {
        self.clones.find(self.survey, callee, context)
    }

    pub fn site(&self, site: IndirectSite<'_>) -> SiteProfile {
        let possible = self.by_signature(site.dispatch);
        let is_virtual = matches!(site.dispatch, Dispatch::Virtual(..));
        let has_profile = self.knobs.profile != Source::None;
        let answer = |candidates, guesses, outcome| SiteProfile { candidates, guesses, outcome };

        let proved = match site.dispatch {
            Dispatch::Virtual(..) => possible.iter().map(|it| it.target.entry).all_equal_value().ok(),
            Dispatch::Delegate(invoke) if has_profile && self.knobs.prove_targets => {
                self.survey.reach.proved_entry(invoke)
            }
            Dispatch::Delegate(_) => None,
        };
        if let Some(entry) = proved {
            let class = possible.iter().exactly_one().ok().and_then(|only| only.target.class);
            return answer(
                possible,
                vec![Guess { entry, class, likelihood: 100.0, verdict: Verdict::Certain }],
                SiteOutcome::Direct,
            );
        }
        if is_virtual && site.has_spilled_receiver && !self.knobs.gdv_unknown_class {
            return answer(possible, Vec::new(), SiteOutcome::UnknownClass);
        }
        if is_virtual && !site.is_cold && (1..=self.knobs.max_exact_classes.get() as usize).contains(&possible.len()) {
            let ordered = self.likeliest_first(&possible, site);
            let split = if self.knobs.profile == Source::Measured {
                LikelihoodSplit::Weighted
            } else {
                LikelihoodSplit::Uniform
            };
            return answer(ordered.clone(), exhaust(&ordered, &split), SiteOutcome::Exact);
        }
        self.guessed(site, possible)
    }

    /// Every indirect call as its own method sees it, for a compiler that knows nothing of the closed world.
    pub fn open_world_sites(&self) -> Vec<GuessedSite> {
        let calls = self
            .survey
            .summaries
            .iter()
            .flat_map(|(&method, summary)| summary.calls.iter().map(move |call| (method, call)));
        let describe = |(method, call): (Method, &CallSummary)| {
            let Called::Indirect(dispatch) = call.called else { return None };
            let context = Context { path: &[CallPoint { method, il_offset: call.il_offset }], root: method };
            let site = IndirectSite { dispatch, context, is_cold: call.weight == 0.0, has_spilled_receiver: false };
            let profile = self.guessed(site, self.by_signature(dispatch));
            let frequency = match self.knobs.profile {
                Source::Measured => profile.candidates.iter().map(|it| it.frequency).sum(),
                _ => self.frequency(context),
            };
            Some(GuessedSite { method, il_offset: call.il_offset, callee: dispatch.callee(), frequency, profile })
        };
        calls.collect_vec().into_par_iter().filter_map(describe).collect()
    }

    fn guessed(&self, site: IndirectSite<'_>, possible: Arc<[Candidate]>) -> SiteProfile {
        let answer = |candidates, guesses, outcome| SiteProfile { candidates, guesses, outcome };
        let candidates = self.narrowed(site).unwrap_or(possible);
        match self.guess(site, &candidates) {
            Ok(guesses) if guesses[0].is_applied() => answer(candidates, guesses, SiteOutcome::Guarded),
            Ok(guesses) => answer(candidates, guesses, SiteOutcome::Unlikely),
            Err(outcome) => answer(candidates, Vec::new(), outcome),
        }
    }

    fn guess(&self, site: IndirectSite<'_>, candidates: &[Candidate]) -> Result<Vec<Guess>, SiteOutcome> {
        let knobs = self.knobs;
        let decline_if = |condition: bool, outcome| if condition { Err(outcome) } else { Ok(()) };
        let frequencies = || candidates.iter().map(|it| it.frequency).collect_vec();
        decline_if(knobs.profile == Source::None, SiteOutcome::NoProfile)?;
        if knobs.profile == Source::Measured {
            let runs: f64 = frequencies().iter().sum();
            decline_if(site.is_cold || runs < knobs.min_measured_runs.get().max(1).into(), SiteOutcome::RarelyRun)?;
            // A multicast delegate counts against the others, but inlining its loop gains nothing.
            let is_single = |it: &&Candidate| !matches!(it.target.entry.kind(), MethodKind::Stub(Stub::Multicast(_)));
            let shares = candidates.iter().zip(share(&LikelihoodSplit::Weighted, &frequencies()));
            let (singles, shares): (Vec<_>, Vec<_>) = shares.filter(|(it, _)| is_single(it)).unzip();
            decline_if(singles.is_empty(), SiteOutcome::NoCandidates)?;
            return Ok(weigh(singles.into_iter(), shares, knobs));
        }

        decline_if(candidates.is_empty(), SiteOutcome::NoCandidates)?;
        decline_if(candidates.len() > knobs.max_candidates.get() as usize, SiteOutcome::TooManyCandidates)?;
        let frequency = self.frequency(site.context);
        let is_library = !is_own(site.context.root) && !candidates.iter().any(|it| is_own(it.target.entry));
        let is_seldom = frequency == 0.0 || (is_library && frequency < knobs.min_site_frequency.get());
        decline_if(site.is_cold || is_seldom, SiteOutcome::RarelyRun)?;
        let shares = share(&knobs.likelihood_split, &frequencies());
        Ok(if knobs.profile == Source::Wrong {
            weigh(candidates.iter().rev(), shares, knobs)
        } else {
            weigh(candidates.iter(), shares, knobs)
        })
    }

    /// Whether [`Self::hot_weight`] ever gives one.
    pub fn weighs_hot_calls(&self) -> bool {
        matches!(self.knobs.profile, Source::Synthesized | Source::Wrong) && self.knobs.hot_frequency.get() > 0.0
    }

    /// A hot call's runs for each entry to the root. Within the library, too much that never runs is estimated to be hot.
    pub fn hot_weight(&self, context: Context<'_>) -> Option<f64> {
        (self.weighs_hot_calls() && is_own(context.root) && self.frequency(context) >= self.knobs.hot_frequency.get())
            .then(|| self.weight(context))
    }

    /// How often this copy of a call is estimated to run.
    fn frequency(&self, context: Context<'_>) -> f64 {
        self.survey.frequency(context.root.original()) * self.weight(context)
    }

    /// Likewise, for each entry to the root.
    fn weight(&self, context: Context<'_>) -> f64 {
        let weight = |point: &CallPoint| {
            let calls =
                self.survey.summaries.get(&point.method).into_iter().flat_map(|it| it.calls_at(point.il_offset));
            calls.map(|call| call.weight).fold(0.0, f64::max)
        };
        context.path.iter().map(weight).product()
    }

    fn by_signature(&self, dispatch: Dispatch) -> Arc<[Candidate]> {
        if let Some(known) = self.by_dispatch.get(&dispatch) {
            return known.clone();
        }
        let level = if self.knobs.matching == Matching::Flow { Matching::DelegateType } else { self.knobs.matching };
        let candidates = self.estimated(self.survey.reach.matching_targets(dispatch, level));
        self.by_dispatch.entry(dispatch).or_insert(candidates).clone()
    }

    /// The candidates of this very site, if the profile knows more than signatures tell.
    fn narrowed(&self, site: IndirectSite<'_>) -> Option<Arc<[Candidate]>> {
        match self.knobs.profile {
            Source::Measured => {
                let counts = self.measurements?.histogram(site.context.path[0], site.dispatch).into_iter();
                Some(ranked(counts.map(|(target, count)| Candidate { target, frequency: count as f64 })))
            }
            Source::Synthesized | Source::Wrong if self.knobs.matching == Matching::Flow => {
                Some(self.estimated(self.survey.flow().targets(&self.survey.reach, site.dispatch, site.context)?))
            }
            _ => None,
        }
    }

    fn likeliest_first(&self, possible: &[Candidate], site: IndirectSite<'_>) -> Arc<[Candidate]> {
        let likely = self.narrowed(site).unwrap_or_default();
        let likely = likely.iter().filter(|it| possible.iter().any(|other| other.target == it.target));
        likely.chain(possible).copied().unique_by(|it| it.target).collect()
    }

    fn estimated(&self, targets: Vec<Target>) -> Arc<[Candidate]> {
        let is_estimating = matches!(self.knobs.profile, Source::Synthesized | Source::Wrong);
        let frequency = |target| if is_estimating { self.survey.frequencies().of_target(target) } else { 0.0 };
        ranked(targets.into_iter().map(|target| Candidate { target, frequency: frequency(target) }))
    }
}

fn is_own(method: Method) -> bool {
    method.assembly().is_application()
}

/// Most frequent first, ties by name.
fn ranked(candidates: impl Iterator<Item = Candidate>) -> Arc<[Candidate]> {
    let name = |it: &Candidate| (it.target.class.map(|class| class.full_name()), it.target.entry.full_name());
    candidates.sorted_by(|a, b| b.frequency.total_cmp(&a.frequency).then_with(|| name(a).cmp(&name(b)))).collect()
}
