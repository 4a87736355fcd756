//! Propagates constants and exact types, merges equal values, and removes null, bounds and cast checks that something
//! earlier has settled. One walk down the dominator tree.

use std::mem;

use cranelift_entity::EntitySet;
use indexmap::{IndexMap, IndexSet};
use pgoc_ir::{Block, Body, Cfg, Kind, Op, Relation, Symbol, Terminator, Value};
use rustc_hash::FxBuildHasher;

use super::conditions::{Fact, consequences, entry_condition, equivalents, non_negative_counters};
use super::facts::{IdentityTest, is_valid_address, range};
use super::fold::Folder;

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let counters = non_negative_counters(body, &cfg);
    let mut walk = Walk {
        body,
        counters,
        available: IndexMap::default(),
        facts: IndexSet::default(),
        tested: IndexMap::default(),
        changed: false,
    };
    let mut scopes = Vec::new();
    for (block, depth) in cfg.dominator_preorder() {
        if let Some((available, facts, tested)) = scopes.drain(depth..).next() {
            walk.available.truncate(available);
            walk.facts.truncate(facts);
            walk.tested.truncate(tested);
        }
        scopes.push((walk.available.len(), walk.facts.len(), walk.tested.len()));
        if let Some((condition, outcome)) = entry_condition(walk.body, &cfg, block) {
            walk.facts.extend(consequences(walk.body, condition, outcome));
            if let Some((test, _)) = IdentityTest::of(walk.body, condition).filter(|&(_, passes)| passes == outcome) {
                walk.tested.entry(test.reference).or_insert(test.expected);
            }
        }
        walk.operations(block);
        walk.terminator(block);
    }
    walk.changed
}

struct Walk<'a> {
    body: &'a mut Body,
    counters: EntitySet<Value>,
    /// The pure operations and checks that dominate this point, and what is known here. Both grow and shrink as stacks.
    available: IndexMap<(Op, Option<Kind>), Value, FxBuildHasher>,
    facts: IndexSet<Fact, FxBuildHasher>,
    /// Likewise, the references whose descriptor or entry point a guard has found.
    tested: IndexMap<Value, Symbol, FxBuildHasher>,
    changed: bool,
}

impl Walk<'_> {
    fn operations(&mut self, block: Block) {
        for value in mem::take(&mut self.body.blocks[block].operations) {
            self.body.resolve_operands(value);
            let (original, kind) = (self.body.op(value).clone(), self.body.result(value));
            let informed = self.with_tested_operands(original.clone(), block);
            let folded = Folder { body: self.body, block }.fold(informed, kind);
            let Some(op) = folded.and_then(|op| self.with_facts(op)) else {
                self.changed = true;
                continue;
            };
            self.changed |= op != original;
            let earlier = match op {
                Op::Alias(other) => other,
                _ if op.is_pure() || op.is_check() => *self.available.entry((op.clone(), kind)).or_insert(value),
                _ => value,
            };
            if earlier == value {
                self.learn(&op);
                self.body.blocks[block].operations.push(value);
            }
            // A repeated check may have been all that a protected block held.
            self.changed |= earlier != value && op.is_check();
            *self.body.op_mut(value) = if earlier == value { op } else { Op::Alias(earlier) };
        }
    }

    /// Tells an operation what guards have found about its operands, if it can use that.
    fn with_tested_operands(&mut self, mut op: Op, block: Block) -> Op {
        use Op::*;
        if !self.tested.is_empty()
            && matches!(
                op,
                DescriptorOf(_) | VirtualCode(..) | DelegateCode(_) | IsInstance(..) | CastCheck(..) | Call(_)
            )
        {
            op.map_operands(|operand| match self.tested.get(&operand) {
                Some(symbol) => Folder { body: self.body, block }.value(Tested(operand, symbol.clone()), Kind::I64),
                None => operand,
            });
        }
        op
    }

    /// `None` for a check that is known to pass.
    fn with_facts(&self, op: Op) -> Option<Op> {
        let knows = |fact| self.facts.contains(&fact);
        match op {
            Op::NullCheck(address) if is_valid_address(self.body, address, &|it| knows(Fact::NonZero(it))) => None,
            Op::CastCheck(object, ty) if knows(Fact::Instance(object, ty)) => None,
            Op::Check(_, condition) if self.outcome(condition) == Some(true) => None,
            Op::Select { condition, yes, no } => {
                Some(self.outcome(condition).map_or(op, |it| Op::Alias(if it { yes } else { no })))
            }
            _ => Some(op),
        }
    }

    fn learn(&mut self, op: &Op) {
        match *op {
            Op::NullCheck(object) => _ = self.facts.insert(Fact::NonZero(object)),
            Op::Check(_, condition) => self.facts.extend(consequences(self.body, condition, true)),
            _ => {}
        }
    }

    fn outcome(&self, condition: Value) -> Option<bool> {
        let is_proved = |fact: Fact| match fact {
            _ if self.facts.contains(&fact) => true,
            // A bounds check, where a loop's own test has compared the index with the length.
            Fact::Holds(comparison, index, length) if comparison == Relation::Less.unsigned() => {
                self.facts.contains(&Fact::Holds(Relation::Less.signed(), index, length))
                    && (self.counters.contains(index) || *range(self.body, index).start() >= 0)
            }
            _ => false,
        };
        let proved =
            || [true, false].into_iter().find(|&it| equivalents(self.body, condition, it).into_iter().any(is_proved));
        self.body.integer(condition).map(|number| number != 0).or_else(proved)
    }

    fn terminator(&mut self, block: Block) {
        self.body.resolve_terminator(block);
        let Terminator::Branch { mut condition, mut yes, mut no } = self.body.blocks[block].end.clone() else { return };
        while let Op::Compare(comparison, left, right) = *self.body.op(condition)
            && matches!(comparison.relation, Relation::Equal | Relation::NotEqual)
            && self.body.kind(left) == Kind::I32
            && self.body.integer(right) == Some(0)
        {
            condition = left;
            if comparison.relation == Relation::Equal {
                mem::swap(&mut yes, &mut no);
            }
        }
        // The edges stay as they are until the next pass, because this walk relies on the graph.
        if let Some(outcome) = self.outcome(condition) {
            condition = Folder { body: self.body, block }.constant(outcome.into(), Kind::I32);
        }
        self.body.blocks[block].end = Terminator::Branch { condition, yes, no };
    }
}
