//! Jump threading. An inlined `MoveNext` returns a constant on each path, which its caller at once tests; this sends
//! each path straight to where the test would.
//!
//! The joining block is copied for every edge that decides its branch. Values that it defines for later blocks pass
//! through new slots, which promotion turns back into SSA form.

use std::mem;

use cranelift_entity::{EntitySet, SecondaryMap};
use pgoc_ir::{Block, Body, Cfg, Edge, Kind, Op, Place, Relation, Slot, SlotData, Terminator, Value};

use super::facts::is_non_null;

const MAX_COPIED_OPERATIONS: usize = 4;

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut joins = Vec::new();
    let mut involved = EntitySet::new();
    for &join in &cfg.order {
        let Some(tested) = tested_parameter(body, &cfg, join) else { continue };
        let from = &cfg.predecessors[join];
        let is_decided = |edge: &Edge| edge.to == join && decides(body, edge.arguments[tested]);
        // A join next to another waits for the next round, since copying one changes the other's edges.
        if from.iter().all(|&it| !involved.contains(it))
            && from.iter().flat_map(|&it| body.blocks[it].end.edges()).any(is_decided)
        {
            involved.insert(join);
            joins.push((join, tested));
        }
    }
    if joins.is_empty() {
        return false;
    }
    pass_through_slots(body, &cfg, joins.iter().map(|&(join, _)| join));
    for (join, tested) in joins {
        for &from in &cfg.predecessors[join] {
            let mut end = mem::take(&mut body.blocks[from].end);
            for edge in end.edges_mut().filter(|edge| edge.to == join) {
                if decides(body, edge.arguments[tested]) {
                    *edge = copy_for(body, edge).into();
                }
            }
            body.blocks[from].end = end;
        }
    }
    true
}

fn decides(body: &Body, argument: Value) -> bool {
    body.integer(argument).is_some() || is_non_null(body, argument)
}

/// The position of the parameter that a small block tests against zero, if the block is no loop header.
fn tested_parameter(body: &Body, cfg: &Cfg, block: Block) -> Option<usize> {
    let data = &body.blocks[block];
    let Terminator::Branch { condition, .. } = data.end else { return None };
    let tested = match *body.op(condition) {
        Op::Compare(comparison, left, right) if matches!(comparison.relation, Relation::Equal | Relation::NotEqual) => {
            (body.integer(right) == Some(0) && data.operations.contains(&condition)).then_some(left)?
        }
        Op::Unary(pgoc_ir::Unary::Narrow(_), flag) if data.operations.contains(&condition) => flag,
        _ => condition,
    };
    let is_small =
        data.operations.len() <= MAX_COPIED_OPERATIONS && data.operations.iter().all(|&it| body.op(it).is_pure());
    let from = &cfg.predecessors[block];
    let is_join = from.len() > 1 && from.iter().all(|&from| !cfg.is_back_edge(from, block));
    data.parameters.iter().position(|&parameter| parameter == tested).filter(|_| is_small && is_join)
}

/// Afterwards, nothing that these blocks define is used outside them.
fn pass_through_slots(body: &mut Body, cfg: &Cfg, blocks: impl Iterator<Item = Block>) {
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    for block in blocks {
        let data = &body.blocks[block];
        data.parameters.iter().chain(&data.operations).for_each(|&value| homes[value] = Some(block));
    }
    let mut slots = SecondaryMap::<Value, Option<Slot>>::new();
    let place = |body: &mut Body, block, slot| Place::at(body.append(block, Op::SlotAddress(slot), Some(Kind::I64)));
    for &block in &cfg.order {
        let mut reload =
            |body: &mut Body, value: Value| match (homes[value].filter(|&home| home != block), body.op(value)) {
                (None, _) => value,
                // These are as cheap to repeat, and say more than a load would.
                (_, op @ (Op::Constant(_) | Op::Address(_) | Op::SlotAddress(_))) => {
                    body.append(block, op.clone(), body.result(value))
                }
                _ => {
                    let slot = *slots[value].get_or_insert_with(|| body.slots.push(SlotData::plain(8)));
                    let (from, kind) = (place(body, block, slot), body.kind(value));
                    body.append(block, Op::Load(kind.into(), from), Some(kind))
                }
            };
        for value in mem::take(&mut body.blocks[block].operations) {
            let mut op = body.op(value).clone();
            op.map_operands(|operand| reload(body, operand));
            *body.op_mut(value) = op;
            body.blocks[block].operations.push(value);
        }
        let mut end = mem::take(&mut body.blocks[block].end);
        end.map_operands(|operand| reload(body, operand));
        body.blocks[block].end = end;
    }
    for (value, &slot) in slots.iter() {
        if let Some((slot, home)) = slot.zip(homes[value]) {
            let to = place(body, home, slot);
            body.append(home, Op::Store(body.kind(value).into(), to, value), None);
        }
    }
}

/// A copy of an edge's target that has the edge's arguments built in.
fn copy_for(body: &mut Body, edge: &Edge) -> Block {
    let original = body.blocks[edge.to].clone();
    let mut copies: Vec<(Value, Value)> =
        original.parameters.iter().copied().zip(edge.arguments.iter().copied()).collect();
    let copy_of =
        |copies: &[(Value, Value)], value| copies.iter().find(|&&(old, _)| old == value).map_or(value, |&(_, new)| new);
    let block = body.add_block();
    for value in original.operations {
        let mut op = body.op(value).clone();
        op.map_operands(|operand| copy_of(&copies, operand));
        copies.push((value, body.append(block, op, body.result(value))));
    }
    body.blocks[block].end = original.end;
    body.blocks[block].end.map_operands(|operand| copy_of(&copies, operand));
    block
}
