//! The inliner. It supplies the mechanics; the profile decides what to guess, and the policy what to inline.
//!
//! It works in rounds, simplifying after each, so a callee's dead branches bring no calls and arguments are as exact as
//! they can be. Indirect calls wait until no direct one is left, since inlining often reveals their target for free.

mod budgets;
mod chain;
mod decide;
mod decisions;
mod guard;
mod hoist;
mod indirect;
mod reuse;
mod splice;

pub(crate) use splice::protect;

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use pgoc_analysis::Dispatch;
use pgoc_contract::Knobs;
use pgoc_estimate::{Context, Profile, Temperature, prepare_layout};
use pgoc_ir::{Block, Body, Call, Callee, Cfg, Handler, Op, Site, Symbol, Terminator, Value};
use pgoc_policy::{ArgumentFacts, Attempt, CallSite, InlineLog, Judgement, Policy, Reason};
use pgoc_types::{CallPoint, Method, MethodKind, Stub};
use rustc_hash::{FxHashMap, FxHashSet};

use self::decide::Decider;
pub use self::decide::{Decision, Motive};
pub use self::decisions::{IndirectCall, Optimized, describe_target};
pub use self::reuse::EarlierCode;
use self::reuse::{Question, Subject};
use crate::convention::Shape;
use crate::counters::{Counter, Counters, Instrumentation, SiteEvent, SiteKey, insert_before, unprotected};
use crate::loop_entry::LoopEntry;
use crate::passes::facts::exact_class;
use crate::passes::{promote, rotate, select, simplify, zeroing};
use crate::prepared::Prepared;
use crate::trace::Observer;

/// Optimizes any of a program's methods under one setting of the knobs.
pub struct Inliner<'a> {
    pub(crate) prepared: &'a Prepared,
    pub(crate) knobs: &'a Knobs,
    pub(crate) profile: Profile<'a>,
    pub(crate) policy: Arc<Policy>,
}

/// What is special about one compilation of a method.
#[derive(Clone, Copy, Default)]
pub struct Variant<'a> {
    pub counters: Option<&'a Counters>,
    /// It takes over from an interpreted frame.
    pub loop_entry: Option<&'a LoopEntry>,
    /// Callees that must stay calls.
    pub kept_whole: Option<&'a FxHashSet<Method>>,
}

/// The method being compiled.
struct Root<'a> {
    inliner: &'a Inliner<'a>,
    variant: Variant<'a>,
    observer: Observer<'a>,
    body: Body,
    temperature: Temperature,
    log: InlineLog,
    decider: Decider<'a>,
    regions: budgets::Regions,
    sites: IndexMap<SiteKey, IndirectCall>,
    guards: u32,
    /// The guards that are worth hoisting, by what they compare with.
    likely: FxHashMap<Symbol, Vec<Decision>>,
    /// The fallback of the last guard, if the next may be chained to it.
    chainable_fallback: Option<Block>,
    links: Vec<chain::Link>,
    questions: Vec<Question>,
    /// Whether the body needs simplifying.
    is_changed: bool,
}

/// Where a call is.
struct Location {
    block: Block,
    call: Value,
    handler: Option<Handler>,
    /// With a handler, the block before.
    unprotected: Option<Block>,
    is_cold: bool,
    /// Its block goes on to throw, or to call something that never returns.
    ends_in_throw: bool,
}

impl Inliner<'_> {
    pub fn optimize(&self, method: Method, variant: Variant<'_>) -> Optimized {
        self.optimize_observed(Observer::untraced(method, self.prepared.bodies.verify), variant)
    }

    pub(crate) fn optimize_observed(&self, observer: Observer<'_>, variant: Variant<'_>) -> Optimized {
        let method = observer.method;
        let (original, start) = (method.original(), Instant::now());
        let prepared = &self.prepared.get(original).body;
        let temperature = self.profile.temperature(method, prepared);
        let path = [CallPoint { method: original, il_offset: 0 }];
        let context = matches!(temperature, Temperature::Warm { .. }).then_some(Context { path: &path, root: method });
        let mut body = self.with_profile(original, prepared, variant, context).into_owned();
        observer.after("profile", &body);
        if let Some(entry) = variant.loop_entry {
            entry.apply(&mut body);
            observer.after("loop entry", &body);
        }
        let log = InlineLog { root: method, attempts: Vec::new(), budget: self.policy.budget(original) };
        let (sites, likely, links, questions) = Default::default();
        let mut root = Root {
            inliner: self,
            variant,
            observer,
            body,
            temperature,
            decider: Decider::new(self.knobs, method),
            regions: budgets::Regions::new(log.budget.clone()),
            log,
            sites,
            guards: 0,
            likely,
            chainable_fallback: None,
            links,
            questions,
            is_changed: variant.loop_entry.is_some(),
        };
        root.settle_calls();
        if !root.likely.is_empty()
            && hoist::run(&mut root.body, &root.likely, self.knobs.clone_loop_size.get() as usize, &mut root.decider)
        {
            root.settle_after("hoisting");
        }
        if self.knobs.rotate_loops && temperature != Temperature::Cold && rotate::run(&mut root.body) {
            promote::run(&mut root.body);
            root.settle_after("rotation");
        }
        // Late, since a branch that stays a branch may yet be threaded or decided.
        while self.knobs.conditional_moves && select::run(&mut root.body) {
            root.settle_after("conditional moves");
        }
        root.count_calls();
        let Root { mut body, log, sites, guards, questions, decider, .. } = root;
        zeroing::run(&mut body);
        observer.after("zeroing", &body);
        prepare_layout(&mut body, self.knobs);
        observer.after("layout", &body);
        let (sites, questions) = (sites.into_values().collect(), questions.into());
        let (log_text, needs) = Default::default();
        Optimized {
            method,
            body: body.into(),
            log: log.into(),
            log_text,
            needs,
            sites,
            guards,
            decisions: decider.decisions.into(),
            elapsed: start.elapsed(),
            questions,
        }
    }

    /// A prepared body with the weights that it has in a context, and with the counters that take a profile.
    fn with_profile<'b>(
        &self,
        method: Method,
        prepared: &'b Body,
        variant: Variant<'_>,
        context: Option<Context<'_>>,
    ) -> Cow<'b, Body> {
        let mut body = Cow::Borrowed(prepared);
        if let Some(context) = context {
            self.profile.weigh_branches(context, body.to_mut());
        }
        if let Some(counters) = variant.counters.filter(|it| it.instrumentation == Instrumentation::Profile) {
            counters.instrument(body.to_mut(), method);
        }
        body
    }
}

impl Root<'_> {
    /// Simplifies what a pass has changed, and decides about the calls that this reveals.
    fn settle_after(&mut self, pass: &'static str) {
        self.observer.after(pass, &self.body);
        self.is_changed = true;
        self.settle_calls();
    }

    fn settle_calls(&mut self) {
        loop {
            if mem::take(&mut self.is_changed) {
                simplify(&mut self.body, self.observer);
            }
            if !self.round(true) && !self.round(false) {
                break;
            }
        }
    }

    /// Decides about every direct call, or every indirect one, that is not yet settled. Says whether there were any.
    fn round(&mut self, direct: bool) -> bool {
        let mut locations =
            self.locate(|call| !call.site.is_settled && matches!(call.callee, Callee::Direct(_)) == direct);
        if direct {
            locations.sort_by(|a, b| self.runs_per_byte(b).total_cmp(&self.runs_per_byte(a)));
        }
        // Expanding a call splits its block, and moves the calls after it to a new one.
        let mut pieces = FxHashMap::<Block, Vec<Block>>::default();
        for location in &mut locations {
            let pieces = pieces.entry(location.block).or_default();
            let holds_call = |piece: &Block| self.body.blocks[*piece].operations.contains(&location.call);
            location.block = pieces.iter().rev().copied().find(holds_call).unwrap_or(location.block);
            let Op::Call(call) = self.body.op_mut(location.call) else { unreachable!("only calls are listed") };
            call.site.is_settled = true;
            let call = Call::clone(call);
            let rest = match call.callee {
                Callee::Direct(callee) => self.consider(location, &call, callee),
                _ => Dispatch::of(&call).and_then(|dispatch| self.consider_indirect(location, &call, dispatch)),
            };
            pieces.extend(rest);
            self.is_changed |= rest.is_some();
        }
        self.chainable_fallback = None;
        if !locations.is_empty() {
            self.observer.after(if direct { "inlining" } else { "guards" }, &self.body);
        }
        if !self.links.is_empty() {
            chain::run(&mut self.body, &mem::take(&mut self.links));
            self.observer.after("chaining", &self.body);
        }
        !locations.is_empty()
    }

    fn is_cold(&self, location: &Location) -> bool {
        location.is_cold || self.temperature == Temperature::Cold
    }

    /// The order in which direct calls get the root's budget.
    fn runs_per_byte(&self, location: &Location) -> f64 {
        match self.body.op(location.call).as_call() {
            Some(&Call { callee: Callee::Direct(callee), site: Site { weight: Some(weight), .. }, .. }) => {
                weight.get() / f64::from(callee.il_size().max(1))
            }
            _ => 0.0,
        }
    }

    fn locate(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<Location> {
        let (body, cfg) = (&self.body, Cfg::new(&self.body));
        let cold: EntitySet<Block> = cfg.cold_blocks(body);
        let mut locations = Vec::new();
        for &block in &cfg.order {
            let data = &body.blocks[block];
            for &call in data.operations.iter().filter(|&&value| body.op(value).as_call().is_some_and(&is_wanted)) {
                locations.push(Location {
                    block,
                    call,
                    handler: cfg.handler(body, block).cloned(),
                    unprotected: Some(unprotected(body, &cfg, block)).filter(|&it| it != block),
                    is_cold: cold.contains(block),
                    ends_in_throw: data.end == Terminator::Unreachable && data.operations.last() != Some(&call),
                });
            }
        }
        locations
    }

    /// Inlines a direct call if the policy agrees. Gives the block that then holds what followed the call.
    fn consider(&mut self, location: &Location, call: &Call, callee: Method) -> Option<Block> {
        let inliner = self.inliner;
        let (site, parent) = (self.describe(location, call, callee), call.site.inline.map(|index| index as usize));
        let mut decision = self.regions.judge(&inliner.policy, &self.log, &site, parent, call.site.is_guarded);
        let judgement = &mut decision.judgement;
        let prepared = inliner.prepared.get(callee);
        self.note_if_devirtualized(location, call.site, callee);
        // A trap names the method that holds it, and counts once.
        if judgement.is_accepted() && prepared.has_trap() {
            *judgement = Judgement::refused(Reason::CompilationError);
        }
        if self.variant.kept_whole.is_some_and(|kept| kept.contains(&callee)) {
            *judgement = Judgement::refused(Reason::MarkedNoInlining);
        }
        let attempt = self.log.attempts.len() as u32;
        if judgement.is_accepted() && !self.decider.inline(call.site, callee, attempt, judgement.reason) {
            judgement.reason = Reason::Skipped;
        }
        if !judgement.is_accepted() {
            self.log_attempt(call.site, callee, decision.judgement);
            if !self.is_cold(location) {
                self.call_clone(location, call.site, callee);
            }
            return (!prepared.can_return()).then(|| splice::end_after(&mut self.body, location)).flatten();
        }

        judgement.note_imported_size(prepared.il_bytes);
        self.regions.charge(&inliner.policy, &mut self.log, &site, parent, &decision);
        let inline = self.log_attempt(call.site, callee, decision.judgement);
        let entry = CallPoint { method: callee, il_offset: 0 };
        let path = call.site.weight.map(|_| [vec![entry], self.call_path(call.site)].concat());
        let context = path.as_ref().map(|path| Context { path, root: self.log.root });
        let body = inliner.with_profile(callee, &prepared.body, self.variant, context);
        Some(splice::inline(&mut self.body, location, call, &body, inline))
    }

    /// Sends a call that stays a call to a clone of its callee, if the profile has one for it.
    fn call_clone(&mut self, location: &Location, site: Site, callee: Method) {
        let path = self.call_path(site);
        let clone = self.inliner.profile.clone_for(callee, Context { path: &path, root: self.log.root });
        self.questions.push(Question { path, subject: Subject::Clone { callee, clone } });
        let clone = clone.filter(|&clone| self.decider.clone_call(site, clone));
        if let (Some(clone), Op::Call(call)) = (clone, self.body.op_mut(location.call)) {
            call.callee = Callee::Direct(clone);
        }
    }

    /// A new operation that counts the event, if sites are being counted.
    fn counter(&mut self, site: Site, event: SiteEvent) -> Option<Value> {
        let counters = self.variant.counters.filter(|it| it.instrumentation == Instrumentation::Sites)?;
        let address = counters.address(Counter::Site(self.log.root, (site.inline, site.il_offset), event));
        Some(self.body.create(Op::Count(address), None))
    }

    /// Counts the method's entries and the calls that are left. It comes last, so that it sways no decision.
    fn count_calls(&mut self) {
        let Some(counters) = self.variant.counters.filter(|it| it.instrumentation == Instrumentation::Sites) else {
            return;
        };
        for Location { block, call: value, unprotected, .. } in self.locate(|_| true) {
            let call = self.body.op(value).as_call().expect("only calls are listed");
            let event = match call.callee {
                Callee::Direct(callee) => SiteEvent::Call(callee.original()),
                _ if Dispatch::of(call).is_some() => SiteEvent::Miss,
                _ => continue,
            };
            let count = self.counter(call.site, event);
            insert_before(&mut self.body, (block, value), unprotected.unwrap_or(block), count.as_slice());
        }
        let count = self.body.create(Op::Count(counters.address(Counter::Entry(self.log.root))), None);
        self.body.blocks[Body::ENTRY].operations.insert(0, count);
    }

    fn log_attempt(&mut self, site: Site, callee: Method, judgement: Judgement) -> u32 {
        self.log.attempts.push(Attempt {
            parent: site.inline.map(|index| index as usize),
            callee,
            il_offset: site.il_offset,
            judgement,
            devirtualized: site.devirtualized_from.is_some(),
            guarded: site.is_guarded,
            unboxed: site.is_unboxed,
        });
        self.log.attempts.len() as u32 - 1
    }

    /// The call's instruction, then those of the inlines that lead to it.
    fn call_path(&self, site: Site) -> Vec<CallPoint> {
        let inline = site.inline.map(|index| index as usize);
        let steps =
            [(inline, site.il_offset)].into_iter().chain(self.log.path(inline).map(|it| (it.parent, it.il_offset)));
        steps.map(|(parent, il_offset)| CallPoint { method: self.log.caller(parent), il_offset }).collect()
    }

    fn describe(&self, location: &Location, call: &Call, callee: Method) -> CallSite {
        let (root, site) = (self.log.root.original(), call.site);
        let parent = site.inline.map(|index| index as usize);
        let weight = match self.temperature {
            Temperature::Cold => Some(0.0),
            Temperature::Ordinary => None,
            Temperature::Warm { entries } => {
                site.weight.and_then(|it| self.inliner.profile.inlining_weight(entries, it, callee))
            }
        };
        let mut scalars = call.arguments.iter().copied();
        let facts = |ty| match Shape::of(ty) {
            Ok(Shape::Scalar(_)) => scalars.next().map(|value| self.argument_facts(value)).unwrap_or_default(),
            shape => {
                shape.iter().flat_map(|shape| shape.kinds()).for_each(|_| _ = scalars.next());
                ArgumentFacts::default()
            }
        };
        CallSite {
            root,
            caller: self.log.caller(parent),
            callee,
            il_offset: site.il_offset,
            depth: self.log.path(parent).count() as u32 + 1,
            arguments: callee.argument_types().map(facts).collect(),
            is_recursive: callee == root || self.log.path(parent).any(|attempt| attempt.callee == callee),
            is_in_loop: site.is_in_loop,
            is_rarely_run: location.is_cold,
            is_in_throw_block: location.ends_in_throw,
            is_in_try: site.is_in_try,
            is_in_catch: site.is_in_catch,
            is_in_filter: matches!(root.kind(), MethodKind::Stub(Stub::Filter(..))),
            is_replayed: self.inliner.policy.replays(&self.log, parent, callee, site.il_offset),
            profile_frequency: weight.or(site.trusted_weight.map(|it| it.get())),
        }
    }

    fn argument_facts(&self, value: Value) -> ArgumentFacts {
        let op = self.body.op(value);
        ArgumentFacts {
            is_constant: matches!(op, Op::Constant(_) | Op::Address(_)),
            is_local_address: matches!(op, Op::SlotAddress(_)),
            is_boxed: matches!(op, Op::New(ty) if ty.is_value_type()),
            exact_class: exact_class(&self.body, value, self.log.root.universe()),
        }
    }
}
