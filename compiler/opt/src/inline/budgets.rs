//! Keeps the inlines that a profile earns from crowding out the ordinary ones.
//!
//! A large callee that is inlined for its weight still needs its own small callees inlined, as they would have been had it
//! stayed a root. So it starts a *region* with a budget of its own. The root's budget pays for everything, and limits only
//! the inlines that need a weight or a guard.

use pgoc_policy::{Budget, CallSite, InlineLog, Judgement, Policy};
use rustc_hash::FxHashMap;

pub struct Regions {
    /// The root's own is the first.
    budgets: Vec<Budget>,
    /// For each inline, by its position in the log.
    regions: FxHashMap<usize, usize>,
}

/// What was decided about a call.
pub struct Decision {
    pub judgement: Judgement,
    starts_region: bool,
}

impl Regions {
    pub fn new(root_budget: Budget) -> Self {
        Self { budgets: vec![root_budget], regions: FxHashMap::default() }
    }

    fn of(&self, inline: Option<usize>) -> usize {
        inline.map_or(0, |inline| self.regions[&inline])
    }

    /// Judges a call as the profile describes it, and failing that as if there were none. `parent` is the inline that
    /// holds the call.
    pub fn judge(
        &self,
        policy: &Policy,
        log: &InlineLog,
        site: &CallSite,
        parent: Option<usize>,
        is_guessed: bool,
    ) -> Decision {
        let judgement = policy.judge(site, &log.budget);
        // A known argument may decide a branch or remove a box, and with it whether much else is in the program at all.
        let has_known_argument =
            site.arguments.iter().any(|it| it.is_constant || it.is_boxed || it.exact_class.is_some());
        let is_for_size = site.profile_frequency == Some(0.0) && !has_known_argument;
        if is_for_size || (site.profile_frequency.is_none() && self.budgets.len() == 1) {
            return Decision { judgement, starts_region: false };
        }
        let ordinary =
            policy.judge(&CallSite { profile_frequency: None, ..site.clone() }, &self.budgets[self.of(parent)]);
        match (judgement.is_accepted(), ordinary.is_accepted()) {
            (true, is_ordinary) => Decision { judgement, starts_region: is_guessed || !is_ordinary },
            (false, true) => Decision { judgement: ordinary, starts_region: false },
            (false, false) => Decision { judgement, starts_region: false },
        }
    }

    /// Accounts for the inline that is about to be added to the log.
    pub fn charge(
        &mut self,
        policy: &Policy,
        log: &mut InlineLog,
        site: &CallSite,
        parent: Option<usize>,
        decision: &Decision,
    ) {
        let is_forced_path = log.path(parent).all(|attempt| attempt.judgement.is_forced());
        log.budget.charge(site, &decision.judgement, is_forced_path);
        let mut region = self.of(parent);
        if decision.starts_region {
            region = self.budgets.len();
            self.budgets.push(policy.budget(site.callee));
        } else {
            self.budgets[region].charge(site, &decision.judgement, is_forced_path);
        }
        self.regions.insert(log.attempts.len(), region);
    }
}
