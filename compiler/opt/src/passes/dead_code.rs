//! Removes operations and parameters that no effect depends on. An unused allocation is one of them.

use cranelift_entity::{EntitySet, SecondaryMap};
use pgoc_ir::{Block, Body, Cfg, Op, Value};

use super::control_flow::remove_parameters;

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut homes = SecondaryMap::<Value, Option<(Block, usize)>>::with_capacity(body.value_count());
    let mut pending: Vec<Value> =
        body.operations(&cfg.order).filter(|(_, op)| op.has_effect()).map(|(value, _)| value).collect();
    for &block in &cfg.order {
        let data = &body.blocks[block];
        pending.extend(data.end.own_operands());
        data.parameters
            .iter()
            .enumerate()
            .for_each(|(position, &parameter)| homes[parameter] = Some((block, position)));
    }

    let mut live = EntitySet::with_capacity(body.value_count());
    while let Some(value) = pending.pop() {
        if !live.insert(value) {
            continue;
        }
        body.op(value).for_each_operand(|operand| pending.push(operand));
        if let Some((block, position)) = homes[value] {
            let edges = cfg.predecessors[block].iter().flat_map(|&from| body.blocks[from].end.edges());
            pending.extend(edges.filter(|edge| edge.to == block).map(|edge| edge.arguments[position]));
        }
    }

    // Losing a constant helps no other pass, but losing a use of an address may.
    let mut changed = remove_parameters(body, &cfg, |parameter| !live.contains(parameter));
    for &block in &cfg.order {
        let mut operations = std::mem::take(&mut body.blocks[block].operations);
        let is_leaf = |value| matches!(body.op(value), Op::Constant(_) | Op::Address(_) | Op::SlotAddress(_));
        changed |= operations.iter().any(|&value| !live.contains(value) && !is_leaf(value));
        operations.retain(|&value| live.contains(value));
        body.blocks[block].operations = operations;
    }
    changed
}
