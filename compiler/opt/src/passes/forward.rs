//! Replaces a load with the value that its place is known to hold.
//!
//! Cranelift does some of this too, but too late for what matters most: a closure's or an iterator's field, read just
//! after it was set, then gives the delegate or the class that makes a call direct. Knowledge flows only into blocks with
//! one way in.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use pgoc_abi::FIELDS_OFFSET;
use pgoc_ir::{Access, Block, Body, Cfg, Op, Place, Terminator, Unary, Value};

/// Keeps the pass linear.
const MAX_KNOWN: usize = 24;

#[derive(Clone, Copy)]
enum Content {
    Stored(Access, Value),
    Loaded(Access, Value),
    Zeros,
    Unknown,
}

#[derive(Clone, Default)]
struct Memory {
    /// Oldest first. An entry hides what earlier ones say about its bytes.
    known: Vec<(Value, Range<i64>, Content)>,
    /// New objects that nothing else can refer to yet.
    private: Vec<Value>,
}

fn bytes(place: Place, size: u32) -> Range<i64> {
    place.offset.into()..i64::from(place.offset) + i64::from(size)
}

pub fn run(body: &mut Body) -> bool {
    let cfg = Cfg::new(body);
    let mut inherited = SecondaryMap::<Block, Memory>::new();
    let mut changed = false;
    for &block in &cfg.order {
        let mut memory = std::mem::take(&mut inherited[block]);
        for position in 0..body.blocks[block].operations.len() {
            let value = body.blocks[block].operations[position];
            if changed {
                body.resolve_operands(value);
            }
            if let Some(same) = memory.step(body, value) {
                *body.op_mut(value) = same;
                changed = true;
            }
        }
        let end = &body.blocks[block].end;
        end.operands().for_each(|operand| memory.share(body.resolve(operand)));
        // A handler is entered after the protected block has run in part.
        let count = if let Terminator::Try { .. } = end { 1 } else { usize::MAX };
        for next in end.successors().take(count).filter(|&next| cfg.predecessors[next].len() == 1) {
            inherited[next] = memory.clone();
        }
    }
    if changed {
        body.resolve_aliases();
    }
    changed
}

impl Memory {
    /// Takes note of an operation. If it is a load whose result is known, gives what replaces it.
    fn step(&mut self, body: &Body, value: Value) -> Option<Op> {
        match *body.op(value) {
            Op::Load(access, place) => {
                let known = self.read(access, place);
                if known.is_none() {
                    self.note(place, access.size(), Content::Loaded(access, value));
                }
                return known;
            }
            Op::Store(access, place, stored) => {
                self.share(stored);
                self.write(body, place, access.size(), Content::Stored(access, stored));
            }
            Op::Zero { to, size } => self.write(body, to, size, Content::Zeros),
            Op::Copy { to, size, .. } => self.write(body, to, size, Content::Unknown),
            Op::New(class) => {
                self.private.push(value);
                let size = class.instance_size().map_or(0, |size| size - FIELDS_OFFSET);
                self.note(Place::at(value).plus(FIELDS_OFFSET), size, Content::Zeros);
            }
            ref op => {
                op.for_each_operand(|operand| self.share(operand));
                if matches!(op, Op::Call(_) | Op::Initialize(_)) {
                    self.known.retain(|(base, ..)| self.private.contains(base));
                } else if let Op::ClearSlot(slot) = *op {
                    self.known.retain(|&(base, ..)| is_whole(body.op(base)) && *body.op(base) != Op::SlotAddress(slot));
                }
            }
        }
        None
    }

    fn read(&self, access: Access, place: Place) -> Option<Op> {
        let wanted = bytes(place, access.size());
        let overlaps = |held: &Range<i64>| held.start < wanted.end && wanted.start < held.end;
        let (_, held, content) = self.known.iter().rfind(|(base, held, _)| *base == place.base && overlaps(held))?;
        match *content {
            Content::Zeros if held.start <= wanted.start && wanted.end <= held.end => Some(Op::Constant(0)),
            Content::Stored(by, value) if (by, held) == (access, &wanted) && by.is_narrow() => {
                Some(Op::Unary(Unary::Narrow(by), value))
            }
            Content::Stored(by, value) | Content::Loaded(by, value) if (by, held) == (access, &wanted) => {
                Some(Op::Alias(value))
            }
            _ => None,
        }
    }

    fn write(&mut self, body: &Body, place: Place, size: u32, content: Content) {
        if !self.private.contains(&place.base) {
            let target = body.op(place.base);
            let is_apart = |base: Value| {
                let other = body.op(base);
                is_whole(target) && is_whole(other) && (target != other || matches!(other, Op::New(_)))
            };
            self.known.retain(|&(base, ..)| base == place.base || self.private.contains(&base) || is_apart(base));
        }
        self.note(place, size, content);
    }

    fn note(&mut self, place: Place, size: u32, content: Content) {
        if self.known.len() == MAX_KNOWN {
            self.known.remove(0);
        }
        self.known.push((place.base, bytes(place, size), content));
    }

    fn share(&mut self, value: Value) {
        self.private.retain(|&object| object != value);
    }
}

/// Whether it gives the start of a piece of memory that no other such operation gives, unless the two are equal.
fn is_whole(op: &Op) -> bool {
    matches!(op, Op::SlotAddress(_) | Op::Address(_) | Op::New(_))
}
