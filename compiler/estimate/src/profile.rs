//! Answers the inliner's questions under one setting of the knobs, from the closed world and from an estimator.

use std::sync::Arc;

use dashmap::DashMap;
use itertools::Itertools;
use pgoc_analysis::Dispatch;
use pgoc_contract::record::SiteOutcome;
use pgoc_contract::{Knobs, LikelihoodSplit, Matching, Profile as Source};
use pgoc_ir::{Body, Weight};
use pgoc_types::{Method, MethodKind, Stub};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::estimator::{Estimator, Temperature};
use crate::external::Likelihoods;
use crate::guesses::{Thresholds, exhaust};
use crate::likelihood::{ranked, share};
use crate::measured::Measured;
use crate::substituted::{Substitute, Substituted};
use crate::synthesized::{EarlierEstimates, Synthesized};
use crate::{Candidate, Context, Guess, GuessedSite, IndirectSite, Measurements, SiteProfile, Survey, Verdict};

/// What a profile needs besides the program's code.
#[derive(Default)]
pub struct Evidence<'a> {
    /// For `profile=measured`.
    pub measurements: Option<&'a dyn Measurements>,
    /// For `profile=external`.
    pub likelihoods: Likelihoods,
}

pub struct Profile<'a> {
    survey: &'a Survey,
    knobs: &'a Knobs,
    /// `None` under `profile=none`.
    estimator: Option<Box<dyn Estimator + 'a>>,
    thresholds: Thresholds,
    /// The targets that signatures allow, by name.
    possible: DashMap<Dispatch, Arc<[Candidate]>, FxBuildHasher>,
}

impl<'a> Profile<'a> {
    /// `can_clone` says whether the code that is being made can call clones.
    pub fn new(
        survey: &'a Survey,
        knobs: &'a Knobs,
        evidence: Evidence<'a>,
        earlier: &EarlierEstimates,
        can_clone: bool,
    ) -> Self {
        let synthesized = || Synthesized::new(survey, knobs, earlier, can_clone);
        let substituted = |substitute| Box::new(Substituted { synthesized: synthesized(), substitute });
        let estimator: Option<Box<dyn Estimator>> = match knobs.profile {
            Source::None => None,
            Source::Synthesized => Some(Box::new(synthesized())),
            Source::Wrong => Some(substituted(Substitute::Wrong)),
            Source::External => Some(substituted(Substitute::External(evidence.likelihoods))),
            Source::Measured => {
                evidence.measurements.map(|measurements| Box::new(Measured { measurements, knobs }) as _)
            }
        };
        Self { survey, knobs, estimator, thresholds: Thresholds::new(knobs), possible: DashMap::default() }
    }

    /// `body` is the root's own.
    pub fn temperature(&self, root: Method, body: &Body) -> Temperature {
        self.estimator.as_ref().map_or(Temperature::Ordinary, |it| it.temperature(root, body))
    }

    /// Gives a body's edges their probabilities, and its calls their weights. The body is that of the method at the start
    /// of the context's path, before any inlining.
    pub fn weigh_branches(&self, context: Context<'_>, body: &mut Body) {
        self.estimator.iter().for_each(|it| it.weigh_branches(context, body));
    }

    /// The weight that the inline policy is told of, for a call in a warm root. An estimate has to be high enough to pay
    /// for the callee's bytes, or low enough to call it cold.
    pub fn inlining_weight(&self, entries: f64, weight: Weight, callee: Method) -> Option<f64> {
        let (knobs, runs) = (self.knobs, entries * weight.get());
        let hot = knobs.hot_frequency.get() + knobs.hot_frequency_per_byte.get() * f64::from(callee.il_size());
        if knobs.profile == Source::Measured || (knobs.hot_frequency.get() > 0.0 && runs >= hot) {
            Some(weight.get())
        } else {
            (runs < knobs.cold_frequency.get()).then_some(0.0)
        }
    }

    /// The clone that a direct call, which is not to be inlined, should go to instead.
    pub fn clone_for(&self, callee: Method, context: Context<'_>) -> Option<Method> {
        self.estimator.as_ref()?.clone_for(callee, context)
    }

    pub fn site(&self, site: IndirectSite<'_>) -> SiteProfile {
        let possible = self.possible(site.dispatch);
        let is_virtual = matches!(site.dispatch, Dispatch::Virtual(..));
        let answer = |candidates, guesses, outcome| SiteProfile { candidates, guesses, outcome };

        let proved = match site.dispatch {
            Dispatch::Virtual(..) => possible.iter().map(|it| it.target.entry).all_equal_value().ok(),
            Dispatch::Delegate(invoke) if self.estimator.is_some() && self.knobs.prove_targets => {
                self.survey.reach.proved_entry(invoke)
            }
            Dispatch::Delegate(_) => None,
        };
        if let Some(entry) = proved {
            let class = possible.iter().exactly_one().ok().and_then(|only| only.target.class);
            let guess = Guess { entry, class, likelihood: 100.0, verdict: Verdict::Certain };
            return answer(possible, vec![guess], SiteOutcome::Direct);
        }
        if is_virtual && site.has_spilled_receiver && !self.knobs.gdv_unknown_class {
            return answer(possible, Vec::new(), SiteOutcome::UnknownClass);
        }
        let has_few_classes = (1..=self.knobs.max_exact_classes.get() as usize).contains(&possible.len());
        if is_virtual
            && has_few_classes
            && (!site.is_cold || self.would_keep_more(site.dispatch.callee(), possible.len()))
        {
            let ordered = self.likeliest_first(&possible, site);
            return answer(ordered.as_slice().into(), exhaust(&ordered), SiteOutcome::Exact);
        }
        self.guessed(site)
    }

    /// Every indirect call as its own method sees it, for a compiler that knows nothing of the closed world.
    pub fn open_world_sites(&self) -> Vec<GuessedSite> {
        let describe = |(point, dispatch, is_cold)| {
            let site = IndirectSite::in_place(dispatch, &point, is_cold);
            let frequency = self.estimator.as_ref().map_or(0.0, |it| it.frequency(site));
            let (method, il_offset) = (point.method, point.il_offset);
            GuessedSite { method, il_offset, callee: dispatch.callee(), frequency, profile: self.guessed(site) }
        };
        self.survey.indirect_calls().collect_vec().into_par_iter().map(describe).collect()
    }

    fn guessed(&self, site: IndirectSite<'_>) -> SiteProfile {
        let Some(estimator) = &self.estimator else {
            return SiteProfile {
                candidates: self.possible(site.dispatch),
                guesses: Vec::new(),
                outcome: SiteOutcome::NoProfile,
            };
        };
        let candidates = estimator.targets(site);
        let (guesses, outcome) = match self.thresholds.guess(site, &candidates, estimator.frequency(site)) {
            Ok(guesses) if guesses[0].is_applied() => (guesses, SiteOutcome::Guarded),
            Ok(guesses) => (guesses, SiteOutcome::Unlikely),
            Err(outcome) => (Vec::new(), outcome),
        };
        SiteProfile { candidates, guesses, outcome }
    }

    /// Whether a call that stays virtual would keep more code in the program than its few targets. Its slot keeps the
    /// override of every class, and a slot for one known type has targets that fold.
    fn would_keep_more(&self, selector: Method, targets: usize) -> bool {
        self.survey.reach.targets(selector).len() > targets
            || matches!(selector.kind(), MethodKind::Stub(Stub::Specialized(..)))
    }

    fn possible(&self, dispatch: Dispatch) -> Arc<[Candidate]> {
        if let Some(known) = self.possible.get(&dispatch) {
            return known.clone();
        }
        let level = if self.knobs.matching == Matching::Flow { Matching::DelegateType } else { self.knobs.matching };
        let candidates = ranked(self.survey.reach.matching_targets(dispatch, level).into_iter().map(|it| (it, 0.0)));
        self.possible.entry(dispatch).or_insert(candidates.into()).clone()
    }

    /// All the possible targets, with their shares of what the estimator expects among them.
    fn likeliest_first(&self, possible: &[Candidate], site: IndirectSite<'_>) -> Vec<Candidate> {
        let likely = self.estimator.as_ref().map(|it| it.targets(site)).unwrap_or_default();
        let likelihood = |target| likely.iter().find(|it| it.target == target).map_or(0.0, |it| it.likelihood);
        share(ranked(possible.iter().map(|it| (it.target, likelihood(it.target)))), &LikelihoodSplit::Weighted)
    }
}
