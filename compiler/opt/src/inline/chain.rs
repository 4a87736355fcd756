//! Chains guards that follow one another closely:
//!
//! ```text
//! if a { A() } else { x() }                       if a { A(); S; if b { B(); goto done } }
//! S                                 becomes       else { x(); S }
//! if b { B() } else { y() }                       y()
//! ```
//!
//! The likely path then has no join in it, so what the first guard and its inlined callee show can decide the second.

use pgoc_ir::{Block, Body, Cfg, Op, Terminator};

use crate::passes::duplicate::{copy_for, pass_through_slots};

/// About one statement, which is what RyuJIT copies.
const MAX_COPIED_OPERATIONS: usize = 16;

pub struct Link {
    /// The first guard's fallback, which jumps to `between`.
    pub from: Block,
    /// It ends in the second guard.
    pub between: Block,
    /// The second guard's fallback.
    pub to: Block,
}

impl Link {
    pub fn is_possible(&self, body: &Body) -> bool {
        let between = || {
            body.blocks[self.between].operations.iter().map(|&it| body.op(it)).filter(|op| !matches!(op, Op::Count(_)))
        };
        matches!(&body.blocks[self.from].end, Terminator::Jump(edge) if edge.to == self.between)
            && between().nth(MAX_COPIED_OPERATIONS).is_none()
            && between().all(|op| op.as_call().is_none())
    }
}

pub fn run(body: &mut Body, links: &[Link]) {
    pass_through_slots(body, &Cfg::new(body), links.iter().map(|link| std::slice::from_ref(&link.between)));
    for link in links {
        let Terminator::Jump(edge) = body.blocks[link.from].end.clone() else {
            unreachable!("a fallback ends in a jump")
        };
        let copy = copy_for(body, &edge);
        body.blocks[copy].end = Terminator::Jump(link.to.into());
        body.blocks[link.from].end = Terminator::Jump(copy.into());
    }
}
