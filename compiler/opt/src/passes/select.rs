//! Replaces a branch that only chooses between a few integers with conditional moves, which cannot be mispredicted.

use pgoc_ir::{Binary, Block, Body, Cfg, Edge, Op, Terminator, Unary};

/// Of the work that is now done whichever way the branch would have gone: its arms' operations, and the moves.
const MAX_COST: usize = 3;

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut changed = false;
    for &block in &cfg.order {
        let Terminator::Branch { condition, yes, no } = body.blocks[block].end.clone() else { continue };
        let [(yes_arm, yes), (no_arm, no)] = [yes, no].map(|edge| through_arm(body, &cfg, edge));
        let arms = || yes_arm.into_iter().chain(no_arm);
        let choices = || yes.arguments.iter().zip(&no.arguments).filter(|(a, b)| a != b);
        let work = arms().flat_map(|arm| &body.blocks[arm].operations).filter(|&&it| body.integer(it).is_none());
        if yes.to != no.to
            || matches!(body.op(condition), Op::IsInstance(..))
            || choices().any(|(&choice, _)| body.kind(choice).is_float())
            || work.count() + choices().count() > MAX_COST
        {
            continue;
        }
        for arm in arms() {
            let operations = std::mem::take(&mut body.blocks[arm]).operations;
            body.blocks[block].operations.extend(operations);
        }
        let choose = |(&yes, &no)| {
            if yes == no { yes } else { body.append(block, Op::Select { condition, yes, no }, body.result(yes)) }
        };
        let joined = Edge::new(yes.to, yes.arguments.iter().zip(&no.arguments).map(choose));
        body.blocks[block].end = Terminator::Jump(joined);
        changed = true;
    }
    changed
}

/// The block on an edge, if that is safe to run regardless, and the edge to what follows.
fn through_arm(body: &Body, cfg: &Cfg, edge: Edge) -> (Option<Block>, Edge) {
    let arm = &body.blocks[edge.to];
    let is_cheap = |&value| {
        use Binary::*;
        body.result(value).is_some_and(|kind| !kind.is_float())
            && match *body.op(value) {
                Op::Constant(_) | Op::Address(_) => true,
                Op::Unary(op, _) => {
                    matches!(op, Unary::Negate | Unary::Not | Unary::Narrow(_) | Unary::SignExtend | Unary::ZeroExtend)
                }
                Op::Binary(op, ..) => op.is_shift() || matches!(op, Add | Subtract | And | Or | Xor),
                _ => false,
            }
    };
    match &arm.end {
        Terminator::Jump(onward)
            if cfg.predecessors[edge.to].len() == 1
                && arm.parameters.is_empty()
                && !arm.is_cold
                && arm.operations.iter().all(is_cheap) =>
        {
            (Some(edge.to), onward.clone())
        }
        _ => (None, edge),
    }
}
