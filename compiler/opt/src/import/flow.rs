//! Finds the IL's blocks, and imports those that can be reached.

use std::ops::Range;

use itertools::Itertools;
use pgoc_ir::{Arm, Block, Edge, Kind, Position, Site, Slot, Terminator, Value};
use pgoc_types::il::{ClauseKind, MethodIl, Op};
use rustc_hash::FxHashMap;

use super::handlers::{Context, Handlers};
use super::operand::Operand;
use super::{ImportError, Importer, Result};

#[derive(Default)]
pub struct Flow {
    /// For the offset that starts each block, whether there is more than one way in.
    is_join: FxHashMap<u32, bool>,
    /// The stretches that backward branches span, one for each target.
    loops: Vec<Range<u32>>,
    /// Each block that has been reached, with the stack that it starts with.
    blocks: FxHashMap<(Context, u32), (Block, Vec<Operand>)>,
    pending: Vec<(Context, u32)>,
    pub context: Context,
    pub handlers: Handlers,
    /// The part of the frame that its filters see. `None` inside a filter, which is given the address.
    pub shared_locals: Option<Slot>,
    pub il_bytes: u32,
    /// For each instruction.
    pub is_reached: Vec<bool>,
    /// What was on the stack when the current block began.
    pub spilled: Vec<Value>,
}

/// Nested `finally` blocks are copied for each way out, which contrived IL can make exponential.
const MAX_BLOCKS: usize = 1 << 20;

impl Flow {
    fn survey(&mut self, il: &MethodIl) {
        self.is_reached = vec![false; il.instructions.len()];
        let mut reach =
            |offset, is_join| *self.is_join.entry(offset).and_modify(|it| *it = true).or_insert(is_join) |= is_join;
        for instruction in &il.instructions {
            instruction.op.targets().iter().for_each(|&target| reach(target, matches!(instruction.op, Op::Leave(_))));
        }
        reach(0, true);
        for clause in &il.clauses {
            reach(clause.handler.start, true);
        }
        for (previous, next) in il.instructions.iter().tuple_windows() {
            if previous.op.falls_through() && (previous.op.ends_block() || self.is_join.contains_key(&next.offset)) {
                self.is_join.entry(next.offset).and_modify(|it| *it = true).or_insert(false);
            }
        }
        let branches =
            il.instructions.iter().flat_map(|it| it.op.targets().iter().map(|&target| target..it.offset + 1));
        let backward = branches.filter(|span| !span.is_empty()).into_grouping_map_by(|span| span.start);
        self.loops = backward.max_by_key(|_, span| span.end).into_values().collect();
    }
}

impl Importer<'_> {
    /// Goes on to the IL at `offset`, and imports everything that follows from there.
    pub fn blocks_from(&mut self, offset: u32) -> Result<()> {
        self.flow.survey(self.il());
        self.jump(offset)?;
        while let Some(key @ (context, offset)) = self.flow.pending.pop() {
            if self.flow.blocks.len() > MAX_BLOCKS {
                return Err(ImportError::Unimplemented(format!("it has more than {MAX_BLOCKS} blocks")));
            }
            (self.block, self.stack) = self.flow.blocks[&key].clone();
            self.flow.context = context;
            self.flow.spilled = self.stack.iter().flat_map(|operand| operand.parts.iter().copied()).collect();
            if let Err(error) = self.instructions_from(offset) {
                self.constraint = None;
                self.trap(&error);
            }
        }
        Ok(())
    }

    fn instructions_from(&mut self, start: u32) -> Result<()> {
        let il = self.il();
        for position in il.position(start).ok_or(ImportError::Invalid("a branch leaves the method"))?.. {
            let (offset, op) = (il.instructions[position].offset, &il.instructions[position].op);
            let following = &il.instructions[position + 1..];
            let next = following.first().map_or(il.size, |next| next.offset);
            if self.flow.context == Context::default() {
                self.flow.il_bytes += next - offset;
            }
            self.flow.is_reached[position] = true;
            self.move_to(offset)?;
            if op.ends_block() {
                return self.transfer(op, offset, next);
            }
            self.instruction(&il.instructions[..position], op, following)?;
            if self.flow.is_join.contains_key(&next) {
                return self.jump(next);
            }
        }
        Ok(())
    }

    fn move_to(&mut self, il_offset: u32) -> Result<()> {
        let clauses = &self.il().clauses;
        let catches = |kind| matches!(kind, ClauseKind::Catch(_) | ClauseKind::Filter(_));
        self.handler = self.handler_at(il_offset)?;
        self.body.current_position = Some(Position { inline: None, il_offset });
        self.site = Site {
            il_offset,
            is_in_loop: self.flow.loops.iter().any(|span| span.contains(&il_offset)),
            is_in_try: self.handler.is_some(),
            is_in_catch: clauses.iter().any(|clause| catches(clause.kind) && clause.handler.contains(&il_offset)),
            ..Site::default()
        };
        Ok(())
    }

    /// An instruction that ends its block.
    fn transfer(&mut self, op: &Op, offset: u32, next: u32) -> Result<()> {
        match *op {
            Op::Branch(target) => self.jump(target),
            Op::BranchIf(wanted, target) => {
                let tested = self.pop_scalar()?;
                if self.body.kind(tested).is_float() {
                    return Err(ImportError::Invalid("a branch tests a float"));
                }
                let condition = self.is_non_zero(tested);
                if wanted { self.branch(condition, target, next) } else { self.branch(condition, next, target) }
            }
            Op::BranchCompare(comparison, target) => {
                let condition = self.comparison(comparison)?;
                self.branch(condition, target, next)
            }
            Op::Switch(ref targets) => {
                let index = self.pop_as(Kind::I32)?;
                if let Some(known) = self.body.integer(index) {
                    return self.jump(targets.get(known as usize).copied().unwrap_or(next));
                }
                let cases = targets.iter().map(|&target| self.arm_to(target)).collect::<Result<_>>()?;
                let default = self.arm_to(next)?;
                self.end(Terminator::Switch { index, cases, default });
                Ok(())
            }
            Op::Return if self.is_in_filter() => Err(ImportError::Invalid("a filter returns")),
            Op::Return => {
                let result = self.stack.pop().unwrap_or_else(Operand::nothing);
                self.finish(result)
            }
            Op::Throw => {
                let exception = self.pop_place()?.base;
                self.throw(pgoc_ir::Op::Throw(exception))
            }
            Op::Rethrow => self.rethrow(offset),
            Op::Leave(target) => self.leave(offset, target),
            Op::EndFinally => self.end_finally(),
            Op::EndFilter => self.end_filter(),
            _ => Err(ImportError::Unimplemented("it uses `jmp`".into())),
        }
    }

    pub fn jump(&mut self, target: u32) -> Result<()> {
        let edge = self.edge_to(target)?;
        self.end(Terminator::Jump(edge));
        Ok(())
    }

    fn branch(&mut self, condition: Value, yes: u32, no: u32) -> Result<()> {
        if let Some(known) = self.body.integer(condition) {
            return self.jump(if known != 0 { yes } else { no });
        }
        let (yes, no) = (self.arm_to(yes)?, self.arm_to(no)?);
        self.end(Terminator::Branch { condition, yes, no });
        Ok(())
    }

    fn arm_to(&mut self, target: u32) -> Result<Edge> {
        Ok(Edge { arm: Some(Arm { branch: self.site.il_offset, target }), ..self.edge_to(target)? })
    }

    /// The edge that carries the stack to the IL at `offset`. A join takes the stack as parameters, and forgets the
    /// classes of references, which may differ on each way in.
    pub fn edge_to(&mut self, offset: u32) -> Result<Edge> {
        let key = (self.flow.context, offset);
        let is_join = self.flow.is_join.get(&offset).is_none_or(|&it| it);
        if !self.flow.blocks.contains_key(&key) {
            let (block, mut stack) = (self.body.add_block(), self.stack.clone());
            for operand in stack.iter_mut().filter(|_| is_join) {
                operand.ty = operand.struct_type();
                operand.parts.iter_mut().for_each(|part| *part = self.body.add_parameter(block, self.body.kind(*part)));
            }
            self.flow.blocks.insert(key, (block, stack));
            self.flow.pending.push(key);
        }
        let block = self.flow.blocks[&key].0;
        let kinds = self.body.blocks[block].parameters.iter().map(|&parameter| self.body.kind(parameter)).collect_vec();
        let parts = self.stack.iter().filter(|_| is_join).flat_map(|operand| operand.parts.clone()).collect_vec();
        Ok(Edge::new(block, self.coerce_all(&parts, &kinds)?))
    }
}
