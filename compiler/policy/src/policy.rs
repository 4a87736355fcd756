//! The course of one judgement, in RyuJIT's order: the first check that fails gives the reason.

use std::sync::Arc;

use dashmap::DashMap;
use pgoc_contract::{InlinePolicy, Knobs, RareGcStruct};
use pgoc_types::Method;
use pgoc_types::il::MethodIl;
use rustc_hash::FxBuildHasher;

use crate::legality::{self, Inlinable};
use crate::observe::{self, Body, Precision};
use crate::replay::{Replay, ReplayError};
use crate::weigh::{self, Heuristic};
use crate::{Budget, CallSite, InlineLog, Judgement, Observations, Reason};

pub struct Policy {
    knobs: Knobs,
    replay: Replay,
    bodies: DashMap<Method, Result<Arc<Body>, Reason>, FxBuildHasher>,
}

/// Why a candidate may be inlined, which settles what else is asked of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Forced,
    /// No bigger than the call that it replaces, or nearly so.
    Always,
    /// Its benefit must be weighed against its size.
    Discretionary,
}

fn refuse_if(condition: bool, reason: Reason) -> Result<(), Reason> {
    if condition { Err(reason) } else { Ok(()) }
}

impl Policy {
    pub fn new(knobs: &Knobs) -> Result<Self, ReplayError> {
        let replay = match (knobs.inline_policy, knobs.replay_file.get()) {
            (InlinePolicy::Replay, Some(path)) => Replay::read(path)?,
            (InlinePolicy::Replay, None) => return Err(ReplayError::NoFile),
            _ => Replay::default(),
        };
        Ok(Self { knobs: knobs.clone(), replay, bodies: DashMap::default() })
    }

    /// As the inline XML gives it.
    pub fn name(&self) -> &'static str {
        match self.knobs.inline_policy {
            InlinePolicy::None => "NoInliningPolicy",
            InlinePolicy::Default => "DefaultPolicy",
            InlinePolicy::Extended => "ExtendedDefaultPolicy",
            InlinePolicy::Replay => "ReplayPolicy",
            InlinePolicy::Random => "RandomPolicy",
        }
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.knobs.inline_policy == InlinePolicy::Extended
    }

    /// The budget of a root that has inlined nothing yet.
    pub fn budget(&self, root: Method) -> Budget {
        Budget::new(root, self.knobs.inline_budget.get())
    }

    /// Whether the replay file has an inline for the next attempt in the log, which lies within the attempt `parent`.
    pub fn replays(&self, log: &InlineLog, parent: Option<usize>, callee: Method, il_offset: u32) -> bool {
        self.knobs.inline_policy == InlinePolicy::Replay && self.replay.has_inline(log, parent, callee, il_offset)
    }

    /// A pure function of the knobs and its arguments.
    pub fn judge(&self, site: &CallSite, budget: &Budget) -> Judgement {
        let mut observations = Observations::default();
        let seen = &mut observations;
        let outcome = match self.knobs.inline_policy {
            InlinePolicy::None => Err(Reason::Disabled),
            InlinePolicy::Default => self.judge_by(&weigh::DefaultPolicy(&self.knobs), site, budget, seen),
            InlinePolicy::Extended => self.judge_by(&weigh::ExtendedPolicy(&self.knobs), site, budget, seen),
            InlinePolicy::Replay => self.judge_as_listed(site, seen),
            InlinePolicy::Random => self.judge_at_random(site, budget, seen),
        };
        let (Ok(reason) | Err(reason)) = outcome;
        Judgement { reason, observations }
    }

    fn judge_by<H: Heuristic>(
        &self,
        heuristic: &H,
        site: &CallSite,
        budget: &Budget,
        seen: &mut Observations,
    ) -> Result<Reason, Reason> {
        let il = self.screen(site, seen)?;
        let class = if seen.is_forced { Class::Forced } else { self.size_class(heuristic, site, il)? };
        let body = self.admit(site, il, budget, seen)?;
        observe::body(&body, site, H::PRECISION, seen);

        if class == Class::Discretionary {
            observe::call(&body, site, seen);
            seen.multiplier = heuristic.multiplier(seen, budget.locals());
            let worth = (f64::from(seen.call_size) * seen.multiplier) as i32;
            refuse_if(seen.callee_size > worth, Reason::Unprofitable)?;
        }
        if class != Class::Forced {
            // A throw helper exists to keep its code out of its callers.
            refuse_if(seen.never_returns && seen.blocks == 1, Reason::DoesNotReturn)?;
            refuse_if(heuristic.has_too_many_blocks(seen), Reason::TooManyBlocks)?;
        }
        self.check_budget(heuristic.expected_il_size(seen), budget, seen)?;
        refuse_if(site.is_rarely_run && self.minds_gc_struct(class, seen), Reason::RareGcStruct)?;

        Ok(match class {
            Class::Forced => Reason::Forced,
            Class::Always => Reason::BelowAlwaysInlineSize,
            Class::Discretionary => Reason::Profitable,
        })
    }

    /// Size plays no part, so only the budget keeps the root from growing without end.
    fn judge_at_random(&self, site: &CallSite, budget: &Budget, seen: &mut Observations) -> Result<Reason, Reason> {
        let il = self.screen(site, seen)?;
        let body = self.admit(site, il, budget, seen)?;
        observe::body(&body, site, Precision::Coarse, seen);
        if !seen.is_forced {
            observe::call(&body, site, seen);
            refuse_if(!weigh::toss_coin(&self.knobs, site), Reason::RandomReject)?;
        }
        self.check_budget(seen.code_size, budget, seen)?;
        Ok(if seen.is_forced { Reason::Forced } else { Reason::RandomAccept })
    }

    /// No limit applies, so that a dump replays whatever the limits were when it was written. The file is finite.
    fn judge_as_listed(&self, site: &CallSite, seen: &mut Observations) -> Result<Reason, Reason> {
        let Inlinable { il, is_forced } = legality::screen(site)?;
        observe::header(site, il, is_forced, seen);
        seen.is_candidate = true;
        refuse_if(site.is_recursive, Reason::Recursive)?;
        let body = self.body(site.callee, il)?;
        observe::body(&body, site, Precision::Coarse, seen);
        observe::call(&body, site, seen);
        refuse_if(!site.is_replayed, Reason::ReplayReject)?;
        Ok(Reason::ReplayAccept)
    }

    fn screen(&self, site: &CallSite, seen: &mut Observations) -> Result<&'static MethodIl, Reason> {
        let Inlinable { il, is_forced } = legality::screen(site)?;
        observe::header(site, il, is_forced, seen);
        let parameters = site.callee.signature().parameters.len();
        refuse_if(il.locals.len() > self.knobs.inline_max_locals.get() as usize, Reason::TooManyLocals)?;
        refuse_if(parameters > self.knobs.inline_max_parameters.get() as usize, Reason::TooManyArguments)?;
        Ok(il)
    }

    fn size_class(&self, heuristic: &impl Heuristic, site: &CallSite, il: &MethodIl) -> Result<Class, Reason> {
        let knobs = &self.knobs;
        let class = if il.size <= knobs.inline_always_il.get() { Class::Always } else { Class::Discretionary };
        let is_too_big = (site.is_in_throw_block && il.size > knobs.inline_max_il_in_throw_block.get())
            || (class == Class::Discretionary && il.size > heuristic.max_il_size(site.profile_frequency.is_some()));
        refuse_if(is_too_big, Reason::TooManyIlBytes)?;
        refuse_if(u32::from(il.max_stack) > knobs.inline_max_stack.get(), Reason::MaxStackTooBig)?;
        Ok(class)
    }

    /// Makes the call a candidate, and reads the callee's body if the root has room for one more inline.
    fn admit(
        &self,
        site: &CallSite,
        il: &MethodIl,
        budget: &Budget,
        seen: &mut Observations,
    ) -> Result<Arc<Body>, Reason> {
        seen.is_candidate = true;
        refuse_if(budget.locals() > self.knobs.inline_max_root_locals.get(), Reason::TooManyLocals)?;
        refuse_if(site.is_recursive, Reason::Recursive)?;
        refuse_if(site.depth > self.knobs.inline_max_depth.get(), Reason::TooDeep)?;
        self.body(site.callee, il)
    }

    fn body(&self, callee: Method, il: &MethodIl) -> Result<Arc<Body>, Reason> {
        if let Some(known) = self.bodies.get(&callee) {
            return known.clone();
        }
        let body = legality::check_instructions(il).map(|()| Arc::new(Body::read(callee, il)));
        self.bodies.insert(callee, body.clone());
        body
    }

    fn check_budget(&self, expected_il_size: u32, budget: &Budget, seen: &Observations) -> Result<(), Reason> {
        let is_exempt = seen.code_size <= self.knobs.inline_budget_exempt_il.get()
            || (seen.is_forced && seen.depth == 1)
            || seen.never_returns;
        refuse_if(!is_exempt && !budget.can_afford(expected_il_size), Reason::OverBudget)
    }

    fn minds_gc_struct(&self, class: Class, seen: &Observations) -> bool {
        match self.knobs.rare_gc_struct {
            RareGcStruct::Off => false,
            RareGcStruct::AsDescribed => {
                class != Class::Forced && (seen.has_gc_struct_local || seen.has_gc_struct_temporary)
            }
            // RyuJIT's rule looks at the candidate's class when the struct is noticed. Locals are noticed before there
            // is a class, and temporaries after a discretionary candidate has already been found profitable.
            RareGcStruct::AsShipped => class == Class::Always && seen.has_gc_struct_temporary,
        }
    }
}
