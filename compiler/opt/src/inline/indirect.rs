//! Decides about indirect calls.

use std::sync::Arc;

use itertools::Itertools;
use pgoc_analysis::{Dispatch, Target};
use pgoc_contract::Trust;
use pgoc_contract::record::SiteOutcome;
use pgoc_estimate::{Candidate, Context, Guess, IndirectSite, SiteProfile, Verdict};
use pgoc_ir::{Block, Call, Op, Site};
use pgoc_policy::{Judgement, Reason};
use pgoc_types::Method;

use super::chain::Link;
use super::decisions::without;
use super::reuse::{Effect, Question, Subject};
use super::{IndirectCall, Location, Root, guard};

use crate::counters::{SiteEvent, insert_before};

/// The least likelihood, in percent, of a guard that a loop is cloned for.
const HOISTING_LIKELIHOOD: f64 = 50.0;

impl Root<'_> {
    /// Gives the block that holds what followed the call, if the call has changed.
    pub(super) fn consider_indirect(&mut self, location: &Location, call: &Call, dispatch: Dispatch) -> Option<Block> {
        let (named, site) = (dispatch.callee(), call.site);
        let (path, is_cold, has_spilled_receiver) =
            (self.call_path(site), self.is_cold(location), site.has_spilled_receiver);
        let context = Context { path: &path, root: self.log.root };
        let guard_depth = self.guard_depth(site);
        let profile = self.inliner.ask(IndirectSite { dispatch, context, is_cold, has_spilled_receiver, guard_depth });
        let (effect, skipped) = (Effect::of(&profile), self.skipped_guesses(site, named, &profile));
        let profile = without(profile, &skipped);
        let (guesses, outcome) = (profile.applied().to_vec(), profile.outcome);
        self.record(site, named, profile, skipped, Some(self.questions.len()));
        self.questions.push(Question {
            path,
            subject: Subject::Indirect { dispatch, is_cold, has_spilled_receiver, guard_depth, effect },
        });

        if outcome == SiteOutcome::Direct {
            let site = Site { devirtualized_from: Some(named), is_settled: false, ..site };
            let end = self.body.blocks[location.block].operations.len();
            let direct = guard::direct_call(&mut self.body, location.block, call, &guesses[0], site);
            let needed = self.body.blocks[location.block].operations.split_off(end);
            insert_before(&mut self.body, (location.block, location.call), location.block, &needed);
            *self.body.op_mut(location.call) = Op::Call(Box::new(direct));
            return Some(location.block);
        }
        let reason = if let Dispatch::Virtual(..) = dispatch { Reason::Virtual } else { Reason::TargetNotDirect };
        if outcome != SiteOutcome::Exact {
            self.log_attempt(site, named, Judgement::refused(reason));
        }
        (!guesses.is_empty()).then(|| self.guard(location, call, named, &guesses))
    }

    /// Decides about each guard that the profile asks for.
    fn skipped_guesses(&mut self, site: Site, named: Method, profile: &SiteProfile) -> Vec<Guess> {
        let wanted = profile.applied();
        match profile.outcome {
            SiteOutcome::Guarded => wanted.iter().filter(|guess| !self.decider.guard(site, guess)).copied().collect(),
            SiteOutcome::Exact if !self.decider.exact_guards(site, named, wanted.len()) => wanted.to_vec(),
            _ => Vec::new(),
        }
    }

    fn guard_depth(&self, site: Site) -> u32 {
        self.log.path(site.inline.map(|index| index as usize)).filter(|attempt| attempt.guarded).count() as u32
    }

    fn guard(&mut self, location: &Location, call: &Call, named: Method, guesses: &[Guess]) -> Block {
        let knobs = self.inliner.knobs;
        // Exact classes come from the closed world. A guess comes from a profile, which then vouches for its call.
        let is_guessed = guesses.iter().all(|guess| guess.verdict == Verdict::Guarded);
        let is_trusted = match knobs.trust_guesses {
            Trust::None => false,
            Trust::Outermost => guesses[0].entry.assembly().is_application() && self.guard_depth(call.site) == 0,
            Trust::All => true,
        };
        let expansion = guard::expand(&mut self.body, location, call, named, guesses, is_guessed && is_trusted);
        self.guards += guesses.iter().filter(|guess| guess.verdict == Verdict::Guarded).count() as u32;
        for (position, &hit) in (0..).zip(&expansion.hits) {
            if let Some(count) = self.counter(call.site, SiteEvent::Hit(position)) {
                self.body.blocks[hit].operations.insert(0, count);
            }
        }

        if knobs.clone_loops && guesses[0].likelihood >= HOISTING_LIKELIHOOD {
            let guard = *self.decider.guard_for(call.site, guesses[0].entry).expect("each guard is a decision");
            self.likely.entry(guard::expected(&guesses[0])).or_default().push(guard);
        }
        let is_chainable = knobs.chain_guards
            && guesses.iter().exactly_one().is_ok_and(|it| it.likelihood >= knobs.chain_likelihood.get().into());
        let fallback = expansion.fallback.filter(|_| is_chainable);
        let link = self.chainable_fallback.zip(fallback).map(|(from, to)| Link { from, between: location.block, to });
        self.links.extend(link.filter(|link| link.is_possible(&self.body)));
        self.chainable_fallback = fallback;
        expansion.rest
    }

    /// Records a call that was indirect in the IL, and has turned out to have one target.
    pub(super) fn note_if_devirtualized(&mut self, location: &Location, site: Site, entry: Method) {
        let Some(named) = site.devirtualized_from.filter(|_| !site.is_guarded) else { return };
        let candidates =
            Arc::new([Candidate { target: Target { entry, class: None }, frequency: 0.0, likelihood: 100.0 }]);
        let profile = SiteProfile { candidates, guesses: Vec::new(), outcome: SiteOutcome::Direct };
        self.record(site, named, profile, Vec::new(), None);
        if let Some(count) = self.counter(site, SiteEvent::Direct) {
            insert_before(
                &mut self.body,
                (location.block, location.call),
                location.unprotected.unwrap_or(location.block),
                &[count],
            );
        }
    }

    /// A call can be met more than once: a `finally` is copied, and a fallback may become direct. Neither must hide
    /// the guards that it got.
    fn record(
        &mut self,
        site: Site,
        callee: Method,
        profile: SiteProfile,
        skipped: Vec<Guess>,
        question: Option<usize>,
    ) {
        let key = (site.inline, site.il_offset);
        if self.sites.get(&key).is_none_or(|known| known.profile.applied().is_empty()) {
            self.sites.insert(key, IndirectCall { key, callee, profile, skipped, question });
        }
    }
}
