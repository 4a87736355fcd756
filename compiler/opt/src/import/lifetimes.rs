//! Memory that must last although the collector may see no pointer to it: what is pinned, and what `stackalloc` gives.
//!
//! Unsafe code may keep its only pointer to either in a field, or in other such memory. An *anchor* is a word of the
//! frame that keeps it alive meanwhile.

use pgoc_ir::{Access, Kind, Op, Place, Slot, SlotData};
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
}

impl Importer<'_> {
    pub fn declare_anchors(&mut self) {
        if self.il().instructions.iter().any(|instruction| instruction.op == il::Op::StackAllocate) {
            let slot = self.body.slots.push(SlotData::plain(8));
            self.effect(Op::ClearSlot(slot));
            self.anchors.blocks = Some(slot);
        }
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
        // Each turn of a loop gets memory of its own.
        let Some(size) =
            self.body.integer(size).filter(|size| (1..=MAX_STACK_ALLOCATION).contains(size) && !self.site.is_in_loop)
        else {
            let blocks = self.anchors.blocks.ok_or(ImportError::Invalid("a filter uses `localloc`"))?;
            let list = self.value(Op::SlotAddress(blocks), Kind::I64);
            return Ok(self.call_runtime("pgo_stack_allocate", &[size, list], Some(Kind::I64)).into());
        };
        let to = self.slot(SlotData::plain(size as u32));
        if self.il().zeroes_locals {
            self.effect(Op::Zero { to, size: size as u32 });
        }
        Ok(to.base.into())
    }
}
