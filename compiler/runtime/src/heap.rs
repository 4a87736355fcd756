//! Allocation, and when to collect.
//!
//! Objects never move. Each size class bumps a pointer through a run of free cells; blocks are swept for the next run
//! only when one is needed, so memory is zeroed just before it is used.

use core::num::NonZeroUsize;

use pgoc_abi::{BUFFER_COUNT, Buffer, Context, HEADER_SIZE};

use crate::blocks::{BLOCK_SIZE, Blocks, CELL_SIZES, Cell, size_class};
use crate::collector::Marker;
use crate::handles::Handles;
use crate::system;

/// How much is allocated between collections: at least twice what survived, and otherwise what stays in the processor's
/// cache, unless marking would then take more than a small share of the time.
fn budget(live_bytes: usize) -> usize {
    (32 * live_bytes).clamp(512 << 10, 4 << 20).max(2 * live_bytes)
}

/// The start of the heap, which is all that a short program touches.
const SMALL_PAGES: usize = 256 << 10;
const EMPTY: Buffer = Buffer { next: 0, end: 0 };

#[unsafe(export_name = "pgo_context")]
static mut CONTEXT: Context = Context { buffers: [EMPTY; BUFFER_COUNT] };

fn buffers() -> &'static mut [Buffer; BUFFER_COUNT] {
    let context = &raw mut CONTEXT;
    unsafe { &mut (*context).buffers }
}

pub struct Heap {
    blocks: Blocks,
    pub handles: Handles,
    /// For each size class, a list of blocks that may have free cells. A link is a block's number plus one.
    with_room: [Option<NonZeroUsize>; BUFFER_COUNT],
    mark_stack: *mut usize,
    stack_top: usize,
    /// For finding faults: collect after this many allocations.
    stress: Option<usize>,
    refills: usize,
    since_collection: usize,
    /// Includes what is still in the buffers.
    handed_out: usize,
    live_bytes: usize,
    pub collections: usize,
}

impl Heap {
    pub fn new(limit: usize, stack_top: usize, stress: Option<usize>) -> Option<Self> {
        // The address space may be limited too.
        let mut sizes =
            core::iter::successors(Some(limit), |size| Some(size / 2)).take_while(|&size| size >= BLOCK_SIZE);
        // Each object is pushed on the mark stack once, and takes at least three times the room of its entry.
        let third = |size: usize| (size / 3).next_multiple_of(8);
        let reserve = |size| system::reserve(Blocks::room_for(size) + 2 * third(size));
        let (size, start) = sizes.find_map(|size| Some((size, reserve(size)?)))?;
        system::prefer_huge_pages(start + SMALL_PAGES..start + size);
        let mark_stack = start + Blocks::room_for(size);
        Some(Self {
            blocks: Blocks::new(start, size),
            handles: Handles::new(mark_stack + third(size)..mark_stack + 2 * third(size)),
            with_room: [None; BUFFER_COUNT],
            mark_stack: mark_stack as *mut usize,
            stack_top,
            stress,
            refills: 0,
            since_collection: 0,
            handed_out: 0,
            live_bytes: 0,
            collections: 0,
        })
    }

    pub fn allocated_bytes(&self) -> usize {
        self.handed_out.wrapping_sub(buffers().iter().map(|buffer| buffer.end - buffer.next).sum())
    }

    /// What survived the last collection, and what has been handed out since.
    pub fn occupied_bytes(&self) -> usize {
        self.live_bytes + self.since_collection
    }

    /// Leaves an allocation out of [`Heap::allocated_bytes`].
    pub fn discount(&mut self, size: usize) {
        self.handed_out = self.handed_out.wrapping_sub(size);
    }

    /// A zeroed object, still without its descriptor.
    #[inline]
    pub fn allocate(&mut self, size: usize) -> Option<usize> {
        let Some(class) = size_class(size) else { return self.allocate_large(size) };
        let cell_size = CELL_SIZES[class];
        if buffers()[class].next + cell_size > buffers()[class].end {
            self.refill(class)?;
        }
        let object = buffers()[class].next;
        buffers()[class].next += cell_size;
        self.discount(cell_size - size);
        Some(object)
    }

    /// Gives an exhausted buffer room for at least one object.
    #[inline(never)]
    pub fn refill(&mut self, class: usize) -> Option<()> {
        let (start, bytes) = self.collecting_if_needed(|heap| heap.free_run(class))?;
        let next = start + HEADER_SIZE as usize;
        buffers()[class] = Buffer { next, end: next + bytes };
        self.count(bytes);
        Some(())
    }

    #[inline(never)]
    fn allocate_large(&mut self, size: usize) -> Option<usize> {
        let (block, is_zero) = self.collecting_if_needed(|heap| heap.blocks.claim(size))?;
        let (start, _) = self.take_run(block, is_zero)?;
        self.count(size);
        Some(start + HEADER_SIZE as usize)
    }

    fn count(&mut self, bytes: usize) {
        self.since_collection += bytes;
        self.handed_out = self.handed_out.wrapping_add(bytes);
    }

    fn collecting_if_needed<T>(&mut self, attempt: impl Fn(&mut Self) -> Option<T>) -> Option<T> {
        self.refills += 1;
        if self.since_collection >= budget(self.live_bytes) || self.stress.is_some_and(|n| self.refills >= n) {
            self.collect();
        }
        attempt(self).or_else(|| {
            self.collect_reusing(1.0);
            attempt(self)
        })
    }

    fn free_run(&mut self, class: usize) -> Option<(usize, usize)> {
        while let Some(link) = self.with_room[class] {
            if let Some(run) = self.take_run(link.get() - 1, false) {
                return Some(run);
            }
            self.with_room[class] = self.blocks.table[link.get() - 1].next_with_room;
        }
        let (block, is_zero) = self.blocks.claim(CELL_SIZES[class])?;
        self.with_room[class] = NonZeroUsize::new(block + 1);
        self.take_run(block, is_zero)
    }

    /// The start and size of a block's next free cells, zeroed.
    fn take_run(&mut self, block: usize, is_zero: bool) -> Option<(usize, usize)> {
        let cells = self.blocks.table[block].sweep(if self.stress.is_some() { 1 } else { usize::MAX });
        let start = self.blocks.address(Cell { block, index: cells.start });
        let bytes = NonZeroUsize::new(cells.len() * self.blocks.table[block].cell_size)?.get();
        if !is_zero {
            unsafe { (start as *mut u8).write_bytes(0, bytes) };
        }
        Some((start, bytes))
    }

    /// The gaps in a crowded block are too short to repay their sweeping, so they wait until memory runs out.
    pub fn collect(&mut self) {
        self.collect_reusing(if self.stress.is_some() { 1.0 } else { 0.5 });
    }

    /// Blocks of which less than that share survives are allocated from again.
    fn collect_reusing(&mut self, share: f32) {
        self.handed_out = self.allocated_bytes();
        buffers().fill(EMPTY);
        Marker::new(&mut self.blocks, self.mark_stack).mark_all(self.stack_top, &mut self.handles);

        self.with_room.fill(None);
        self.live_bytes = 0;
        for number in (0..self.blocks.used).rev() {
            let block = &mut self.blocks.table[number];
            if block.cell_count == 0 {
                continue;
            }
            let survivors = block.keep_marked();
            self.live_bytes += survivors * block.cell_size;
            match size_class(block.cell_size) {
                _ if survivors == 0 => self.blocks.release(number),
                Some(class) if (survivors as f32) < share * block.cell_count as f32 => {
                    block.next_with_room =
                        core::mem::replace(&mut self.with_room[class], NonZeroUsize::new(number + 1));
                }
                _ => {}
            }
        }
        self.blocks.rewind();
        (self.since_collection, self.refills) = (0, 0);
        self.collections += 1;
    }
}
