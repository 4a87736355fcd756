//! Settles the order of blocks, so that code generation has only to follow probabilities and cold marks. A branch that
//! no profile has decided goes by rule.

use cranelift_entity::SecondaryMap;
use pgoc_contract::Knobs;
use pgoc_ir::{Block, Body, Cfg, Edge, Op, Relation, Terminator, Value, Weight};

/// What a rule gives the side that it expects. It matters only that this is more than half.
const EXPECTED: f64 = 0.6;
/// A probability that is closer than this to one half decides nothing.
const LEAST_BIAS: f64 = 0.05;

/// Afterwards, each two-way branch has a likelier side, and the blocks that are seldom entered are cold.
pub fn prepare_layout(body: &mut Body, knobs: &Knobs) {
    let (cfg, mut depths) = (Cfg::new(body), SecondaryMap::<Block, u32>::new());
    cfg.loops().iter().flat_map(|found| &found.blocks).for_each(|&block| depths[block] += 1);
    let is_seldom =
        |edge: &Edge| edge.probability.is_some_and(|it| 100.0 * it.get() < knobs.out_of_line_likelihood.get());
    for &block in &cfg.order {
        let is_seldom_from = |&from: &Block| {
            let end = &body.blocks[from].end;
            // The way out of a loop is seldom taken, and yet taken each time that the loop is entered.
            depths[block] >= depths[from] && end.edges().filter(|edge| edge.to == block).all(is_seldom)
        };
        let is_cold = block != Body::ENTRY && cfg.predecessors[block].iter().all(is_seldom_from);
        body.blocks[block].is_cold |= is_cold;
        let Terminator::Branch { condition, yes, no } = &body.blocks[block].end else { continue };
        if yes.probability.is_some_and(|it| (it.get() - 0.5).abs() >= LEAST_BIAS) {
            continue;
        }
        let leaves_loop = |to: Block| depths[to] < depths[block];
        let expects_yes =
            if leaves_loop(yes.to) == leaves_loop(no.to) { is_expected(body, *condition) } else { leaves_loop(no.to) };
        for (edge, is_expected) in body.blocks[block].end.edges_mut().zip([expects_yes, !expects_yes]) {
            edge.probability = Some(Weight::new(if is_expected { EXPECTED } else { 1.0 - EXPECTED }));
        }
    }
}

fn is_expected(body: &Body, condition: Value) -> bool {
    match *body.op(condition) {
        // A guard is there because it passes.
        Op::Compare(comparison, left, _) if matches!(body.op(left), Op::DescriptorOf(_) | Op::DelegateCode(_)) => {
            comparison.relation == Relation::Equal
        }
        // Things are seldom equal, or null. Otherwise the side that is not taken is what follows in the IL.
        Op::Compare(comparison, ..) => comparison.relation == Relation::NotEqual,
        // C# jumps over what a condition guards.
        _ => true,
    }
}
