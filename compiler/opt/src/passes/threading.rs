//! Jump threading. An inlined `MoveNext` returns a constant on each path, which its caller at once tests; this sends
//! each path straight to where the test would.
//!
//! The joining block is copied for every edge that decides its branch. A guard is threaded in the same way, when an
//! inlined factory has just made the object that it tests.

use std::mem;

use cranelift_entity::EntitySet;
use pgoc_ir::{Block, Body, Cfg, Edge, Op, Relation, Terminator, Value};

use super::duplicate::{copy_for, pass_through_slots};
use super::facts::{IdentityTest, is_non_null};

const MAX_COPIED_OPERATIONS: usize = 4;
/// Removing a guard is worth more than removing a test for zero.
const MAX_COPIED_BEFORE_GUARD: usize = 12;

/// The parameter that a joining block's branch depends on.
#[derive(Clone, Copy)]
struct Tested {
    position: usize,
    is_guard: bool,
}

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut joins = Vec::new();
    let mut involved = EntitySet::new();
    for &join in &cfg.order {
        let Some(tested) = tested_parameter(body, &cfg, join) else { continue };
        let from = &cfg.predecessors[join];
        let is_decided = |edge: &Edge| edge.to == join && decides(body, edge, tested);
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
    pass_through_slots(body, &cfg, joins.iter().map(|(join, _)| std::slice::from_ref(join)));
    for (join, tested) in joins {
        for &from in &cfg.predecessors[join] {
            let mut end = mem::take(&mut body.blocks[from].end);
            for edge in end.edges_mut().filter(|edge| edge.to == join) {
                if decides(body, edge, tested) {
                    edge.redirect(copy_for(body, edge).into());
                }
            }
            body.blocks[from].end = end;
        }
    }
    true
}

fn decides(body: &Body, edge: &Edge, tested: Tested) -> bool {
    let argument = edge.arguments[tested.position];
    if tested.is_guard {
        matches!(body.op(argument), Op::New(_) | Op::NewArray(..) | Op::NewDelegate { .. } | Op::Tested(..))
    } else {
        body.integer(argument).is_some() || is_non_null(body, argument)
    }
}

/// The parameter that a small block guards or tests against zero, if the block is no loop header.
fn tested_parameter(body: &Body, cfg: &Cfg, block: Block) -> Option<Tested> {
    let (data, from) = (&body.blocks[block], &cfg.predecessors[block]);
    let Terminator::Branch { condition, .. } = data.end else { return None };
    if from.len() < 2 || from.iter().any(|&from| cfg.is_back_edge(from, block)) {
        return None;
    }
    let is_within = |limit, is_copyable: fn(&Op) -> bool| {
        let counted = || data.operations.iter().map(|&it| body.op(it)).filter(|op| !matches!(op, Op::Count(_)));
        counted().nth(limit).is_none() && counted().all(is_copyable)
    };
    let position = |value: Value| data.parameters.iter().position(|&parameter| parameter == value);
    if let Some((test, _)) = IdentityTest::of(body, condition) {
        let is_small = is_within(MAX_COPIED_BEFORE_GUARD, |op| op.as_call().is_none());
        return position(test.reference).filter(|_| is_small).map(|position| Tested { position, is_guard: true });
    }
    let tested = match *body.op(condition) {
        Op::Compare(comparison, left, right) if matches!(comparison.relation, Relation::Equal | Relation::NotEqual) => {
            (body.integer(right) == Some(0) && data.operations.contains(&condition)).then_some(left)?
        }
        Op::Unary(pgoc_ir::Unary::Narrow(_), flag) if data.operations.contains(&condition) => flag,
        _ => condition,
    };
    let is_small = is_within(MAX_COPIED_OPERATIONS, Op::is_pure);
    position(tested).filter(|_| is_small).map(|position| Tested { position, is_guard: false })
}
