//! The shape of a body's control flow. Any change to a terminator's targets makes it stale.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::{Block, Body, Handler, Terminator};

pub struct Cfg {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    /// One entry for each edge from a reachable block.
    pub predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Position in `order`.
    pub(crate) rank: SecondaryMap<Block, u32>,
}

impl Cfg {
    pub fn new(body: &Body) -> Self {
        let mut order = Vec::new();
        let mut seen = EntitySet::with_capacity(body.blocks.len());
        seen.insert(Body::ENTRY);
        let mut path = vec![(Body::ENTRY, body.blocks[Body::ENTRY].end.successors())];
        while let Some((block, successors)) = path.last_mut() {
            // Visiting the last successor first puts the first one first in the result.
            match successors.rfind(|&successor| seen.insert(successor)) {
                Some(next) => path.push((next, body.blocks[next].end.successors())),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();

        let mut predecessors = SecondaryMap::<_, SmallVec<_>>::with_capacity(body.blocks.len());
        let mut rank = SecondaryMap::with_capacity(body.blocks.len());
        for (position, &block) in (0..).zip(&order) {
            rank[block] = position;
            body.blocks[block].end.successors().for_each(|successor| predecessors[successor].push(block));
        }
        Self { order, predecessors, rank }
    }

    /// Whether an edge between the two closes a cycle.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// The immediate dominator of each reachable block but the entry, by Cooper, Harvey and Kennedy's method.
    pub fn dominators(&self) -> SecondaryMap<Block, Option<Block>> {
        let mut parents = SecondaryMap::<Block, Option<Block>>::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let placed =
                    self.predecessors[block].iter().copied().filter(|&it| it == Body::ENTRY || parents[it].is_some());
                let parent = placed.reduce(|mut a, mut b| {
                    while a != b {
                        let deeper = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
                        *deeper = parents[*deeper].expect("only the entry has no dominator");
                    }
                    a
                });
                changed |= std::mem::replace(&mut parents[block], parent) != parent;
            }
        }
        parents
    }

    /// For each block, the joins where its dominance ends.
    pub fn dominance_frontiers(&self) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
        let parents = self.dominators();
        let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        for &join in self.order.iter().filter(|&&block| self.predecessors[block].len() > 1) {
            for &from in &self.predecessors[join] {
                let mut runner = Some(from);
                while let Some(block) =
                    runner.filter(|&it| runner != parents[join] && frontiers[it].last() != Some(&join))
                {
                    frontiers[block].push(join);
                    runner = parents[block];
                }
            }
        }
        frontiers
    }

    /// The dominator tree in preorder, with each block's depth. Every block follows its forward predecessors.
    pub fn dominator_preorder(&self) -> Vec<(Block, usize)> {
        let parents = self.dominators();
        let mut children = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        for &block in self.order.iter().rev() {
            if let Some(parent) = parents[block] {
                children[parent].push(block);
            }
        }
        let (mut preorder, mut pending) = (Vec::with_capacity(self.order.len()), vec![(Body::ENTRY, 0)]);
        while let Some((block, depth)) = pending.pop() {
            preorder.push((block, depth));
            pending.extend(children[block].iter().map(|&child| (child, depth + 1)));
        }
        preorder
    }

    /// The handler of a protected block.
    pub fn handler<'a>(&self, body: &'a Body, block: Block) -> Option<&'a Handler> {
        match &body.blocks[*self.predecessors[block].first()?].end {
            Terminator::Try { protected, handler } if protected.to == block => Some(handler),
            _ => None,
        }
    }

    /// The blocks that can only end in a throw, or that only an exception or a cold block leads to.
    pub fn cold_blocks(&self, body: &Body) -> EntitySet<Block> {
        let mut doomed = EntitySet::new();
        for &block in self.order.iter().rev() {
            let end = &body.blocks[block].end;
            if !matches!(end, Terminator::Return(_)) && normal_successors(end).all(|next| doomed.contains(next)) {
                doomed.insert(block);
            }
        }
        let mut hot = EntitySet::new();
        let mut pending = vec![Body::ENTRY];
        while let Some(block) = pending.pop() {
            if !doomed.contains(block) && !body.blocks[block].is_cold && hot.insert(block) {
                pending.extend(normal_successors(&body.blocks[block].end));
            }
        }
        let mut cold = EntitySet::new();
        cold.extend(self.order.iter().copied().filter(|&block| !hot.contains(block)));
        cold
    }

    /// The blocks that may run more than once in a call: all those between the two ends of a back edge.
    pub fn looping_blocks(&self) -> EntitySet<Block> {
        let mut looping = EntitySet::new();
        let mut loop_end = None;
        for &block in &self.order {
            let latches = self.predecessors[block].iter().filter(|&&from| self.is_back_edge(from, block));
            loop_end = loop_end.max(latches.map(|&latch| self.rank[latch]).max());
            if loop_end >= Some(self.rank[block]) {
                looping.insert(block);
            }
        }
        looping
    }
}

fn normal_successors(end: &Terminator) -> impl Iterator<Item = Block> {
    end.successors().take(if matches!(end, Terminator::Try { .. }) { 1 } else { usize::MAX })
}
