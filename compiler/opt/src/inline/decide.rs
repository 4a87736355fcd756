//! The one hook through which every optional inline, guard, clone and hoist passes, and the list that it keeps.

use std::fmt;

use pgoc_analysis::Target;
use pgoc_contract::Knobs;
use pgoc_contract::decision::{DecisionId, DecisionKind, Holder};
use pgoc_estimate::Guess;
use pgoc_ir::{Block, Body, Site};
use pgoc_policy::Reason;
use pgoc_types::Method;
use rustc_hash::FxHashMap;

use crate::counters::SiteKey;

/// Says whether the compiler may do what it wants to do.
pub fn decide(knobs: &Knobs, id: DecisionId) -> bool {
    !knobs.skip_decisions.0.contains(&id)
}

/// Something that the compiler wanted to do, and was free to leave out.
#[derive(Clone, Copy)]
pub struct Decision {
    pub id: DecisionId,
    pub site: SiteKey,
    pub target: Target,
    pub motive: Motive,
    /// The inline or the guard without which it would not arise.
    pub within: Option<DecisionId>,
    pub is_skipped: bool,
}

/// Why the compiler wanted it.
#[derive(Clone, Copy, PartialEq)]
pub enum Motive {
    /// `attempt` is its position in the log.
    Inline {
        attempt: u32,
        reason: Reason,
    },
    Guess {
        likelihood: f64,
    },
    /// All the guards of an `exact` call. They are one decision, since the last class has no test of its own.
    Exact {
        classes: usize,
    },
    Clone,
    Hoist,
}

impl fmt::Display for Motive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inline { reason, .. } => reason.fmt(f),
            Self::Guess { likelihood } => write!(f, "guessed with a likelihood of {likelihood:.1}%"),
            Self::Exact { classes } => write!(f, "only {classes} classes are possible"),
            Self::Clone => f.write_str("the copy gains guard hits for this caller"),
            Self::Hoist => f.write_str("the loop never changes the receiver"),
        }
    }
}

/// The decisions about one root so far. Each method that takes a decision says whether to go ahead.
pub(super) struct Decider<'a> {
    knobs: &'a Knobs,
    root: Method,
    pub decisions: Vec<Decision>,
    /// The id of each inline, by its position in the log.
    inlines: FxHashMap<u32, DecisionId>,
}

impl<'a> Decider<'a> {
    pub fn new(knobs: &'a Knobs, root: Method) -> Self {
        Self { knobs, root, decisions: Vec::new(), inlines: FxHashMap::default() }
    }

    pub fn inline(&mut self, site: Site, callee: Method, attempt: u32, reason: Reason) -> bool {
        let target = Target { entry: callee, class: None };
        let decision = self.take(DecisionKind::Inline, site, target, Motive::Inline { attempt, reason });
        self.inlines.insert(attempt, decision.id);
        !decision.is_skipped
    }

    pub fn guard(&mut self, site: Site, guess: &Guess) -> bool {
        !self.take(DecisionKind::Guard, site, guess.target(), Motive::Guess { likelihood: guess.likelihood }).is_skipped
    }

    pub fn exact_guards(&mut self, site: Site, named: Method, classes: usize) -> bool {
        !self
            .take(DecisionKind::Guard, site, Target { entry: named, class: None }, Motive::Exact { classes })
            .is_skipped
    }

    pub fn clone_call(&mut self, site: Site, clone: Method) -> bool {
        !self.take(DecisionKind::Clone, site, Target { entry: clone, class: None }, Motive::Clone).is_skipped
    }

    /// A loop has no IL offset, so its hoist is named after a guard. `guards` all make the test that is to be hoisted. The
    /// first whose call is still in the loop gives the name, or else the first of them all.
    pub fn hoist(&mut self, body: &Body, region: &[Block], guards: &[Decision]) -> bool {
        let calls = || body.operations(region).filter_map(|(_, op)| op.as_call());
        let is_in_loop = |guard: &&Decision| calls().any(|call| (call.site.inline, call.site.il_offset) == guard.site);
        let guard = *guards.iter().find(is_in_loop).unwrap_or(&guards[0]);
        let hoist = Decision { id: guard.id.of_hoist(), motive: Motive::Hoist, within: Some(guard.id), ..guard };
        !self.settle(hoist).is_skipped
    }

    /// The guard that leads from a call to this method.
    pub fn guard_for(&self, site: Site, callee: Method) -> Option<&Decision> {
        let leads_there = |it: &&Decision| match it.motive {
            Motive::Guess { .. } => it.target.entry.behind_stub() == callee.original().behind_stub(),
            motive => matches!(motive, Motive::Exact { .. }),
        };
        let mut at_site = self.decisions.iter().filter(|it| it.site == (site.inline, site.il_offset) && !it.is_skipped);
        at_site.find(leads_there)
    }

    fn take(&mut self, kind: DecisionKind, site: Site, target: Target, motive: Motive) -> Decision {
        let inline = site.inline.map(|position| self.inlines[&position]);
        let holder = inline.map_or_else(|| Holder::Root(self.root.full_name()), Holder::Inline);
        let names = [target.entry.full_name(), target.class.map_or("", |class| class.full_name())];
        let id = DecisionId::new(kind, holder, site.il_offset, &names);
        let guard = site.is_guarded.then(|| self.guard_for(site, target.entry)).flatten();
        let within = guard.map(|guard| guard.id).or(inline);
        self.settle(Decision { id, site: (site.inline, site.il_offset), target, motive, within, is_skipped: false })
    }

    fn settle(&mut self, mut decision: Decision) -> Decision {
        decision.is_skipped = !decide(self.knobs, decision.id);
        self.decisions.push(decision);
        decision
    }
}
