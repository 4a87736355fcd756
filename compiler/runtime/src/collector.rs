//! Marks what is reachable: conservatively from registers, the stack and statics, and precisely through the heap.

use core::arch::asm;

use pgoc_abi::{HEADER_SIZE, LENGTH_OFFSET, PRESERVED_COUNT};

use crate::blocks::{Blocks, Cell};
use crate::handles::Handles;
use crate::program;

pub struct Marker<'a> {
    blocks: &'a mut Blocks,
    /// Objects that are marked but not yet scanned. It has room for every object in the heap.
    stack: *mut usize,
    depth: usize,
}

impl<'a> Marker<'a> {
    pub fn new(blocks: &'a mut Blocks, stack: *mut usize) -> Self {
        Self { blocks, stack, depth: 0 }
    }

    #[inline(never)]
    pub fn mark_all(mut self, stack_top: usize, handles: &mut Handles) {
        // A caller's reference is on the stack by now, unless it is still in a preserved register.
        let mut registers = [0usize; PRESERVED_COUNT];
        let stack_pointer: usize;
        unsafe {
            asm!(
                "mov [rdi], rbx", "mov [rdi + 8], r12", "mov [rdi + 16], r13", "mov [rdi + 24], r14", "mov [rdi + 32], r15",
                "mov rax, rsp",
                in("rdi") registers.as_mut_ptr(), out("rax") stack_pointer,
            );
        }
        let stack = (stack_pointer..stack_top).step_by(8).map(|word| unsafe { (word as *const usize).read_volatile() });
        let statics = unsafe { program::rows::<usize>(program::get().roots) };
        registers.into_iter().chain(stack).chain(statics.iter().copied()).for_each(|word| self.mark_suspected(word));
        self.drain();
        handles.trace(&mut self);
    }

    /// Marks the object that a word may point into. Stepping back a byte covers a pointer just past an array's end,
    /// and loses nothing, since no pointer is to the header.
    fn mark_suspected(&mut self, word: usize) {
        if let Some(cell) = self.blocks.cell_at(word.wrapping_sub(1)).filter(|&cell| self.blocks.is_occupied(cell)) {
            self.mark_cell(cell, self.blocks.address(cell) + HEADER_SIZE as usize);
        }
    }

    /// Takes null, an object in the heap or one in the image.
    #[inline]
    pub fn mark(&mut self, reference: usize) {
        if let Some(cell) = self.blocks.cell_at(reference) {
            self.mark_cell(cell, reference);
        }
    }

    pub fn is_unmarked(&self, reference: usize) -> bool {
        self.blocks.cell_at(reference).is_some_and(|cell| !self.blocks.table[cell.block].marks.get(cell.index))
    }

    #[inline]
    fn mark_cell(&mut self, cell: Cell, object: usize) {
        let marks = &mut self.blocks.table[cell.block].marks;
        if !marks.get(cell.index) {
            marks.set(cell.index);
            unsafe { self.stack.add(self.depth).write(object) };
            self.depth += 1;
        }
    }

    pub fn drain(&mut self) {
        while self.depth > 0 {
            self.depth -= 1;
            let object = unsafe { self.stack.add(self.depth).read() };
            let descriptor = unsafe { program::descriptor_of(object) };
            let offsets = program::reference_offsets(descriptor);
            if descriptor.element_size == 0 {
                self.scan(object, offsets);
            } else if !offsets.is_empty() {
                let length = unsafe { *((object + LENGTH_OFFSET as usize) as *const u32) };
                let elements = object + descriptor.base_size as usize;
                (0..length as usize)
                    .for_each(|index| self.scan(elements + index * descriptor.element_size as usize, offsets));
            }
        }
    }

    #[inline]
    fn scan(&mut self, base: usize, offsets: &[u32]) {
        offsets.iter().for_each(|&offset| self.mark(unsafe { *((base + offset as usize) as *const usize) }));
    }
}
