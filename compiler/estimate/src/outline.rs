//! The basic blocks and loops of a method's IL. Estimates are made on these, since a prior and an exported profile can
//! name only IL offsets.

use std::ops::Range;

use itertools::Itertools;
use pgoc_types::il::{ClauseKind, Instruction, MethodIl, Op};
use smallvec::SmallVec;

/// A block is known by its position, and the entry is the first.
pub(crate) struct Outline {
    /// In order of IL offset.
    pub blocks: Vec<IlBlock>,
    /// The blocks that can run and are not cold, in reverse postorder.
    pub order: Vec<usize>,
    /// Each comes before those within it.
    pub loops: Vec<IlLoop>,
}

#[derive(Default)]
pub(crate) struct IlBlock {
    pub offset: u32,
    /// The offset of its last instruction.
    pub branch: u32,
    pub instructions: Range<usize>,
    /// Each once, in order of IL offset.
    pub successors: SmallVec<[usize; 2]>,
    /// The `finally` handlers of the regions that it starts, which run as often as it does.
    pub handlers: SmallVec<[usize; 2]>,
    /// Its position in the order, if it is there.
    pub rank: Option<usize>,
    /// The innermost loop that holds it.
    pub innermost_loop: Option<usize>,
    /// The constant that its branch compares with.
    pub bound: Option<i32>,
}

pub(crate) struct IlLoop {
    /// In reverse postorder, so the header comes first.
    pub blocks: Vec<usize>,
}

impl Outline {
    /// One block, for a method that has no IL to read.
    pub fn straight() -> Self {
        Self { blocks: vec![IlBlock { rank: Some(0), ..IlBlock::default() }], order: vec![0], loops: Vec::new() }
    }

    /// `is_reached` is by instruction. `leads_to_throw` says whether the call at an offset is known to.
    pub fn new(il: &MethodIl, is_reached: &[bool], leads_to_throw: impl Fn(u32) -> bool) -> Self {
        let mut outline = Self { blocks: split(il), order: Vec::new(), loops: Vec::new() };
        outline.connect(il);
        let is_reached = outline.blocks.iter().map(|block| is_reached[block.instructions.start]).collect_vec();
        outline.sort(|block| is_reached[block]);

        let mut is_cold = is_reached.iter().map(|&it| !it).collect_vec();
        for &position in outline.order.iter().rev() {
            let block = &outline.blocks[position];
            let throws = |it: &Instruction| matches!(it.op, Op::Throw | Op::Rethrow) || leads_to_throw(it.offset);
            is_cold[position] = il.instructions[block.instructions.clone()].iter().any(throws)
                || (!block.successors.is_empty() && block.successors.iter().all(|&next| is_cold[next]));
        }
        // In a method that always throws, nothing is colder than anything else.
        if !is_cold[0] {
            outline.sort(|block| !is_cold[block]);
        }
        outline.find_loops();
        outline
    }

    /// The block that holds the instruction at an offset.
    pub fn block_at(&self, offset: u32) -> usize {
        self.blocks.partition_point(|block| block.offset <= offset) - 1
    }

    /// Whether an edge between the two closes a cycle.
    pub fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.blocks[to].rank <= self.blocks[from].rank
    }

    /// Whether an edge between the two leaves the innermost loop of the first.
    pub fn leaves_loop(&self, from: usize, to: usize) -> bool {
        let holds = |found: &IlLoop| {
            found.blocks.binary_search_by_key(&self.blocks[to].rank, |&it| self.blocks[it].rank).is_ok()
        };
        self.blocks[from].innermost_loop.is_some_and(|found| !holds(&self.loops[found]))
    }

    fn connect(&mut self, il: &MethodIl) {
        for position in 0..self.blocks.len() {
            let last = &il.instructions[self.blocks[position].instructions.end - 1].op;
            let next = Some(position + 1).filter(|&next| last.falls_through() && next < self.blocks.len());
            let targets = last.targets().iter().map(|&target| self.block_at(target));
            self.blocks[position].successors = targets.chain(next).sorted().dedup().collect();
        }
        for clause in il.clauses.iter().filter(|clause| clause.kind == ClauseKind::Finally) {
            let [start, handler] = [clause.protected.start, clause.handler.start].map(|offset| self.block_at(offset));
            self.blocks[start].handlers.push(handler);
        }
    }

    fn sort(&mut self, is_wanted: impl Fn(usize) -> bool) {
        let onward = |block: usize| self.blocks[block].successors.iter().chain(&self.blocks[block].handlers).copied();
        self.order =
            crate::graph::reverse_postorder(self.blocks.len(), [0], |it| onward(it).filter(|&next| is_wanted(next)));
        self.blocks.iter_mut().for_each(|block| block.rank = None);
        for (rank, &block) in self.order.iter().enumerate() {
            self.blocks[block].rank = Some(rank);
        }
    }

    /// A loop may have a second way in, as an iterator's does where it resumes.
    fn find_loops(&mut self) {
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); self.blocks.len()];
        for &block in &self.order {
            self.blocks[block].successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        let mut last_loop = vec![None; self.blocks.len()];
        for &header in &self.order {
            let mut pending =
                predecessors[header].iter().copied().filter(|&it| self.is_back_edge(it, header)).collect_vec();
            if pending.is_empty() {
                continue;
            }
            let (number, mut blocks) = (Some(self.loops.len()), vec![header]);
            last_loop[header] = number;
            while let Some(block) = pending.pop() {
                if last_loop[block] != number && self.blocks[block].rank > self.blocks[header].rank {
                    last_loop[block] = number;
                    blocks.push(block);
                    pending.extend(&predecessors[block]);
                }
            }
            blocks.sort_unstable_by_key(|&block| self.blocks[block].rank);
            self.loops.push(IlLoop { blocks });
        }
        self.blocks.iter_mut().zip(last_loop).for_each(|(block, found)| block.innermost_loop = found);
    }
}

fn split(il: &MethodIl) -> Vec<IlBlock> {
    let targets = il.instructions.iter().flat_map(|it| it.op.targets().iter().copied());
    let regions = il.clauses.iter().flat_map(|clause| [clause.protected.start, clause.handler.start]);
    let after_branches = il.instructions.iter().positions(|it| it.op.ends_block()).map(|position| position + 1);
    let starts = targets.chain(regions).filter_map(|offset| il.position(offset)).chain(after_branches);
    let block = |(start, end): (usize, usize)| IlBlock {
        offset: il.instructions[start].offset,
        branch: il.instructions[end - 1].offset,
        instructions: start..end,
        bound: match &il.instructions[start..end] {
            [
                ..,
                Instruction { op: Op::Int32(bound), .. },
                Instruction { op: Op::BranchCompare(how, target), offset, .. },
            ] if target <= offset && how.relation == pgoc_ir::Relation::Less => Some(*bound),
            _ => None,
        },
        ..IlBlock::default()
    };
    starts.chain([0, il.instructions.len()]).sorted().dedup().tuple_windows().map(block).collect()
}
