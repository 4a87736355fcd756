//! Chooses which way a branch falls through. Cranelift takes no probabilities, but lays out a branch's `else` block next.

use cranelift_entity::SecondaryMap;
use pgoc_ir::{Block, Body, Cfg, Op, Relation, Terminator};

pub struct Order {
    /// How many loops hold each block.
    depths: SecondaryMap<Block, u32>,
}

impl Order {
    pub fn new(cfg: &Cfg) -> Self {
        let mut depths = SecondaryMap::new();
        cfg.loops().iter().flat_map(|found| &found.blocks).for_each(|&block| depths[block] += 1);
        Self { depths }
    }

    /// Whether the branch that ends a block is expected to go to `yes`.
    pub fn expects_yes(&self, body: &Body, block: Block) -> bool {
        let Terminator::Branch { condition, yes, no } = &body.blocks[block].end else { return false };
        let leaves = |to: Block| self.depths[to] < self.depths[block];
        if leaves(yes.to) != leaves(no.to) {
            return leaves(no.to);
        }
        match *body.op(*condition) {
            // A guard is there because it passes.
            Op::Compare(comparison, left, _) if matches!(body.op(left), Op::DescriptorOf(_) | Op::DelegateCode(_)) => {
                comparison.relation == Relation::Equal
            }
            // Things are seldom equal, or null. Otherwise `no` is what follows in the IL.
            Op::Compare(comparison, ..) => comparison.relation == Relation::NotEqual,
            // C# jumps over what a condition guards.
            _ => true,
        }
    }
}
