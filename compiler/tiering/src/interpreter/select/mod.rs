//! Chooses the steps for a body: its blocks, and the moves on the edges between them.

mod operations;

use std::mem;
use std::sync::Arc;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use itertools::Itertools;
use pgoc_codegen::resident::Dispatch;
use pgoc_ir::{Block, Body, Catcher, Cfg, Comparison, Edge, Kind, Op, Relation, Terminator, Value};
use pgoc_types::{Method, Result};
use smallvec::SmallVec;

use super::step::{Action, Input, Label, Listing, Literal, Step};
use super::{Counting, convention};
use crate::image::Image;

struct Selector<'a> {
    body: &'a mut Body,
    cfg: &'a Cfg,
    method: Method,
    image: &'a Image,
    dispatch: &'a Dispatch,
    counting: Option<Counting>,
    /// The bytes of arguments that the method pops.
    popped: u32,
    use_counts: SecondaryMap<Value, u32>,
    /// Comparisons that become part of the branch or check that tests them.
    fused: EntitySet<Value>,

    listing: Listing,
    /// The first labels are the blocks'.
    label_count: usize,
    /// For the next step.
    labels: SmallVec<[Label; 1]>,
    scope: u32,
    landing: Option<(Label, Arc<[Catcher]>)>,
    /// Edges whose moves go after all the blocks.
    detours: Vec<Detour>,
}

struct Detour {
    label: Label,
    from: Block,
    edge: Edge,
    is_landing: bool,
}

/// Adds to the body the temporaries that it needs.
pub fn select(
    body: &mut Body,
    method: Method,
    image: &Image,
    dispatch: &Dispatch,
    counting: Option<Counting>,
) -> Result<Listing> {
    let cfg = &Cfg::new(body);
    let mut use_counts = SecondaryMap::new();
    body.operations(&cfg.order).for_each(|(_, op)| op.for_each_operand(|operand| use_counts[operand] += 1));
    cfg.order.iter().flat_map(|&block| body.blocks[block].end.operands()).for_each(|operand| use_counts[operand] += 1);
    let popped =
        convention::stack_bytes(&convention::arguments(body.parameters().iter().map(|&it| body.kind(it).is_float())));
    let (label_count, (fused, listing, labels, detours)) = (body.blocks.len(), Default::default());
    let mut selector = Selector {
        body,
        cfg,
        method,
        image,
        dispatch,
        counting,
        popped,
        use_counts,
        fused,
        listing,
        label_count,
        labels,
        scope: 0,
        landing: None,
        detours,
    };

    // Every landing leaves the `Unwinding` in one cell, for `Op::Caught`.
    let caught = selector.body.create(Op::Parameter, Some(Kind::I64));
    for (position, &block) in cfg.order.iter().enumerate() {
        selector.block(block, cfg.order.get(position + 1).copied(), caught)?;
    }
    for Detour { label, from, edge, is_landing } in mem::take(&mut selector.detours) {
        selector.open_scope(label);
        if is_landing {
            selector.emit(Action::Catch, [], [], [caught]);
        }
        selector.follow(from, &edge, None);
    }
    Ok(selector.listing)
}

fn label_of(block: Block) -> Label {
    Label::new(block.index())
}

impl Selector<'_> {
    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::new(self.label_count - 1)
    }

    fn open_scope(&mut self, label: Label) {
        self.labels.push(label);
        (self.scope, self.landing) = (self.scope + 1, None);
    }

    fn emit(
        &mut self,
        action: Action,
        literals: impl IntoIterator<Item = Literal>,
        inputs: impl IntoIterator<Item = Input>,
        outputs: impl IntoIterator<Item = Value>,
    ) {
        let landing = self.landing.clone().filter(|_| matches!(action, Action::Call { .. }));
        let (literals, inputs, outputs) =
            (literals.into_iter().collect(), inputs.into_iter().collect(), outputs.into_iter().collect());
        let labels = mem::take(&mut self.labels);
        self.listing.steps.push(Step {
            action,
            literals,
            inputs,
            outputs,
            table: Vec::new(),
            labels,
            scope: self.scope,
            landing,
        });
    }

    /// Emits a step whose result is a new temporary.
    fn compute<const N: usize>(
        &mut self,
        action: Action,
        literals: impl IntoIterator<Item = Literal>,
        inputs: [Input; N],
    ) -> Input {
        let result = self.body.create(Op::Parameter, Some(Kind::I64));
        self.emit(action, literals, inputs, [result]);
        Input::Value(result)
    }

    fn input(&self, value: Value) -> Input {
        match *self.body.op(value) {
            Op::Constant(bits) => Input::Number(bits),
            Op::Address(ref symbol) => Input::Number(self.image.address(symbol.clone()).into()),
            Op::SlotAddress(slot) => Input::Slot(slot, 0),
            _ => Input::Value(value),
        }
    }

    fn block(&mut self, block: Block, next: Option<Block>, caught: Value) -> Result<()> {
        self.open_scope(label_of(block));
        if let Some(handler) = self.cfg.handler(self.body, block).cloned() {
            self.landing = Some((self.detour(self.cfg.predecessors[block][0], handler.edge, true), handler.catchers));
        }
        let data = self.body.blocks[block].clone();
        let checked = data
            .operations
            .iter()
            .filter_map(|&it| if let Op::Check(_, condition) = *self.body.op(it) { Some(condition) } else { None });
        let tested =
            checked.chain(if let Terminator::Branch { condition, .. } = data.end { Some(condition) } else { None });
        let is_fusable = |&it: &Value| {
            self.use_counts[it] == 1 && matches!(self.body.op(it), Op::Compare(..)) && data.operations.contains(&it)
        };
        self.fused.extend(tested.filter(is_fusable).collect_vec());

        let tail_call = self.body.tail_call(block).filter(|_| self.landing.is_none()).cloned();
        let operations = &data.operations[..data.operations.len() - usize::from(tail_call.is_some())];
        for (position, &value) in operations.iter().enumerate() {
            self.operation(value, &operations[position + 1..], caught)?;
        }
        match (tail_call, &data.end) {
            (Some(call), _) => self.call(&call, &[], Some(self.popped))?,
            (_, Terminator::Jump(edge) | Terminator::Try { protected: edge, .. }) => {
                let edge = if matches!(data.end, Terminator::Jump(_)) && self.landing.is_none() {
                    self.store_early(edge)
                } else {
                    edge.clone()
                };
                self.follow(block, &edge, next);
            }
            (_, Terminator::Branch { condition, yes, no }) => {
                let outcome = Some(yes.to) != next;
                let (taken, other) = if outcome { (yes, no) } else { (no, yes) };
                let target = self.target(block, taken);
                self.jump_if(*condition, outcome, target);
                self.follow(block, other, next);
            }
            (_, Terminator::Switch { index, cases, default }) => {
                let table = cases.iter().chain([default]).map(|edge| self.target(block, edge)).collect();
                self.emit(Action::Switch, [Literal::Number(cases.len() as u32)], [self.input(*index)], []);
                self.listing.steps.last_mut().expect("it was just added").table = table;
            }
            (_, Terminator::Return(results)) => {
                let floats = self.body.results.iter().map(|kind| kind.is_float()).collect();
                self.emit(
                    Action::Return(floats, self.popped),
                    [],
                    results.iter().map(|&it| self.input(it)).collect_vec(),
                    [],
                );
            }
            (_, Terminator::Unreachable) => self.emit(Action::Unreachable, [], [], []),
        }
        Ok(())
    }

    fn jump_if(&mut self, condition: Value, outcome: bool, target: Label) {
        let (comparison, kind, inputs) = match *self.body.op(condition) {
            Op::Compare(comparison, left, right) if self.fused.contains(condition) => {
                (comparison, self.body.kind(left), [self.input(left), self.input(right)])
            }
            _ => (Relation::NotEqual.signed(), self.body.kind(condition), [self.input(condition), Input::Number(0)]),
        };
        // Between floats, the opposite also holds when they are unordered.
        let opposite =
            Comparison { relation: comparison.relation.negated(), unsigned: comparison.unsigned != kind.is_float() };
        self.emit(
            Action::JumpIf(if outcome { comparison } else { opposite }, kind),
            [Literal::Label(target)],
            inputs,
            [],
        );
    }

    /// Where to jump in order to take an edge.
    fn target(&mut self, from: Block, edge: &Edge) -> Label {
        let is_counted = self.counting.is_some() && self.cfg.is_back_edge(from, edge.to);
        if edge.arguments.is_empty() && !is_counted {
            label_of(edge.to)
        } else {
            self.detour(from, edge.clone(), false)
        }
    }

    fn detour(&mut self, from: Block, edge: Edge, is_landing: bool) -> Label {
        let label = self.new_label();
        self.detours.push(Detour { label, from, edge, is_landing });
        label
    }

    /// Has the steps that compute a jump's arguments write its parameters, where nothing still needs the old values.
    /// Gives the edge that is left.
    fn store_early(&mut self, edge: &Edge) -> Edge {
        let mut rest = edge.clone();
        for (argument, &parameter) in rest.arguments.iter_mut().zip(&self.body.blocks[edge.to].parameters) {
            let passed = *argument;
            let steps = self.listing.steps.iter_mut().rev().take_while(|step| step.scope == self.scope);
            let mut steps =
                steps.take_while_inclusive(|step| step.values_read().all(|it| it != parameter && it != passed));
            if self.use_counts[passed] == 1
                && !edge.arguments.contains(&parameter)
                && let Some(output) = steps.find_map(|step| step.outputs.iter_mut().find(|it| **it == passed))
            {
                (*output, *argument) = (parameter, parameter);
            }
        }
        rest
    }

    /// Passes an edge's arguments, and goes to its block unless that comes `next`.
    fn follow(&mut self, from: Block, edge: &Edge, next: Option<Block>) {
        let moves = self.body.blocks[edge.to].parameters.iter().zip(&edge.arguments).filter(|(to, from)| to != from);
        let mut moves = moves.map(|(&to, &from)| (to, self.input(from))).collect_vec();
        while !moves.is_empty() {
            match moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != Input::Value(to))) {
                Some(ready) => {
                    let (to, from) = moves.remove(ready);
                    self.emit(Action::Move, [], [from], [to]);
                }
                // What is left are cycles.
                None => moves[0].1 = self.compute(Action::Move, [], [moves[0].1]),
            }
        }

        let target = Literal::Label(label_of(edge.to));
        match self.counting.filter(|_| self.cfg.is_back_edge(from, edge.to)) {
            Some(Counting { counter, first_loop, .. }) => {
                let loops = &mut self.listing.loops;
                let position = loops.iter().position(|&header| header == edge.to).unwrap_or(loops.len());
                loops.extend((position == loops.len()).then_some(edge.to));
                self.emit(
                    Action::Loop(self.popped),
                    [target, Literal::Number(counter), Literal::Number(first_loop + position as u32)],
                    [],
                    [],
                );
            }
            None if next == Some(edge.to) => {}
            None => self.emit(Action::Jump, [target], [], []),
        }
    }
}
