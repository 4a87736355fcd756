//! What the inliner leaves behind: a method's code, and the decisions that shaped it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use itertools::Itertools;
use pgoc_analysis::{Need, Target};
use pgoc_contract::decision::DecisionRecord;
use pgoc_contract::names::{InlinePath, copy_number, method_hash};
use pgoc_contract::record::{GuessRecord, SiteKind, SiteOutcome, SiteRecord, SkipReason};
use pgoc_estimate::{Guess, SiteProfile};
use pgoc_ir::Body;
use pgoc_policy::{Attempt, InlineLog, TreeText};
use pgoc_types::{Method, SourceLine};

use super::decide::Decision;
use super::reuse::Question;
use crate::counters::SiteKey;

/// A method that is ready for code generation.
#[derive(Clone)]
pub struct Optimized {
    pub method: Method,
    pub body: Arc<Body>,
    pub log: Arc<InlineLog>,
    pub log_text: TreeText,
    pub sites: Vec<IndirectCall>,
    pub guards: u32,
    pub decisions: Arc<[Decision]>,
    pub elapsed: Duration,
    /// What the body depends on, and the static constructors that must have run at start-up, once that has been asked.
    pub(crate) needs: Arc<OnceLock<(Vec<Need>, Vec<Method>)>>,
    pub(crate) questions: Arc<[Question]>,
}

/// A call that is indirect in the IL, and what became of it.
#[derive(Clone)]
pub struct IndirectCall {
    pub key: SiteKey,
    /// A slot, or an `Invoke`.
    pub callee: Method,
    pub profile: SiteProfile,
    /// The guesses whose guards `skip_decisions` switched off. `profile` lacks them.
    pub skipped: Vec<Guess>,
    /// The position of the question that the profile answered, if it was asked.
    pub(crate) question: Option<usize>,
}

/// A profile's answer, without the guesses whose guards are skipped.
pub(super) fn without(mut profile: SiteProfile, skipped: &[Guess]) -> SiteProfile {
    profile.guesses.retain(|guess| !skipped.contains(guess));
    if !skipped.is_empty() && profile.applied().is_empty() {
        profile.outcome = SiteOutcome::Skipped;
    }
    profile
}

/// A target in words, with its class if it has one.
pub fn describe_target(Target { entry, class }: Target) -> String {
    let method = entry.behind_stub();
    class.map_or_else(|| method.to_string(), |class| format!("{class} -> {method}"))
}

impl IndirectCall {
    pub fn kind(&self) -> SiteKind {
        match self.callee.owner() {
            _ if self.callee.is_delegate_invoke() => SiteKind::Delegate,
            owner if owner.is_interface() => SiteKind::Interface,
            _ => SiteKind::Virtual,
        }
    }

    /// A proof is no guess.
    pub fn guesses(&self) -> &[Guess] {
        if self.profile.outcome == SiteOutcome::Direct { &[] } else { &self.profile.guesses }
    }
}

impl Optimized {
    pub fn inline_path(&self, (inline, _): SiteKey) -> InlinePath {
        let steps = self.log.path(inline.map(|it| it as usize)).collect_vec().into_iter().rev();
        steps.fold(InlinePath::default(), |path, step| {
            let hash = |attempt: &Attempt| method_hash(attempt.callee.full_name());
            let at_site =
                self.log.attempts.iter().filter(|it| (it.parent, it.il_offset) == (step.parent, step.il_offset));
            let copies = at_site.filter(|it| hash(it) == hash(step)).collect_vec();
            let position = copies.iter().position(|&it| std::ptr::eq(it, step)).expect("it is in the log");
            let are_guarded = copies.iter().map(|it| it.guarded).collect_vec();
            path.enter(step.il_offset, hash(step), copy_number(&are_guarded, position))
        })
    }

    /// The method whose IL holds the call.
    pub fn source_method(&self, (inline, _): SiteKey) -> Method {
        self.log.caller(inline.map(|it| it as usize))
    }

    pub fn decision_records(&self) -> impl Iterator<Item = DecisionRecord> {
        self.decisions.iter().unique_by(|it| it.id).map(|decision| DecisionRecord {
            id: decision.id,
            kind: decision.id.kind(),
            root: self.method.to_string(),
            source_method: self.source_method(decision.site).to_string(),
            il_offset: decision.site.1,
            file: self.source_line(decision.site).map(|it| it.file.into()),
            line: self.source_line(decision.site).map(|it| it.line),
            target: describe_target(decision.target),
            reason: decision.motive.to_string(),
            within: decision.within,
            is_skipped: decision.is_skipped,
        })
    }

    pub fn source_line(&self, site: SiteKey) -> Option<SourceLine> {
        self.source_method(site).source_line(site.1)
    }

    pub fn site_records(&self) -> impl Iterator<Item = SiteRecord> {
        let guess = |guess: &Guess| GuessRecord {
            target: guess.entry.behind_stub().to_string(),
            class: guess.class.map(|class| class.to_string()),
            likelihood: guess.likelihood,
            guarded: guess.is_applied(),
            skipped: None,
        };
        let skipped =
            move |it: &Guess| GuessRecord { guarded: false, skipped: Some(SkipReason::SkipDecisions), ..guess(it) };
        self.sites.iter().map(move |site| SiteRecord {
            method: self.method.to_string(),
            inline_path: self.inline_path(site.key),
            source_method: self.source_method(site.key).to_string(),
            il_offset: site.key.1,
            file: self.source_line(site.key).map(|it| it.file.into()),
            line: self.source_line(site.key).map(|it| it.line),
            kind: site.kind(),
            callee: site.callee.to_string(),
            candidates: site.profile.candidates.len() as u32,
            outcome: site.profile.outcome,
            guesses: site.guesses().iter().map(guess).chain(site.skipped.iter().map(skipped)).collect(),
        })
    }
}
