//! Moves a loop's test from its top to its bottom, so that a turn takes one branch and not two:
//!
//! ```text
//! while c { body }        becomes        if c { do { body } while c }
//! ```
//!
//! The copy before the loop also settles, once, whatever null checks and lengths the test would repeat.

use cranelift_entity::EntitySet;
use pgoc_ir::{Block, Body, Cfg, Loop, Op, Terminator};

use super::duplicate::{copy_for, pass_through_slots};

const MAX_COPIED_OPERATIONS: usize = 10;

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let cold = cfg.cold_blocks(body);
    let mut headers = EntitySet::<Block>::new();
    let mut entries = Vec::new();
    for found in cfg.loops().iter().filter(|found| !cold.contains(found.header()) && is_top_tested(body, &cfg, found)) {
        let outside = cfg.predecessors[found.header()].iter().filter(|&&from| !cfg.is_back_edge(from, found.header()));
        // Copying one header changes the edges of another next to it.
        if let [from] = outside.copied().collect::<Vec<_>>()[..]
            && !headers.contains(from)
            && !matches!(body.blocks[from].end, Terminator::Try { .. })
        {
            headers.insert(found.header());
            entries.push((from, found.header()));
        }
    }
    if entries.is_empty() {
        return false;
    }
    pass_through_slots(body, &cfg, entries.iter().map(|(_, header)| std::slice::from_ref(header)));
    for (from, header) in entries {
        let mut end = std::mem::take(&mut body.blocks[from].end);
        end.edges_mut().filter(|edge| edge.to == header).for_each(|edge| edge.redirect(copy_for(body, edge).into()));
        body.blocks[from].end = end;
    }
    true
}

fn is_top_tested(body: &Body, cfg: &Cfg, found: &Loop) -> bool {
    let header = &body.blocks[found.header()];
    let exits = |block: Block| {
        let end = &body.blocks[block].end;
        matches!(end, Terminator::Branch { .. }) && end.successors().any(|next| !found.blocks.contains(&next))
    };
    let mut latches = cfg.predecessors[found.header()].iter().filter(|&&from| cfg.is_back_edge(from, found.header()));
    let is_free = |op: &Op| matches!(op, Op::Constant(_) | Op::Address(_) | Op::SlotAddress(_) | Op::Count(_));
    let operations = || header.operations.iter().map(|&value| body.op(value)).filter(|op| !is_free(op));
    exits(found.header())
        && !latches.any(|&latch| exits(latch))
        && operations().nth(MAX_COPIED_OPERATIONS).is_none()
        && operations().all(|op| op.as_call().is_none())
}
