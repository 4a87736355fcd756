//! Cuts a block at a call, and puts other code in the call's place.

use cranelift_entity::EntitySet;
use pgoc_ir::{Block, Body, Call, Edge, Handler, Op, Position, Terminator};

use super::Location;

fn position(body: &Body, location: &Location) -> usize {
    let operations = &body.blocks[location.block].operations;
    operations.iter().position(|&value| value == location.call).expect("a location names the block of its call")
}

/// Removes a call. Its block is left open, and what followed moves to a new block that takes the results as parameters.
pub fn remove_call(body: &mut Body, location: &Location) -> Block {
    let rest = body.split(location.block, position(body, location) + 1);
    body.blocks[location.block].operations.pop();
    for result in body.results_of(location.call) {
        *body.op_mut(result) = Op::Parameter;
        body.blocks[rest].parameters.push(result);
    }
    rest
}

/// Cuts off what follows a call that never returns, and gives that block. `None` if nothing follows.
pub fn end_after(body: &mut Body, location: &Location) -> Option<Block> {
    let (next, block) = (position(body, location) + 1, &body.blocks[location.block]);
    (next < block.operations.len() || block.end != Terminator::Unreachable).then(|| body.split(location.block, next))
}

/// Replaces a call with the callee's body. Gives the block that follows it.
pub fn inline(body: &mut Body, location: &Location, call: &Call, callee: &Body, inline: u32) -> Block {
    let rest = remove_call(body, location);

    let blocks = body.append_body(callee);
    body.blocks[location.block].end = Terminator::Jump(Edge::new(blocks[0], call.arguments.iter().copied()));

    let mut protected = EntitySet::new();
    for &block in &blocks {
        for value in body.blocks[block].operations.clone() {
            body.set_position(value, body.position(value).map(|own| Position { inline: Some(inline), ..own }));
            if let Op::Call(inner) = body.op_mut(value) {
                inner.site.inline = Some(inline);
                inner.site.weight = inner.site.weight.zip(call.site.weight).map(|(own, outer)| own.times(outer.get()));
                inner.site.is_in_loop |= call.site.is_in_loop;
                inner.site.is_in_try |= call.site.is_in_try;
                inner.site.is_in_catch |= call.site.is_in_catch;
            }
        }
        match &mut body.blocks[block].end {
            Terminator::Return(results) => {
                body.blocks[block].end = Terminator::Jump(Edge::new(rest, results.iter().copied()))
            }
            Terminator::Try { protected: edge, handler } => {
                protected.insert(edge.to);
                let outer = location.handler.iter().flat_map(|outer| outer.catchers.iter());
                handler.catchers = handler.catchers.iter().chain(outer).copied().collect();
            }
            _ => {}
        }
    }
    for &block in blocks.iter().filter(|&&block| !protected.contains(block)) {
        protect(body, block, location.handler.as_ref());
    }
    rest
}

/// Sends the exceptions of a block's operations to the handler, if there is one.
pub fn protect(body: &mut Body, mut block: Block, handler: Option<&Handler>) {
    let Some(handler) = handler else { return };
    while let Some(position) = body.blocks[block].operations.iter().position(|&value| body.op(value).can_throw()) {
        let protected = body.split(block, position);
        let rest = body.split(protected, 1);
        body.blocks[block].end = Terminator::Try { protected: protected.into(), handler: handler.clone() };
        body.blocks[protected].end = Terminator::Jump(rest.into());
        block = rest;
    }
}
