//! Hoists guards out of loops that never change their receiver:
//!
//! ```text
//! loop { if a { A() } else { x() } }        becomes        if a { loop { A() } } else { loop { x() } }
//! ```
//!
//! The copy is exact, and only the guards are decided. So no other check is lost, whatever the loop's shape.

use cranelift_entity::EntitySet;
use itertools::Itertools;
use pgoc_ir::{Block, Body, Cfg, Edge, Kind, Loop, Op, Relation, Symbol, Terminator};
use rustc_hash::{FxHashMap, FxHashSet};

use super::decide::{Decider, Decision};
use crate::passes::duplicate::{copy_region, pass_through_slots};
use crate::passes::facts::IdentityTest;
use crate::passes::promote;

struct Plan {
    /// The loop, with the protected blocks that leave it.
    region: Vec<Block>,
    tests: Vec<IdentityTest>,
    /// Whether every guard is expected to pass.
    is_sure: bool,
}

/// Clones the outermost loops, of at most `max_size` operations, that repeat a guard for one of the `likely` symbols.
/// Says whether there were any.
pub fn run(
    body: &mut Body,
    likely: &FxHashMap<Symbol, Vec<Decision>>,
    max_size: usize,
    decider: &mut Decider<'_>,
) -> bool {
    let cfg = Cfg::new(body);
    let cold = cfg.cold_blocks(body);
    let (mut plans, mut taken) = (Vec::new(), EntitySet::new());
    for found in cfg.loops() {
        if let Some(plan) =
            plan(body, &cfg, &cold, &found, likely, max_size).filter(|_| !taken.contains(found.header()))
            && decider.hoist(body, &plan.region, &likely[&plan.tests[0].expected])
        {
            taken.extend(plan.region.iter().copied());
            plans.push(plan);
        }
    }
    // Each test goes in first, so that it gets its reference through a slot if an earlier loop defines that.
    let entries = plans.iter().map(|plan| add_tests(body, plan)).collect_vec();
    if !plans.is_empty() {
        pass_through_slots(body, &Cfg::new(body), plans.iter().map(|plan| &plan.region[..]));
        for (plan, slow_entry) in plans.iter().zip(entries) {
            add_slow_loop(body, plan, slow_entry);
        }
        // A slot may have been written in a protected block, which has no room for that.
        promote::run(body);
    }
    !plans.is_empty()
}

fn guard_ending(body: &Body, block: Block) -> Option<(IdentityTest, &Edge)> {
    let Terminator::Branch { condition, yes, no } = &body.blocks[block].end else { return None };
    IdentityTest::of(body, *condition).map(|(test, passes)| (test, if passes { no } else { yes }))
}

fn plan(
    body: &Body,
    cfg: &Cfg,
    cold: &EntitySet<Block>,
    found: &Loop,
    likely: &FxHashMap<Symbol, Vec<Decision>>,
    max_size: usize,
) -> Option<Plan> {
    let protected = found
        .blocks
        .iter()
        .flat_map(|&block| body.blocks[block].end.successors())
        .filter(|&it| cfg.handler(body, it).is_some());
    let region = found.blocks.iter().copied().chain(protected).unique().collect_vec();
    let operations = || body.operations(&region).filter(|(_, op)| !matches!(op, Op::Count(_)));
    if operations().nth(max_size).is_some() {
        return None;
    }
    let parameters = region.iter().flat_map(|&block| body.blocks[block].parameters.iter().copied());
    let varying: FxHashSet<_> = operations().flat_map(|(value, _)| body.results_of(value)).chain(parameters).collect();
    let guards =
        found.blocks.iter().filter(|&&block| !cold.contains(block)).filter_map(|&block| guard_ending(body, block));
    let guards = guards
        .filter(|(test, _)| likely.contains_key(&test.expected) && !varying.contains(&test.reference))
        .collect_vec();
    let is_sure = guards.iter().all(|(_, miss)| cold.contains(miss.to));
    let tests = guards.into_iter().map(|(test, _)| test).unique_by(|test| test.reference).collect_vec();
    (!tests.is_empty()).then_some(Plan { region, tests, is_sure })
}

/// Puts the tests on the way into the loop. Gives the block where they fail, which for now enters the same loop.
fn add_tests(body: &mut Body, plan: &Plan) -> Block {
    let header = plan.region[0];
    let outside = body.blocks.keys().filter(|block| !plan.region.contains(block)).collect_vec();
    let [first, slow] = [(); 2].map(|()| body.add_block());
    for block in outside {
        body.blocks[block].end.edges_mut().filter(|edge| edge.to == header).for_each(|edge| edge.to = first);
    }
    let parameters = body.blocks[header].parameters.clone();
    let enter =
        Terminator::Jump(Edge::new(header, parameters.into_iter().map(|it| body.add_parameter(first, body.kind(it)))));

    let mut block = first;
    let mut require = |body: &mut Body, condition: &dyn Fn(&mut Body, Block) -> pgoc_ir::Value| {
        let (condition, next) = (condition(body, block), body.add_block());
        body.blocks[block].end = Terminator::Branch { condition, yes: next.into(), no: slow.into() };
        block = next;
    };
    for test in &plan.tests {
        // The loop may never come to use a null.
        require(body, &|body, block| {
            let null = body.append(block, Op::Constant(0), Some(Kind::I64));
            body.append(block, Op::Compare(Relation::NotEqual.signed(), test.reference, null), Some(Kind::I32))
        });
        require(body, &|body, block| test.append_to(body, block));
    }
    (body.blocks[block].end, body.blocks[slow].end) = (enter.clone(), enter);
    body.blocks[slow].is_cold = plan.is_sure;
    slow
}

fn add_slow_loop(body: &mut Body, plan: &Plan, entry: Block) {
    let copies = copy_region(body, &plan.region);
    body.blocks[entry].end.edges_mut().for_each(|edge| edge.to = copies[0]);
    // With several tests, the others may still pass.
    if let [failed] = &plan.tests[..] {
        for block in copies {
            if let Some((_, miss)) = guard_ending(body, block).filter(|(test, _)| test == failed) {
                body.blocks[block].end = Terminator::Jump(miss.clone());
            }
        }
    }
}
