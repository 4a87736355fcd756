//! Natural loops.

use cranelift_entity::EntitySet;

use crate::{Block, Cfg};

/// A cycle with one way in.
pub struct Loop {
    /// In reverse postorder, so the header comes first.
    pub blocks: Vec<Block>,
}

impl Loop {
    pub fn header(&self) -> Block {
        self.blocks[0]
    }
}

impl Cfg {
    /// Each comes before those within it.
    pub fn loops(&self) -> Vec<Loop> {
        self.order.iter().filter_map(|&header| self.loop_at(header)).collect()
    }

    fn loop_at(&self, header: Block) -> Option<Loop> {
        let mut pending: Vec<_> =
            self.predecessors[header].iter().copied().filter(|&it| self.is_back_edge(it, header)).collect();
        pending.first()?;
        let (mut blocks, mut seen) = (vec![header], EntitySet::new());
        seen.insert(header);
        while let Some(block) = pending.pop() {
            if self.rank[block] < self.rank[header] {
                // There is a way to the latch that avoids the header.
                return None;
            }
            if seen.insert(block) {
                blocks.push(block);
                pending.extend(&self.predecessors[block]);
            }
        }
        blocks.sort_unstable_by_key(|&block| self.rank[block]);
        Some(Loop { blocks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Body, Kind, Terminator};

    /// The loops of a graph that is given as each block's successors.
    fn loops(successors: &[&[usize]]) -> Vec<Vec<usize>> {
        let mut body = Body::new(&[Kind::I32], &[], false);
        let blocks: Vec<_> =
            std::iter::once(Body::ENTRY).chain(successors[1..].iter().map(|_| body.add_block())).collect();
        for (&block, next) in blocks.iter().zip(successors) {
            body.blocks[block].end = match **next {
                [only] => Terminator::Jump(blocks[only].into()),
                [yes, no] => Terminator::Branch {
                    condition: body.parameters()[0],
                    yes: blocks[yes].into(),
                    no: blocks[no].into(),
                },
                _ => Terminator::Unreachable,
            };
        }
        Cfg::new(&body)
            .loops()
            .iter()
            .map(|it| it.blocks.iter().map(|block| block.as_u32() as usize).collect())
            .collect()
    }

    #[test]
    fn outer_loops_come_first_and_hold_inner_ones() {
        assert_eq!(loops(&[&[1], &[2, 4], &[2, 3], &[1], &[]]), [vec![1, 2, 3], vec![2]]);
    }

    #[test]
    fn a_cycle_with_two_ways_in_is_no_loop() {
        assert!(loops(&[&[1, 2], &[2], &[1, 3], &[]]).is_empty());
    }
}
