//! Reuses a method's optimized code under other knobs.
//!
//! The knobs that choose guesses reach the inliner only through the profile's answers. So while the other knobs stay
//! as they are, a method needs optimizing again only if one of its questions gets an answer that changes code.
//! Likewise, `skip_decisions` matters only to the methods that hold a decision which it changes.

use std::sync::Mutex;
use std::time::Duration;

use dashmap::DashMap;
use pgoc_analysis::Dispatch;
use pgoc_contract::record::SiteOutcome;
use pgoc_contract::{Profile, Stage};
use pgoc_estimate::{Context, Guess, IndirectSite, SiteProfile};
use pgoc_types::{CallPoint, Method};
use rustc_hash::FxBuildHasher;

use super::decide::decide;
use super::decisions::without;
use super::{Inliner, Optimized};
use crate::convention::are_alike;

/// Something that the inliner asked the profile about a call, and what it made of the answer.
pub(crate) struct Question {
    pub path: Vec<CallPoint>,
    pub subject: Subject,
}

pub(crate) enum Subject {
    Indirect { dispatch: Dispatch, is_cold: bool, has_spilled_receiver: bool, guard_depth: u32, effect: Effect },
    Clone { callee: Method, clone: Option<Method> },
}

/// The part of an answer that shapes code.
#[derive(PartialEq)]
pub(crate) struct Effect(Vec<Guess>, Option<SiteOutcome>);

impl Effect {
    pub fn of(profile: &SiteProfile) -> Self {
        Self(profile.applied().to_vec(), Some(profile.outcome).filter(|_| !profile.applied().is_empty()))
    }
}

/// The code that earlier builds of one program made, all with the same counters.
#[derive(Default)]
pub struct EarlierCode {
    /// The values of all but those that choose guesses.
    knobs: Mutex<Option<Vec<String>>>,
    versions: DashMap<Method, Vec<Optimized>, FxBuildHasher>,
    saved: Mutex<Duration>,
}

impl EarlierCode {
    /// Forgets what cannot be reused by this inliner.
    pub(crate) fn prepare_for(&self, inliner: &Inliner<'_>) {
        // Each measured profile comes from a run of its own.
        let rest = (inliner.knobs.profile != Profile::Measured).then(|| inliner.knobs.through(Stage::Inlining));
        let mut known = self.knobs.lock().expect("nothing panics while it is held");
        if rest.is_none() || *known != rest {
            self.versions.clear();
        }
        *known = rest;
    }

    pub(crate) fn get_or_optimize(
        &self,
        inliner: &Inliner<'_>,
        method: Method,
        optimize: impl FnOnce() -> Optimized,
    ) -> Optimized {
        let versions = self.versions.get(&method).map(|it| it.clone()).unwrap_or_default();
        if let Some(reused) = versions.iter().rev().find_map(|earlier| inliner.reuse(earlier)) {
            *self.saved.lock().expect("nothing panics while it is held") += reused.elapsed;
            return reused;
        }
        let optimized = optimize();
        self.versions.entry(method).or_default().push(optimized.clone());
        optimized
    }

    /// The time that reuse has saved since this was last asked.
    pub fn take_saved_time(&self) -> Duration {
        std::mem::take(&mut self.saved.lock().expect("nothing panics while it is held"))
    }
}

impl Inliner<'_> {
    pub(super) fn ask(&self, site: IndirectSite<'_>) -> SiteProfile {
        let profile = self.profile.site(site);
        // Only IL that lies about a signature can fail this.
        if profile.applied().iter().all(|guess| are_alike(guess.entry, site.dispatch.callee())) {
            return profile;
        }
        SiteProfile { guesses: Vec::new(), outcome: SiteOutcome::NoCandidates, ..profile }
    }

    fn reuse(&self, earlier: &Optimized) -> Option<Optimized> {
        if earlier.decisions.iter().any(|it| decide(self.knobs, it.id) == it.is_skipped) {
            return None;
        }
        let ask_again = |Question { path, subject }: &Question| {
            let context = Context { path, root: earlier.method };
            match *subject {
                Subject::Clone { callee, clone } => (self.profile.clone_for(callee, context) == clone).then_some(None),
                Subject::Indirect { dispatch, is_cold, has_spilled_receiver, guard_depth, ref effect } => {
                    let profile =
                        self.ask(IndirectSite { dispatch, context, is_cold, has_spilled_receiver, guard_depth });
                    (Effect::of(&profile) == *effect).then_some(Some(profile))
                }
            }
        };
        let mut answers = earlier.questions.iter().map(ask_again).collect::<Option<Vec<_>>>()?;
        let mut reused = earlier.clone();
        for site in &mut reused.sites {
            if let Some(profile) = site.question.and_then(|position| answers[position].take()) {
                site.profile = without(profile, &site.skipped);
            }
        }
        Some(reused)
    }
}
