//! On-stack replacement: makes a body start at one of its loops, from the state of an interpreted frame.
//!
//! The interpreter calls the new code, which returns the method's result. Values are read from the interpreter's frame
//! once. Slots stay there for good, since the program may hold their addresses.

use cranelift_entity::SecondaryMap;
use pgoc_ir::{Block, Body, Cfg, Edge, Kind, Op, Place, Slot, SlotData, Terminator, Value};

use crate::passes::duplicate::pass_through_slots;
use crate::passes::promote;

/// Offsets are from the `rbp` of the new code.
pub struct LoopEntry {
    pub header: Block,
    /// Where every parameter is, and every value that is used outside its own block.
    pub values: SecondaryMap<Value, Option<u32>>,
    pub slots: SecondaryMap<Slot, u32>,
}

impl LoopEntry {
    /// Takes the body that the interpreter runs.
    pub(crate) fn apply(&self, body: &mut Body) {
        for (slot, data) in &mut body.slots {
            *data = SlotData { is_shared: true, in_caller: Some(self.slots[slot]), ..SlotData::plain(data.size) };
        }
        // An outer loop may define any value again, so all of them pass through slots. Most are dead here, and go.
        let cfg = Cfg::new(body);
        let carried = pass_through_slots(body, &cfg, cfg.order.chunks(1));
        body.blocks[Body::ENTRY] = Default::default();
        body.has_this = false;
        // A tail call can move its frame, and the offsets with it.
        for value in body.operations(&cfg.order).map(|(value, _)| value).collect::<Vec<_>>() {
            if let Op::Call(call) = body.op_mut(value) {
                call.site.is_tail = false;
            }
        }

        let place = |body: &mut Body, slot| Place::at(body.append(Body::ENTRY, Op::SlotAddress(slot), Some(Kind::I64)));
        let frame = body.slots.push(SlotData { is_shared: true, in_caller: Some(0), ..SlotData::plain(0) });
        let frame = place(body, frame);
        let read = |body: &mut Body, value: Value| {
            let (kind, offset) = (body.kind(value), self.values[value].expect("the interpreter keeps it"));
            body.append(Body::ENTRY, Op::Load(kind.into(), frame.plus(offset)), Some(kind))
        };
        for (value, slot) in carried.iter().filter_map(|(value, &slot)| Some((value, slot?))) {
            let (held, to) = (read(body, value), place(body, slot));
            body.append(Body::ENTRY, Op::Store(body.kind(value).into(), to, held), None);
        }
        let parameters = body.blocks[self.header].parameters.clone();
        body.blocks[Body::ENTRY].end =
            Terminator::Jump(Edge::new(self.header, parameters.into_iter().map(|it| read(body, it))));
        // A slot may have been written in a protected block, which has no room for that.
        promote::run(body);
    }
}
