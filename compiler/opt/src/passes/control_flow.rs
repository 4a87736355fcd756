//! Tidies the control-flow graph: decided branches, handlers that nothing can reach, needless parameters and jumps.

use std::mem;

use cranelift_entity::{EntitySet, SecondaryMap};
use pgoc_ir::{Block, Body, Cfg, Edge, Op, Terminator, Value};

pub fn run(body: &mut Body) -> bool {
    let mut changed = settle_terminators(body);
    skip_empty_blocks(body);
    let cfg = Cfg::new(body);
    while remove_redundant_parameters(body, &cfg) {
        changed = true;
    }
    merge_blocks(body, &cfg);
    body.resolve_aliases();
    changed
}

fn settle_terminators(body: &mut Body) -> bool {
    let mut changed = false;
    for block in body.blocks.keys() {
        let can_throw = |block: Block| body.operations(&[block]).any(|(_, op)| op.can_throw());
        let taken = match &body.blocks[block].end {
            Terminator::Branch { yes, no, .. } if yes.leads_like(no) => Some(yes),
            Terminator::Branch { condition, yes, no } => {
                body.integer(*condition).map(|it| if it != 0 { yes } else { no })
            }
            Terminator::Switch { index, cases, default } => {
                body.integer(*index).map(|it| cases.get(it as usize).unwrap_or(default))
            }
            Terminator::Try { protected, .. } if !can_throw(protected.to) => Some(protected),
            _ => None,
        };
        if let Some(edge) = taken {
            body.blocks[block].end = Terminator::Jump(Edge::new(edge.to, edge.arguments.clone()));
            changed = true;
        }
    }
    changed
}

fn skip_empty_blocks(body: &mut Body) {
    for block in body.blocks.keys() {
        let mut end = mem::take(&mut body.blocks[block].end);
        for edge in end.edges_mut() {
            let next = &body.blocks[edge.to];
            if let Terminator::Jump(onward) = &next.end
                && next.parameters.is_empty()
                && next.operations.is_empty()
                && !next.is_cold
            {
                edge.redirect(onward.clone());
            }
        }
        body.blocks[block].end = end;
    }
}

/// A parameter that only ever receives one value, or itself, is that value.
fn remove_redundant_parameters(body: &mut Body, cfg: &Cfg) -> bool {
    let mut redundant = EntitySet::new();
    for &block in &cfg.order[1..] {
        for position in 0..body.blocks[block].parameters.len() {
            let parameter = body.blocks[block].parameters[position];
            let edges = cfg.predecessors[block].iter().flat_map(|&from| body.blocks[from].end.edges());
            let incoming = edges.filter(|edge| edge.to == block).map(|edge| body.resolve(edge.arguments[position]));
            let mut others = incoming.filter(|&value| value != parameter);
            let only = others.next().filter(|&first| others.all(|value| value == first));
            drop(others);
            if let Some(only) = only {
                *body.op_mut(parameter) = Op::Alias(only);
                redundant.insert(parameter);
            }
        }
    }
    remove_parameters(body, cfg, |parameter| redundant.contains(parameter))
}

/// Removes parameters, and the arguments that are passed to them.
pub(super) fn remove_parameters(body: &mut Body, cfg: &Cfg, is_unwanted: impl Fn(Value) -> bool) -> bool {
    let mut kept = SecondaryMap::<Block, Vec<bool>>::new();
    let mut changed = false;
    for &block in &cfg.order[1..] {
        let parameters = &mut body.blocks[block].parameters;
        if parameters.iter().any(|&parameter| is_unwanted(parameter)) {
            kept[block] = parameters.iter().map(|&parameter| !is_unwanted(parameter)).collect();
            parameters.retain(|&parameter| !is_unwanted(parameter));
            changed = true;
        }
    }
    for &block in &cfg.order {
        for edge in body.blocks[block].end.edges_mut() {
            let mut keep = kept[edge.to].iter();
            edge.arguments.retain(|_| *keep.next().unwrap_or(&true));
        }
    }
    changed
}

/// Joins each block to a successor that has no other way in. Also empties unreachable blocks.
fn merge_blocks(body: &mut Body, cfg: &Cfg) {
    let mut reachable = EntitySet::new();
    reachable.extend(cfg.order.iter().copied());
    let mut protected = EntitySet::new();
    protected.extend(cfg.order.iter().copied().filter(|&block| cfg.handler(body, block).is_some()));
    for block in body.blocks.keys() {
        if !reachable.contains(block) {
            body.blocks[block] = Default::default();
        }
    }
    for &block in cfg.order.iter().filter(|&&block| !protected.contains(block)) {
        while let Terminator::Jump(edge) = &body.blocks[block].end
            && cfg.predecessors[edge.to].len() == 1
        {
            let next = edge.to;
            let next = mem::take(&mut body.blocks[next]);
            body.blocks[block].operations.extend(next.operations);
            body.blocks[block].end = next.end;
        }
    }
}
