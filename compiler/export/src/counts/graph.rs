//! A method's basic blocks as RyuJIT makes them, and the edges whose counts it expects.
//!
//! The JIT walks a spanning tree of the blocks, reads the counts of the edges that are not in it, and works out the
//! others. If a profile counts an edge of the tree, the JIT drops all of that method's counts. So this follows its
//! `WalkSpanningTree` step by step.

use itertools::Itertools;
use pgoc_types::il::{ClauseKind, Instruction, MethodIl, Op};

/// A block is known by its position, and the method's entry is the first.
pub(super) struct Graph {
    /// In order of IL offset.
    pub blocks: Vec<Block>,
    /// The first blocks of the method and of each `finally`.
    pub entries: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Block {
    pub offset: u32,
    /// Each once, in the JIT's order.
    pub successors: Vec<usize>,
    /// If it ends the method or a `finally`, the entry of that. The JIT counts this as an edge.
    pub returns_to: Option<usize>,
    /// How many jumps lead to it. Each case of a switch is one.
    references: usize,
}

impl Graph {
    /// `None` if an edge that needs a count may lead to a block that the JIT adds, since that has no IL offset.
    pub fn new(il: &MethodIl) -> Option<Self> {
        let starts = block_starts(il);
        let blocks = starts.iter().map(|&offset| Block { offset, ..Block::default() }).collect();
        let mut graph = Self { blocks, entries: vec![0] };
        let finallies = il.clauses.iter().filter(|clause| clause.kind == ClauseKind::Finally);
        graph.entries.extend(finallies.map(|clause| graph.block_at(clause.handler.start)).collect_vec());
        for (block, end) in starts.iter().copied().skip(1).chain([il.size]).enumerate() {
            let last = il.instructions.partition_point(|it| it.offset < end) - 1;
            graph.connect(il, block, &il.instructions[last], end);
        }

        // The JIT puts an empty block before a `try` that starts where another region does.
        let tries = il.clauses.iter().map(|clause| &clause.protected).unique();
        let regions = tries.chain(il.clauses.iter().map(|clause| &clause.handler));
        let mut shared_starts = regions.map(|region| graph.block_at(region.start)).duplicates();
        let is_counted = |block: usize| graph.entries.contains(&block) || graph.blocks[block].references > 1;
        (!shared_starts.any(is_counted)).then_some(graph)
    }

    fn block_at(&self, offset: u32) -> usize {
        self.blocks.partition_point(|block| block.offset <= offset) - 1
    }

    fn connect(&mut self, il: &MethodIl, block: usize, last: &Instruction, end: u32) {
        let next = Some(end).filter(|&end| last.op.falls_through() && end < il.size);
        let jumps = last.op.targets().iter().copied();
        let targets = match last.op {
            Op::Switch(_) => jumps.chain(next).collect_vec(),
            _ => next.into_iter().chain(jumps).collect_vec(),
        };
        let targets = targets.into_iter().map(|offset| self.block_at(offset)).collect_vec();
        targets.iter().for_each(|&target| self.blocks[target].references += 1);
        self.blocks[block].successors = targets.into_iter().unique().collect();
        self.blocks[block].returns_to = match last.op {
            Op::Return | Op::Jump(_) => Some(0),
            Op::EndFinally => {
                let innermost = il.clauses.iter().find(|clause| clause.handler.contains(&last.offset));
                innermost.map(|clause| self.block_at(clause.handler.start))
            }
            _ => None,
        };
    }

    /// The edges that are not in the spanning tree. Those that only an exception leads to are left out.
    pub fn counted_edges(&self) -> Vec<(usize, usize)> {
        let mut is_marked = (0..self.blocks.len()).map(|block| self.entries.contains(&block)).collect_vec();
        let mut stack = self.entries.iter().copied().rev().collect_vec();
        let mut counted = Vec::new();
        while let Some(from) = stack.pop() {
            let block = &self.blocks[from];
            counted.extend(block.returns_to.map(|entry| (from, entry)));
            for &to in block.successors.iter().rev().sorted_by_key(|&&to| self.blocks[to].references != 1) {
                if is_marked[to] {
                    counted.push((from, to));
                } else {
                    is_marked[to] = true;
                    stack.push(to);
                }
            }
        }
        counted
    }
}

fn block_starts(il: &MethodIl) -> Vec<u32> {
    let mut starts = vec![0];
    let ends = il.instructions.iter().skip(1).map(|next| next.offset).chain([il.size]);
    for (Instruction { op, .. }, end) in il.instructions.iter().zip(ends) {
        // The JIT ignores a jump to the next instruction.
        if op.ends_block() && !matches!(*op, Op::Branch(target) if target == end) {
            starts.push(end);
            starts.extend(op.targets());
        }
    }
    starts.extend(il.clauses.iter().flat_map(|clause| [clause.protected.start, clause.handler.start]));
    starts.into_iter().filter(|&start| start < il.size).sorted().dedup().collect()
}
