//! Instructions, before they have addresses and their values have places.

use std::sync::Arc;

use cranelift_entity::entity_impl;
use pgoc_ir::{Access, Binary, Block, Catcher, Comparison, Kind, Slot, Value};
use pgoc_types::Method;
use smallvec::SmallVec;

/// Whether each of some arguments or results is a float.
pub type Floats = SmallVec<[bool; 8]>;

/// Each says what literals it takes. An I32 or F32 has anything in its upper half.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Action {
    Move,
    /// Extends the low bytes to 64 bits.
    Extend(Access),
    ZeroExtend,
    Binary(Binary, Kind),
    Compare(Comparison, Kind),
    Fits {
        op: Binary,
        unsigned: bool,
        kind: Kind,
    },
    Select,
    /// `offset`
    Load(Access),
    /// `offset`
    Store(Access),
    /// Takes the two addresses.
    Copy(u32),
    Zero(u32),
    /// `descriptor`
    IsExactly {
        null_passes: bool,
    },
    /// `offset from the descriptor, mask`
    HasCastBit {
        null_passes: bool,
    },
    /// `address`
    Count,
    /// Keeps the exception with which a landing was entered.
    Catch,

    /// `target`
    Jump,
    /// `target`
    JumpIf(Comparison, Kind),
    /// `count`. A table follows, with the default last.
    Switch,
    /// `target, counter, loop number`. Takes how many bytes the method pops, as the next two do.
    Loop(u32),
    Return(Floats, u32),
    Call {
        via: Via,
        arguments: Floats,
        results: Floats,
        as_tail: Option<u32>,
    },
    Unreachable,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Via {
    /// `code`
    Address,
    /// `offset from the descriptor`
    Slot,
    /// The offsets of the target and the entry point.
    Delegate([u32; 2]),
    /// An input after the arguments.
    Pointer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Value(Value),
    Number(i64),
    /// An address, this many bytes into the slot.
    Slot(Slot, i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);
entity_impl!(Label);

#[derive(Clone, Copy)]
pub enum Literal {
    Number(u32),
    Label(Label),
    Callee(Method),
}

pub struct Step {
    pub action: Action,
    pub literals: SmallVec<[Literal; 3]>,
    pub inputs: SmallVec<[Input; 3]>,
    pub outputs: SmallVec<[Value; 2]>,
    /// Words that follow it.
    pub table: Vec<Label>,
    /// The labels that lead here.
    pub labels: SmallVec<[Label; 1]>,
    /// A stretch of steps that control only moves forward in: a block, or the moves on one of its edges.
    pub scope: u32,
    /// Where its exceptions go.
    pub landing: Option<(Label, Arc<[Catcher]>)>,
}

#[derive(Default)]
pub struct Listing {
    pub steps: Vec<Step>,
    /// The headers that [`Action::Loop`] goes to, in order of their numbers.
    pub loops: Vec<Block>,
}

impl Listing {
    /// The value that the step before leaves in `rax`, if there is no other way here.
    pub fn previous_result(&self, position: usize) -> Option<Value> {
        let previous = &self.steps[position.checked_sub(1).filter(|_| self.steps[position].labels.is_empty())?];
        previous.outputs.first().copied()
    }
}

impl Step {
    pub fn values_read(&self) -> impl Iterator<Item = Value> {
        self.inputs.iter().filter_map(|input| if let Input::Value(value) = *input { Some(value) } else { None })
    }
}
