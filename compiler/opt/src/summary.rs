//! Reports a body's calls and allocations to the analysis, with static estimates of how often each runs.

use cranelift_entity::SecondaryMap;
use pgoc_analysis::{CallSummary, Called, Dispatch, Summary, loop_weight};
use pgoc_ir::{Block, Body, Call, Callee, Cfg, Op, Terminator};
use pgoc_types::Method;

use crate::import::Imported;

/// `None` for a direct call, or one through a pointer.
pub fn dispatch(call: &Call) -> Option<Dispatch> {
    match call.callee {
        Callee::Virtual(selector) => Some(Dispatch::Virtual(selector, call.site.receiver.unwrap_or(selector.owner()))),
        Callee::Delegate(invoke) => Some(Dispatch::Delegate(invoke)),
        _ => None,
    }
}

pub fn summarize(method: Method, imported: &Imported) -> Summary {
    let (body, cfg) = (&imported.body, Cfg::new(&imported.body));
    let weights = block_weights(body, &cfg, loop_weight(method));
    let (mut calls, mut allocations) = (Vec::new(), Vec::new());
    for &block in &cfg.order {
        let weight = weights[block];
        for (_, op) in body.operations(&[block]) {
            match *op {
                Op::New(class) | Op::NewArray(class, _) => allocations.push((class, weight)),
                Op::Call(ref call) => {
                    let called = if let Callee::Direct(it) = call.callee {
                        Some(Called::Direct(it))
                    } else {
                        dispatch(call).map(Called::Indirect)
                    };
                    calls.extend(called.map(|called| CallSummary { il_offset: call.site.il_offset, called, weight }));
                }
                _ => {}
            }
        }
    }
    calls.sort_by_key(|call| call.il_offset);
    Summary { calls, allocations, is_reached: imported.is_reached.clone() }
}

/// A loop runs `turns` times, other branches go each way equally often, and nothing leads to a throw.
fn block_weights(body: &Body, cfg: &Cfg, turns: f64) -> SecondaryMap<Block, f64> {
    let (mut depths, mut is_header) = (SecondaryMap::<Block, i32>::new(), SecondaryMap::<Block, bool>::new());
    for found in cfg.loops() {
        is_header[found.header()] = true;
        found.blocks.iter().for_each(|&block| depths[block] += 1);
    }
    // In a method that always throws, nothing is colder than anything else.
    let cold = Some(cfg.cold_blocks(body)).filter(|cold| !cold.contains(Body::ENTRY)).unwrap_or_default();

    let mut weights = SecondaryMap::<Block, f64>::new();
    weights[Body::ENTRY] = 1.0;
    for &block in &cfg.order {
        weights[block] =
            f64::min(weights[block] * if is_header[block] { turns } else { 1.0 }, turns.powi(depths[block].min(16)));
        let end = &body.blocks[block].end;
        let odds = |next: Block| match end {
            Terminator::Try { protected, .. } if protected.to != next => 0.0,
            _ if cold.contains(next) => 0.0,
            _ if depths[next] < depths[block] => 1.0 / (turns - 1.0),
            _ => 1.0,
        };
        let total: f64 = end.successors().map(odds).sum();
        for next in end.successors().filter(|&next| odds(next) > 0.0 && !cfg.is_back_edge(block, next)) {
            weights[next] += weights[block] * odds(next) / total;
        }
    }
    weights
}
