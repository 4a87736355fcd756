//! Local escape analysis: an object that is only ever read and written becomes a stack slot.
//!
//! Slot promotion then turns its fields into values, which may show that what they referred to does not escape either.

use cranelift_entity::EntitySet;
use pgoc_abi::FIELDS_OFFSET;
use pgoc_ir::{Body, Cfg, Op, Place, SlotData, Value};

/// As in RyuJIT.
const MAX_SIZE: u32 = 528;

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    if !body.operations(&cfg.order).any(|(_, op)| matches!(op, Op::New(_))) {
        return false;
    }
    // A slot has neither header nor descriptor.
    let escaping = escaping(body, &cfg, |place| place.offset >= FIELDS_OFFSET as i32);
    let mut changed = false;
    for &block in &cfg.order {
        for value in std::mem::take(&mut body.blocks[block].operations) {
            body.blocks[block].operations.push(value);
            let Op::New(class) = *body.op(value) else { continue };
            if let Some(size) = class.instance_size().ok().filter(|&size| size <= MAX_SIZE && !escaping.contains(value))
            {
                // Only a block parameter could carry an instance into a loop's next turn, and that counts as escaping.
                *body.op_mut(value) = Op::SlotAddress(body.slots.push(SlotData::plain(size)));
                body.append(block, Op::Zero { to: Place::at(value), size }, None);
                changed = true;
            }
        }
    }
    changed
}

/// The values that are used as anything but the base of an acceptable place.
pub(super) fn escaping(body: &Body, cfg: &Cfg, is_acceptable: impl Fn(Place) -> bool) -> EntitySet<Value> {
    let mut escaping = EntitySet::with_capacity(body.value_count());
    for (_, op) in body.operations(&cfg.order) {
        match *op {
            Op::Load(_, place) | Op::Zero { to: place, .. } if is_acceptable(place) => {}
            Op::Store(_, place, stored) if is_acceptable(place) => _ = escaping.insert(stored),
            Op::Copy { to, from, .. } if is_acceptable(to) && is_acceptable(from) => {}
            _ => op.for_each_operand(|operand| _ = escaping.insert(operand)),
        }
    }
    escaping.extend(cfg.order.iter().flat_map(|&block| body.blocks[block].end.operands()));
    escaping
}
