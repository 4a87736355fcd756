//! Zeroes every struct with references that stays in the frame, in the prolog.
//!
//! Our collector does not need it. RyuJIT's does, and that cost on every call is why an inline on a cold path can slow
//! a method down, so experiments would mislead without it.

use itertools::Itertools;
use pgoc_ir::{Body, Cfg, Op};

pub fn run(body: &mut Body) {
    let cfg = Cfg::new(body);
    let in_frame = body
        .operations(&cfg.order)
        .filter_map(|(_, op)| if let Op::SlotAddress(slot) = *op { Some(slot) } else { None });
    let zeroed = in_frame.filter(|&slot| body.slots[slot].is_gc_struct).unique().collect_vec();

    // The prolog stands in only for a slot's one zeroing, if that runs at most once. Where the passes have copied it,
    // another copy may have run first.
    let clears = body
        .operations(&cfg.order)
        .filter_map(|(_, op)| if let Op::ClearSlot(slot) = *op { Some(slot) } else { None })
        .counts();
    let looping = cfg.looping_blocks();
    for &block in cfg.order.iter().filter(|&&block| !looping.contains(block)) {
        let mut operations = std::mem::take(&mut body.blocks[block].operations);
        operations.retain(|&value| {
            !matches!(*body.op(value), Op::ClearSlot(slot) if body.slots[slot].is_gc_struct && clears[&slot] == 1)
        });
        body.blocks[block].operations = operations;
    }
    let prolog = zeroed.into_iter().map(|slot| body.create(Op::ClearSlot(slot), None)).collect_vec();
    body.blocks[Body::ENTRY].operations.splice(0..0, prolog);
}
