//! The heap's address space: equal blocks, each free, cut into cells of one size, or part of one large cell.

use core::ops::Range;

use pgoc_abi::{BUFFER_COUNT, HEADER_SIZE, MAX_INLINE_SIZE, MIN_OBJECT_SIZE};

pub const BLOCK_SIZE: usize = 16 * 1024;
const BITMAP_WORDS: usize = (BLOCK_SIZE / MIN_OBJECT_SIZE as usize).div_ceil(64);
const EXACT_CLASSES: usize = MAX_INLINE_SIZE as usize / 8 + 1;

/// The cell size of each size class. Small sizes have one each; the rest divide a block with little left over.
pub const CELL_SIZES: [usize; BUFFER_COUNT] = {
    let cells_per_block: [usize; BUFFER_COUNT - EXACT_CLASSES] =
        [56, 48, 40, 32, 28, 24, 20, 16, 14, 12, 10, 8, 7, 6, 5, 4, 3, 2, 1];
    let mut sizes = [0; BUFFER_COUNT];
    let mut class = 0;
    while class < BUFFER_COUNT {
        sizes[class] =
            if class < EXACT_CLASSES { class * 8 } else { BLOCK_SIZE / cells_per_block[class - EXACT_CLASSES] / 8 * 8 };
        class += 1;
    }
    sizes
};

/// `None` if the object needs more than a block.
pub fn size_class(size: usize) -> Option<usize> {
    if size <= MAX_INLINE_SIZE as usize {
        return Some(size / 8);
    }
    Some(EXACT_CLASSES + CELL_SIZES[EXACT_CLASSES..].partition_point(|&cell| cell < size))
        .filter(|&it| it < BUFFER_COUNT)
}

#[derive(Clone, Copy, Default)]
pub struct Bitmap([u64; BITMAP_WORDS]);

impl Bitmap {
    pub fn get(&self, bit: usize) -> bool {
        self.0[bit / 64] >> (bit % 64) & 1 == 1
    }

    pub fn set(&mut self, bit: usize) {
        self.0[bit / 64] |= 1 << (bit % 64);
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The first bit in the range that equals `wanted`, or the range's end.
    fn find(&self, wanted: bool, mut bits: Range<usize>) -> usize {
        while bits.start < bits.end {
            let word = self.0[bits.start / 64];
            let rest = (if wanted { word } else { !word }) >> (bits.start % 64);
            if rest != 0 {
                return bits.end.min(bits.start + rest.trailing_zeros() as usize);
            }
            bits.start = (bits.start / 64 + 1) * 64;
        }
        bits.end
    }
}

/// All zeros is a free block.
#[derive(Default)]
pub struct Block {
    pub cell_size: usize,
    /// 0 if the block is free, or continues a large cell.
    pub cell_count: usize,
    /// 2³² / `cell_size`, rounded up, which turns a division into a multiplication. 0 for a large cell.
    reciprocal: usize,
    /// How many blocks back the large cell that this one continues begins.
    continues: usize,
    /// Cells before this one have been handed out since the last collection, unless they survived it.
    swept: usize,
    pub next_with_room: Option<core::num::NonZeroUsize>,
    survivors: Bitmap,
    pub marks: Bitmap,
}

impl Block {
    pub fn span(&self) -> usize {
        self.cell_size.div_ceil(BLOCK_SIZE).max(1)
    }

    fn is_free(&self) -> bool {
        self.cell_count == 0 && self.continues == 0
    }

    /// Takes the next run of free cells, at most `most` of them. Empty when there are none left.
    pub fn sweep(&mut self, most: usize) -> Range<usize> {
        let start = self.survivors.find(false, self.swept..self.cell_count);
        self.swept = self.survivors.find(true, start..self.cell_count.min(start.saturating_add(most)));
        start..self.swept
    }

    /// Ends a collection, and gives the number of cells that survived it.
    pub fn keep_marked(&mut self) -> usize {
        self.survivors = core::mem::take(&mut self.marks);
        self.swept = 0;
        self.survivors.count()
    }
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub block: usize,
    pub index: usize,
}

pub struct Blocks {
    start: usize,
    pub table: &'static mut [Block],
    /// Blocks from here on have never been used.
    pub used: usize,
    /// Where the searches for one free block, and for several in a row, go on from.
    rovers: [usize; 2],
}

impl Blocks {
    /// The address space for a heap of that size, and its table.
    pub fn room_for(bytes: usize) -> usize {
        bytes / BLOCK_SIZE * (BLOCK_SIZE + size_of::<Block>())
    }

    /// Takes that much zeroed memory.
    pub fn new(start: usize, bytes: usize) -> Self {
        let count = bytes / BLOCK_SIZE;
        let table = unsafe { core::slice::from_raw_parts_mut((start + count * BLOCK_SIZE) as *mut Block, count) };
        Self { start, table, used: 0, rovers: [0; 2] }
    }

    pub fn address(&self, cell: Cell) -> usize {
        self.start + cell.block * BLOCK_SIZE + cell.index * self.table[cell.block].cell_size
    }

    /// Dedicates free blocks to cells of that size. Gives the first, and whether its memory is still zero.
    pub fn claim(&mut self, cell_size: usize) -> Option<(usize, bool)> {
        let span = cell_size.div_ceil(BLOCK_SIZE);
        let rover = &mut self.rovers[usize::from(span > 1)];
        let mut first = *rover;
        while let Some(taken) = (first..self.used.min(first + span)).rfind(|&block| !self.table[block].is_free()) {
            first = taken + 1;
        }
        let (head, tail) = self.table.get_mut(first..first + span)?.split_first_mut()?;
        let reciprocal = if span == 1 { (1usize << 32).div_ceil(cell_size) } else { 0 };
        *head = Block { cell_size, cell_count: (BLOCK_SIZE / cell_size).max(1), reciprocal, ..Block::default() };
        (1..).zip(tail).for_each(|(distance, block)| block.continues = distance);
        *rover = first + span;
        let is_untouched = first >= self.used;
        self.used = self.used.max(first + span);
        Some((first, is_untouched))
    }

    pub fn release(&mut self, first: usize) {
        let span = self.table[first].span();
        self.table[first..first + span].fill_with(Block::default);
    }

    pub fn rewind(&mut self) {
        self.rovers = [0; 2];
    }

    /// The cell that holds the byte at `address`, if that is in a block in use.
    pub fn cell_at(&self, address: usize) -> Option<Cell> {
        let offset = address.wrapping_sub(self.start);
        let touched = offset / BLOCK_SIZE;
        let block = touched - self.table[..self.used].get(touched)?.continues;
        let index = ((offset % BLOCK_SIZE) * self.table[block].reciprocal) >> 32;
        (index < self.table[block].cell_count).then_some(Cell { block, index })
    }

    /// Whether a cell holds an object, as opposed to nothing yet or the remains of a dead one.
    pub fn is_occupied(&self, cell: Cell) -> bool {
        let block = &self.table[cell.block];
        let descriptor = (self.address(cell) + HEADER_SIZE as usize) as *const usize;
        (cell.index < block.swept || block.survivors.get(cell.index)) && unsafe { *descriptor } != 0
    }
}
