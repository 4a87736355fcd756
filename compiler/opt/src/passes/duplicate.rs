//! Copies blocks within a body.
//!
//! What a region defines for the blocks after it would then have two definitions. So those values first pass through
//! new slots, which promotion turns back into SSA form.

use std::mem;

use cranelift_entity::SecondaryMap;
use pgoc_ir::{Block, Body, Cfg, Edge, Kind, Op, Place, Slot, SlotData, Value};
use rustc_hash::FxHashMap;

/// Afterwards, nothing that one of these regions defines is used outside it. They must not overlap. Gives the slot of
/// each value that was.
pub fn pass_through_slots<'a>(
    body: &mut Body,
    cfg: &Cfg,
    regions: impl Iterator<Item = &'a [Block]>,
) -> SecondaryMap<Value, Option<Slot>> {
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    let mut region_of = SecondaryMap::<Block, Option<usize>>::new();
    for (region, &block) in regions.enumerate().flat_map(|(number, blocks)| blocks.iter().map(move |it| (number, it))) {
        let data = &body.blocks[block];
        let results = data.operations.iter().flat_map(|&value| body.results_of(value));
        data.parameters.iter().copied().chain(results).for_each(|value| homes[value] = Some(block));
        region_of[block] = Some(region);
    }
    let mut slots = SecondaryMap::<Value, Option<Slot>>::new();
    let place = |body: &mut Body, block, slot| Place::at(body.append(block, Op::SlotAddress(slot), Some(Kind::I64)));
    for &block in &cfg.order {
        let mut reload = |body: &mut Body, value: Value| match (
            homes[value].filter(|&home| region_of[home] != region_of[block]),
            body.op(value),
        ) {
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
    slots
}

/// A copy of an edge's target that has the edge's arguments built in.
pub fn copy_for(body: &mut Body, edge: &Edge) -> Block {
    let mut values = body.blocks[edge.to].parameters.iter().copied().zip(edge.arguments.iter().copied()).collect();
    let copy = body.add_block();
    copy_contents(body, edge.to, copy, &mut values);
    copy
}

/// Copies blocks that are given in reverse postorder, and gives the copies. Edges among them lead to the copies.
pub fn copy_region(body: &mut Body, blocks: &[Block]) -> Vec<Block> {
    let copies: FxHashMap<Block, Block> = blocks.iter().map(|&block| (block, body.add_block())).collect();
    let mut values = FxHashMap::default();
    for block in blocks {
        let copy = copies[block];
        for parameter in body.blocks[*block].parameters.clone() {
            values.insert(parameter, body.add_parameter(copy, body.kind(parameter)));
        }
        copy_contents(body, *block, copy, &mut values);
        body.blocks[copy].end.edges_mut().for_each(|edge| edge.to = copies.get(&edge.to).copied().unwrap_or(edge.to));
        body.blocks[copy].is_cold = body.blocks[*block].is_cold;
    }
    blocks.iter().map(|block| copies[block]).collect()
}

fn copy_contents(body: &mut Body, from: Block, to: Block, values: &mut FxHashMap<Value, Value>) {
    for value in body.blocks[from].operations.clone() {
        let mut op = body.op(value).clone();
        op.map_operands(|operand| values.get(&operand).copied().unwrap_or(operand));
        if let Op::Call(call) = &mut op
            && let Some(second) = &mut call.second
        {
            *second = *values.entry(*second).or_insert(body.create(Op::SecondResult, body.result(*second)));
        }
        let copy = body.append(to, op, body.result(value));
        body.set_position(copy, body.position(value));
        values.insert(value, copy);
    }
    body.blocks[to].end = body.blocks[from].end.clone();
    body.blocks[to].end.map_operands(|operand| values.get(&operand).copied().unwrap_or(operand));
}
