//! Decides about indirect calls, and keeps the record of each.

use itertools::Itertools;
use pgoc_analysis::Guess;
use pgoc_contract::names::{InlinePath, method_hash};
use pgoc_contract::record::{GuessRecord, SiteKind, SiteOutcome, SiteRecord};
use pgoc_ir::{Block, Call, Callee, Op, Site};
use pgoc_policy::{Judgement, Reason};
use pgoc_types::Method;

use super::{Location, Root, guard};
use crate::convention::are_alike;

impl Root<'_> {
    /// Gives the block that holds what followed the call, if the call has changed.
    pub(super) fn consider_indirect(&mut self, location: &Location, call: &Call) -> Option<Block> {
        match call.callee {
            Callee::Virtual(selector) => self.consider_virtual(location, call, selector),
            Callee::Delegate(invoke) => self.consider_delegate(location, call, invoke),
            _ => None,
        }
    }

    /// In a closed world, a slot with one implementation needs no dispatch.
    fn consider_virtual(&mut self, location: &Location, call: &Call, selector: Method) -> Option<Block> {
        let targets = self.inliner.reach.targets(selector).iter().map(|&(_, target)| target).unique().collect_vec();
        if let [only] = targets[..]
            && are_alike(only, selector)
        {
            let site = Site { devirtualized_from: Some(selector), is_settled: false, ..call.site };
            *self.body.op_mut(location.call) =
                Op::Call(Box::new(Call { callee: Callee::Direct(only), site, ..call.clone() }));
            return Some(location.block);
        }
        let outcome = if targets.is_empty() { SiteOutcome::NoCandidates } else { SiteOutcome::NoProfile };
        self.record(call.site, selector, targets.len(), outcome, &[]);
        self.log_attempt(call.site, selector, Judgement::refused(Reason::Virtual));
        None
    }

    fn consider_delegate(&mut self, location: &Location, call: &Call, invoke: Method) -> Option<Block> {
        let mut profile = self.inliner.profile.site(invoke);
        if location.is_cold && profile.outcome == SiteOutcome::Guarded {
            profile.outcome = SiteOutcome::RarelyRun;
            profile.guesses.iter_mut().for_each(|guess| guess.earns_guard = false);
        }
        self.record(call.site, invoke, profile.candidates, profile.outcome, &profile.guesses);
        self.log_attempt(call.site, invoke, Judgement::refused(Reason::TargetNotDirect));

        profile.guesses.retain(|guess| guess.earns_guard);
        self.guards += profile.guesses.len() as u32;
        (!profile.guesses.is_empty()).then(|| guard::expand(&mut self.body, location, call, invoke, &profile.guesses))
    }

    /// Records a call that was indirect in the IL, and has turned out to have one target.
    pub(super) fn note_if_devirtualized(&mut self, site: Site) {
        let was_guarded =
            self.sites.get(&(site.inline, site.il_offset)).is_some_and(|it| it.outcome == SiteOutcome::Guarded);
        if let Some(named) = site.devirtualized_from.filter(|_| !was_guarded) {
            self.record(site, named, 1, SiteOutcome::Direct, &[]);
        }
    }

    fn record(&mut self, site: Site, callee: Method, candidates: usize, outcome: SiteOutcome, guesses: &[Guess]) {
        let steps = self.path(site.inline).collect_vec().into_iter().rev();
        let enter = |path: InlinePath, step: &pgoc_policy::Attempt| {
            path.enter(step.il_offset, method_hash(step.callee.full_name()))
        };
        let guess = |guess: &Guess| GuessRecord {
            target: guess.entry.behind_stub().to_string(),
            likelihood: guess.likelihood,
            guarded: guess.earns_guard,
        };
        let record = SiteRecord {
            method: self.log.root.to_string(),
            inline_path: steps.fold(InlinePath::default(), enter),
            source_method: self.caller(site).to_string(),
            il_offset: site.il_offset,
            kind: match callee.owner() {
                _ if callee.is_delegate_invoke() => SiteKind::Delegate,
                owner if owner.is_interface() => SiteKind::Interface,
                _ => SiteKind::Virtual,
            },
            callee: callee.to_string(),
            candidates: candidates as u32,
            outcome,
            guesses: guesses.iter().map(guess).collect(),
        };
        // A `finally` is compiled more than once, and its cold copy must not hide what the other got.
        let kept = self.sites.entry((site.inline, site.il_offset)).or_insert_with(|| record.clone());
        if kept.outcome != SiteOutcome::Guarded {
            *kept = record;
        }
    }
}
