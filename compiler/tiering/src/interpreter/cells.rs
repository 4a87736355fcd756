//! Lays out an interpreted frame. Below `rbp` come the caller's `rbx`, the slots, and a *cell* of 8 bytes for each value.
//!
//! Values that live within one scope share cells, and one that only the next step reads needs none. Any other has a cell
//! to itself, which is where compiled code finds it when it takes over in a loop.

use cranelift_entity::{EntitySet, SecondaryMap};
use pgoc_ir::{Block, Body, Slot, Value};
use pgoc_opt::LoopEntry;

use super::step::Listing;

pub const SAVED_RBX: u32 = 8;

/// Offsets are downwards from `rbp`.
pub struct Frame {
    pub size: u32,
    pub slots: SecondaryMap<Slot, u32>,
    cells: SecondaryMap<Value, Option<u32>>,
}

impl Frame {
    pub fn lay_out(body: &Body, listing: &Listing) -> Self {
        let mut frame = Self { size: SAVED_RBX, slots: SecondaryMap::new(), cells: SecondaryMap::new() };
        for (slot, data) in &body.slots {
            frame.slots[slot] = frame.grow(data.size);
        }

        let mut scopes = SecondaryMap::<Value, Option<u32>>::new();
        let mut last_reads = SecondaryMap::<Value, Option<usize>>::new();
        let mut lasting = EntitySet::new();
        lasting.extend(body.blocks.values().flat_map(|block| block.parameters.iter().copied()));
        for (position, step) in listing.steps.iter().enumerate() {
            for value in step.values_read() {
                lasting.extend((scopes[value] != Some(step.scope)).then_some(value));
                if listing.previous_result(position) != Some(value) {
                    last_reads[value] = Some(position);
                }
            }
            step.outputs.iter().for_each(|&value| scopes[value] = Some(step.scope));
        }
        lasting
            .keys()
            .filter(|&value| lasting.contains(value))
            .for_each(|value| frame.cells[value] = Some(frame.grow(8)));

        let mut free = Vec::new();
        for (position, step) in listing.steps.iter().enumerate() {
            for value in step.values_read().filter(|&value| !lasting.contains(value)) {
                if last_reads[value].take_if(|last| *last == position).is_some() {
                    free.extend(frame.cells[value]);
                }
            }
            for &value in step.outputs.iter().filter(|&&value| !lasting.contains(value) && last_reads[value].is_some())
            {
                frame.cells[value] = Some(free.pop().unwrap_or_else(|| frame.grow(8)));
            }
        }
        frame.size = frame.size.next_multiple_of(16);
        frame
    }

    fn grow(&mut self, bytes: u32) -> u32 {
        self.size += bytes.max(1).next_multiple_of(8);
        self.size
    }

    pub fn cell(&self, value: Value) -> Option<u32> {
        self.cells[value]
    }

    pub fn loop_entry(&self, header: Block) -> LoopEntry {
        // Between the two frames lie a return address and a saved `rbp`.
        let from_callee = |below: u32| 16 + self.size - below;
        let mut entry = LoopEntry { header, values: SecondaryMap::new(), slots: SecondaryMap::new() };
        self.cells.iter().for_each(|(value, cell)| entry.values[value] = cell.map(from_callee));
        self.slots.iter().for_each(|(slot, &below)| entry.slots[slot] = from_callee(below));
        entry
    }
}
