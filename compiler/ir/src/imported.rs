//! A method's body, with what importing it showed about its IL.

use std::sync::Arc;

use crate::{Body, Op, Terminator};

#[derive(Clone)]
pub struct Imported {
    pub body: Body,
    /// How much of the IL was reached.
    pub il_bytes: u32,
    /// Whether each instruction was.
    pub is_reached: Arc<[bool]>,
}

impl Imported {
    pub fn has_trap(&self) -> bool {
        self.body.blocks.values().flat_map(|block| &block.operations).any(|&it| matches!(self.body.op(it), Op::Trap(_)))
    }

    pub fn can_return(&self) -> bool {
        self.body.blocks.values().any(|block| matches!(block.end, Terminator::Return(_)))
    }
}
