//! Memory that must last although the collector may see no pointer to it: what is pinned, and what `stackalloc` gives.
//!
//! Unsafe code may keep its only pointer to either in a field, or in other such memory. An *anchor* is a word of the
//! frame that keeps it alive meanwhile.

use pgoc_ir::{Access, Kind, Op, Place, Slot, SlotData, Value};
use pgoc_types::{Primitive, il};
use rustc_hash::FxHashMap;

use super::operand::Operand;
use super::{ImportError, Importer, Result};

/// A larger `stackalloc` would make the frame large even on calls that do not reach it.
const MAX_STACK_ALLOCATION: i64 = 4096;

#[derive(Default)]
pub struct Anchors {
    /// By local.
    pins: FxHashMap<u16, Slot>,
    /// Starts the list of the blocks that this call has taken from the heap.
    blocks: Option<Slot>,
    /// For each `stackalloc` in a loop, by its offset, whether it has run in this call.
    is_taken: FxHashMap<u32, Slot>,
}

impl Importer<'_> {
    pub fn declare_anchors(&mut self) {
        let instructions = &self.il().instructions;
        for allocation in instructions.iter().filter(|it| it.op == il::Op::StackAllocate) {
            self.anchors.blocks = self.anchors.blocks.or_else(|| Some(self.cleared_word()));
            let jumps_back = |it: &il::Instruction| it.op.targets().iter().any(|&target| target <= allocation.offset);
            if instructions.iter().filter(|it| it.offset > allocation.offset).any(jumps_back) {
                let is_taken = self.cleared_word();
                self.anchors.is_taken.insert(allocation.offset, is_taken);
            }
        }
    }

    fn cleared_word(&mut self) -> Slot {
        let slot = self.body.slots.push(SlotData::plain(8));
        self.effect(Op::ClearSlot(slot));
        slot
    }

    /// Copies the value that is about to be stored in a pinned local. The local itself can then live in a register.
    pub fn pin_if_asked(&mut self, local: u16) -> Result<()> {
        let is_pinned = self.il().is_pinned.get(usize::from(local)) == Some(&true);
        let Some(value) = self.stack.last().filter(|_| is_pinned).map(Operand::scalar).transpose()? else {
            return Ok(());
        };
        let anchor = SlotData { is_shared: true, ..SlotData::plain(8) };
        let slot = *self.anchors.pins.entry(local).or_insert_with(|| self.body.slots.push(anchor));
        let (address, value) = (self.value(Op::SlotAddress(slot), Kind::I64), self.coerce(value, Kind::I64)?);
        self.effect(Op::Store(Access::I64, Place::at(address), value));
        Ok(())
    }

    pub fn stack_allocate(&mut self) -> Result<Operand> {
        let size = self.pop_scalar().map(|size| self.convert(size, Primitive::UIntPtr))?;
        let Some(known) = self.body.integer(size).filter(|size| (1..=MAX_STACK_ALLOCATION).contains(size)) else {
            return Ok(self.allocate_block(size)?.into());
        };
        let to = self.slot(SlotData::plain(known as u32));
        let mut address = to.base;
        // Each turn of a loop needs memory of its own, so only the first can have the frame's.
        if let Some(&is_taken) = self.anchors.is_taken.get(&self.site.il_offset) {
            let flag = Place::at(self.value(Op::SlotAddress(is_taken), Kind::I64));
            let (was_taken, yes) = (self.value(Op::Load(Access::I32, flag), Kind::I32), self.integer(1, Kind::I32));
            self.effect(Op::Store(Access::I32, flag, yes));
            address = self.when(was_taken, &[address], |this| Ok(vec![this.allocate_block(size)?]))?[0];
        }
        if self.il().zeroes_locals {
            self.effect(Op::Zero { to: Place::at(address), size: known as u32 });
        }
        Ok(address.into())
    }

    fn allocate_block(&mut self, size: Value) -> Result<Value> {
        let blocks = self.anchors.blocks.ok_or(ImportError::Invalid("a filter uses `localloc`"))?;
        let list = self.value(Op::SlotAddress(blocks), Kind::I64);
        Ok(self.call_runtime("pgo_stack_allocate", &[size, list], Some(Kind::I64)))
    }
}
