//! The inliner. It supplies the mechanics; the profile decides what to guess, and the policy what to inline.
//!
//! It works in rounds, simplifying after each, so a callee's dead branches bring no calls and arguments are as exact as
//! they can be. Indirect calls wait until no direct one is left, since inlining often reveals their target for free.

mod guard;
mod indirect;
mod splice;

use std::time::{Duration, Instant};

use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use pgoc_analysis::{Reach, SynthesizedProfile};
use pgoc_contract::record::SiteRecord;
use pgoc_ir::{Block, Body, Call, Callee, Cfg, Handler, Op, Site, Terminator, Value};
use pgoc_policy::{ArgumentFacts, Attempt, CallSite, InlineLog, Judgement, Policy};
use pgoc_types::{Method, MethodKind, Stub};

use crate::bodies::Bodies;
use crate::convention::Shape;
use crate::passes::facts::exact_class;
use crate::passes::{simplify, zeroing};
use crate::startup::StartupStatics;

pub struct Inliner<'a> {
    pub bodies: &'a Bodies,
    pub reach: &'a Reach,
    pub startup_statics: &'a StartupStatics,
    pub profile: &'a SynthesizedProfile,
    pub policy: &'a Policy,
}

/// A method that is ready for code generation, and the decisions that shaped it.
pub struct Optimized {
    pub method: Method,
    pub body: Body,
    pub log: InlineLog,
    pub sites: Vec<SiteRecord>,
    pub guards: u32,
    pub elapsed: Duration,
}

/// The method being compiled.
struct Root<'a> {
    inliner: &'a Inliner<'a>,
    body: Body,
    log: InlineLog,
    /// By inline and IL offset.
    sites: IndexMap<(Option<u32>, u32), SiteRecord>,
    guards: u32,
    /// Whether the body needs simplifying.
    is_changed: bool,
}

/// Where a call is.
struct Location {
    block: Block,
    call: Value,
    handler: Option<Handler>,
    is_cold: bool,
    ends_in_throw: bool,
}

impl Inliner<'_> {
    pub fn optimize(&self, method: Method) -> Optimized {
        let body = self.bodies.get(method).body.clone();
        let start = Instant::now();
        let log = InlineLog { root: method, attempts: Vec::new(), budget: self.policy.budget(method) };
        let mut root = Root { inliner: self, body, log, sites: IndexMap::new(), guards: 0, is_changed: false };
        root.drop_startup_checks(&root.body.blocks.keys().collect::<Vec<_>>());
        loop {
            if std::mem::take(&mut root.is_changed) {
                self.bodies.verify.after("inlining", method, &root.body);
                simplify(&mut root.body, method, self.bodies.verify);
            }
            if !root.round(true) && !root.round(false) {
                break;
            }
        }
        let Root { mut body, log, sites, guards, .. } = root;
        zeroing::run(&mut body);
        Optimized { method, body, log, sites: sites.into_values().collect(), guards, elapsed: start.elapsed() }
    }
}

impl Root<'_> {
    /// Decides about every direct call, or every indirect one, that is not yet settled. Says whether there were any.
    fn round(&mut self, direct: bool) -> bool {
        let cfg = Cfg::new(&self.body);
        let cold: EntitySet<Block> = cfg.cold_blocks(&self.body);
        let mut locations = Vec::new();
        for &block in &cfg.order {
            let data = &self.body.blocks[block];
            let is_due = |call: &Call| !call.site.is_settled && matches!(call.callee, Callee::Direct(_)) == direct;
            let throws = data.operations.last().is_some_and(|&last| matches!(self.body.op(last), Op::Throw(_)));
            for &call in data.operations.iter().filter(|&&value| self.body.op(value).as_call().is_some_and(is_due)) {
                let handler = cfg.handler(&self.body, block).cloned();
                locations.push(Location { block, call, handler, is_cold: cold.contains(block), ends_in_throw: throws });
            }
        }

        // Expanding a call splits its block, and moves the calls after it.
        let mut moved = None;
        for location in &mut locations {
            let original = location.block;
            location.block = moved.filter(|&(from, _)| from == original).map_or(original, |(_, to)| to);
            let Op::Call(call) = self.body.op_mut(location.call) else { unreachable!("only calls are listed") };
            call.site.is_settled = true;
            let call = Call::clone(call);
            let rest = match call.callee {
                Callee::Direct(callee) => self.consider(location, &call, callee),
                _ => self.consider_indirect(location, &call),
            };
            moved = rest.map(|rest| (original, rest)).or(moved);
            self.is_changed |= rest.is_some();
        }
        !locations.is_empty()
    }

    /// Inlines a direct call if the policy agrees. Gives the block that then holds what followed the call.
    fn consider(&mut self, location: &Location, call: &Call, callee: Method) -> Option<Block> {
        let site = self.describe(location, call, callee);
        let mut judgement = self.inliner.policy.judge(&site, &self.log.budget);
        let imported = self.inliner.bodies.get(callee);
        self.note_if_devirtualized(call.site);
        // A trap names the method that holds it, and counts once.
        let mut operations = imported.body.blocks.values().flat_map(|block| &block.operations);
        if judgement.is_accepted() && operations.any(|&value| matches!(imported.body.op(value), Op::Trap(_))) {
            judgement = Judgement::refused(pgoc_policy::Reason::CompilationError);
        }
        if !judgement.is_accepted() {
            self.log_attempt(call.site, callee, judgement);
            let returns = imported.body.blocks.values().any(|block| matches!(block.end, Terminator::Return(_)));
            return (!returns).then(|| splice::end_after(&mut self.body, location)).flatten();
        }

        judgement.note_imported_size(imported.il_bytes);
        let is_forced_path = self.path(call.site.inline).all(|attempt| attempt.judgement.is_forced());
        self.log.budget.charge(&site, &judgement, is_forced_path);
        let inline = self.log_attempt(call.site, callee, judgement);
        let (blocks, rest) = splice::inline(&mut self.body, location, call, &imported.body, inline);
        self.drop_startup_checks(&blocks);
        Some(rest)
    }

    fn log_attempt(&mut self, site: Site, callee: Method, judgement: Judgement) -> u32 {
        self.log.attempts.push(Attempt {
            parent: site.inline.map(|index| index as usize),
            callee,
            il_offset: site.il_offset,
            judgement,
            devirtualized: site.devirtualized_from.is_some(),
            guarded: site.guarded_likelihood.is_some(),
            unboxed: site.is_unboxed,
        });
        self.log.attempts.len() as u32 - 1
    }

    /// The inlines that lead to a site, innermost first.
    fn path(&self, inline: Option<u32>) -> impl Iterator<Item = &Attempt> {
        let attempt = |index: usize| &self.log.attempts[index];
        std::iter::successors(inline.map(|index| attempt(index as usize)), move |inner| inner.parent.map(attempt))
    }

    fn caller(&self, site: Site) -> Method {
        self.path(site.inline).next().map_or(self.log.root, |attempt| attempt.callee)
    }

    fn describe(&self, location: &Location, call: &Call, callee: Method) -> CallSite {
        let (root, site) = (self.log.root, call.site);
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
            caller: self.caller(site),
            callee,
            il_offset: site.il_offset,
            depth: self.path(site.inline).count() as u32 + 1,
            arguments: callee.argument_types().map(facts).collect(),
            is_recursive: callee == root || self.path(site.inline).any(|attempt| attempt.callee == callee),
            is_in_loop: site.is_in_loop,
            is_rarely_run: location.is_cold,
            is_in_throw_block: location.ends_in_throw,
            is_in_try: site.is_in_try,
            is_in_catch: site.is_in_catch,
            is_in_filter: matches!(root.kind(), MethodKind::Stub(Stub::Filter(..))),
            profile_frequency: site.guarded_likelihood.map(|hundredths| f64::from(hundredths) / 10_000.0),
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

    fn drop_startup_checks(&mut self, blocks: &[Block]) {
        for &block in blocks {
            let mut operations = std::mem::take(&mut self.body.blocks[block].operations);
            let count = operations.len();
            operations.retain(|&value| !matches!(*self.body.op(value), Op::Initialize(ty) if self.inliner.startup_statics.contains(ty)));
            self.is_changed |= operations.len() != count;
            self.body.blocks[block].operations = operations;
        }
    }
}
