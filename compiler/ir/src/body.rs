//! A method's blocks, values and stack slots.

use std::mem;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use pgoc_types::{Method, Type};
use smallvec::SmallVec;

use crate::{Binary, Call, Callee, Cfg, Kind, Op, Place, Symbol, Weight};

/// An operation, and the result that it gives, if any.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlotData {
    pub size: u32,
    /// A struct with references. If it stays in the frame, the prolog zeroes it.
    pub is_gc_struct: bool,
    /// Exception filters or the collector look at it, so it has to stay in memory.
    pub is_shared: bool,
    /// It is part of the calling frame, this many bytes above `rbp`. Such a slot is shared.
    pub in_caller: Option<u32>,
}

impl SlotData {
    pub fn plain(size: u32) -> Self {
        Self { size, is_gc_struct: false, is_shared: false, in_caller: None }
    }
}

/// The IL instruction that an operation came from. It serves debug information, and never changes code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// Which inline brought it into this body, as the inliner numbers them. `None` for the body's own code.
    pub inline: Option<u32>,
    pub il_offset: u32,
}

/// One way out of a conditional branch or a switch in the IL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arm {
    /// The IL offset of the instruction.
    pub branch: u32,
    /// The IL offset that it goes to.
    pub target: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub arguments: SmallVec<[Value; 2]>,
    /// What it was imported from.
    pub arm: Option<Arm>,
    /// How often it is taken for each run of its block.
    pub probability: Option<Weight>,
}

impl Edge {
    pub fn new(to: Block, arguments: impl IntoIterator<Item = Value>) -> Self {
        Self { to, arguments: arguments.into_iter().collect(), arm: None, probability: None }
    }

    pub fn leads_like(&self, other: &Self) -> bool {
        self.to == other.to && self.arguments == other.arguments
    }

    /// Leads it where `other` leads. It keeps its own arm and probability.
    pub fn redirect(&mut self, other: Self) {
        (self.to, self.arguments) = (other.to, other.arguments);
    }
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self::new(to, [])
    }
}

/// A clause that can end the unwinder's search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Catcher {
    Type(Type),
    /// The filter's code, and the slot that it shares with this frame.
    Filter(Method, Slot),
}

/// Where exceptions go. The unwinder enters the edge for every one that reaches this frame, and the code there runs
/// `finally` blocks and picks the catcher, or resumes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handler {
    pub edge: Edge,
    /// Innermost first.
    pub catchers: Arc<[Catcher]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes `yes` if the I32 is not zero.
    Branch {
        condition: Value,
        yes: Edge,
        no: Edge,
    },
    Switch {
        index: Value,
        cases: Vec<Edge>,
        default: Edge,
    },
    /// Enters a protected block, which has no other predecessor and no parameters.
    Try {
        protected: Edge,
        handler: Handler,
    },
    Return(SmallVec<[Value; 2]>),
    #[default]
    Unreachable,
}

macro_rules! edges {
    ($terminator:expr, $($borrow:tt)+) => {{
        let (many, first, second): ($($borrow)+ [Edge], _, _) = match $terminator {
            Terminator::Jump(edge) => (Default::default(), Some(edge), None),
            Terminator::Branch { yes, no, .. } => (Default::default(), Some(yes), Some(no)),
            Terminator::Switch { cases, default, .. } => (cases, Some(default), None),
            Terminator::Try { protected, handler } => (Default::default(), Some(protected), Some($($borrow)+ handler.edge)),
            Terminator::Return(_) | Terminator::Unreachable => (Default::default(), None, None),
        };
        many.into_iter().chain(first).chain(second)
    }};
}

impl Terminator {
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        edges!(self, &)
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        edges!(self, &mut)
    }

    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.edges().map(|edge| edge.to)
    }

    /// What it tests or returns, as opposed to what it passes along its edges.
    pub fn own_operands(&self) -> &[Value] {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { index: value, .. } => std::slice::from_ref(value),
            Self::Return(values) => values,
            _ => &[],
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.own_operands().iter().chain(self.edges().flat_map(|edge| &edge.arguments)).copied()
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { index: value, .. } => visit(value),
            Self::Return(values) => values.iter_mut().for_each(&mut visit),
            _ => {}
        }
        self.edges_mut().flat_map(|edge| &mut edge.arguments).for_each(visit);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    pub parameters: Vec<Value>,
    pub operations: Vec<Value>,
    pub end: Terminator,
    /// A profile says that it hardly ever runs. [`Cfg::cold_blocks`] adds what follows from the code itself.
    pub is_cold: bool,
}

/// Blocks and values that nothing reaches may linger. Walk a [`Cfg`] to see only the live ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    values: PrimaryMap<Value, (Op, Option<Kind>)>,
    positions: SecondaryMap<Value, Option<Position>>,
    /// The position that new values get. Passes leave it empty.
    pub current_position: Option<Position>,
    pub results: SmallVec<[Kind; 2]>,
    /// The first parameter is `this` and an object, which callers have checked. A struct's `this` may be null.
    pub has_this: bool,
}

impl Body {
    /// Its parameters are the method's, and no edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn new(parameters: &[Kind], results: &[Kind], has_this: bool) -> Self {
        let (blocks, slots, values, positions, current_position) = Default::default();
        let mut body = Self { blocks, slots, values, positions, current_position, results: results.into(), has_this };
        let entry = body.add_block();
        for &kind in parameters {
            body.add_parameter(entry, kind);
        }
        body
    }

    pub fn parameters(&self) -> &[Value] {
        &self.blocks[Self::ENTRY].parameters
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_parameter(&mut self, block: Block, kind: Kind) -> Value {
        let value = self.create(Op::Parameter, Some(kind));
        self.blocks[block].parameters.push(value);
        value
    }

    /// A new value that is in no block yet.
    pub fn create(&mut self, op: Op, kind: Option<Kind>) -> Value {
        let value = self.values.push((op, kind));
        self.set_position(value, self.current_position);
        value
    }

    /// What a pass made may have none.
    pub fn position(&self, value: Value) -> Option<Position> {
        self.positions[value]
    }

    pub fn set_position(&mut self, value: Value, position: Option<Position>) {
        self.positions[value] = position;
    }

    pub fn append(&mut self, block: Block, op: Op, kind: Option<Kind>) -> Value {
        let value = self.create(op, kind);
        self.blocks[block].operations.push(value);
        value
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.values[value].0
    }

    pub fn op_mut(&mut self, value: Value) -> &mut Op {
        &mut self.values[value].0
    }

    pub fn result(&self, value: Value) -> Option<Kind> {
        self.values[value].1
    }

    /// The kind of a value that is used as an operand.
    pub fn kind(&self, value: Value) -> Kind {
        self.result(value).expect("an operand has a result")
    }

    /// The values that an operation defines.
    pub fn results_of(&self, value: Value) -> impl Iterator<Item = Value> + use<> {
        let second = self.op(value).as_call().and_then(|call| call.second);
        self.result(value).map(|_| value).into_iter().chain(second)
    }

    pub fn integer(&self, value: Value) -> Option<i64> {
        if let (Op::Constant(number), Some(Kind::I32 | Kind::I64)) = self.values[value] { Some(number) } else { None }
    }

    pub fn symbol(&self, value: Value) -> Option<&Symbol> {
        if let Op::Address(symbol) = self.op(value) { Some(symbol) } else { None }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Op::Alias(other) = *self.op(value) {
            value = other;
        }
        value
    }

    pub fn resolve_operands(&mut self, value: Value) {
        let mut op = mem::replace(self.op_mut(value), Op::Parameter);
        op.map_operands(|operand| self.resolve(operand));
        *self.op_mut(value) = op;
    }

    pub fn resolve_terminator(&mut self, block: Block) {
        let mut end = mem::take(&mut self.blocks[block].end);
        end.map_operands(|operand| self.resolve(operand));
        self.blocks[block].end = end;
    }

    /// Leaves no alias in any block, nor any use of one.
    pub fn resolve_aliases(&mut self) {
        for block in self.blocks.keys() {
            let mut operations = mem::take(&mut self.blocks[block].operations);
            operations.retain(|&value| !matches!(self.op(value), Op::Alias(_)));
            operations.iter().for_each(|&value| self.resolve_operands(value));
            self.blocks[block].operations = operations;
            self.resolve_terminator(block);
        }
    }

    /// The operations of the given blocks, in order.
    pub fn operations<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = (Value, &'a Op)> {
        blocks.iter().flat_map(|&block| &self.blocks[block].operations).map(|&value| (value, self.op(value)))
    }

    /// If the next thing that happens is an access less than `reach` bytes past `address`, the base of that access.
    pub fn base_accessed_next(&self, address: Value, following: &[Value], reach: u32) -> Option<Value> {
        let touched = |op: &Op| match *op {
            Op::Load(_, place) | Op::Store(_, place, _) => Some(Some(place)),
            Op::Length(object) | Op::DescriptorOf(object) | Op::VirtualCode(object, _) => Some(Some(Place::at(object))),
            Op::DelegateCode(object) | Op::DelegateTarget(object) => Some(Some(Place::at(object))),
            Op::Call(ref call) if matches!(call.callee, Callee::Virtual(_) | Callee::Delegate(_)) => {
                Some(Some(Place::at(call.arguments[0])))
            }
            Op::IsInstance(..) => Some(None),
            _ => (!op.is_pure()).then_some(None),
        };
        let place = following.iter().find_map(|&value| touched(self.op(value)))??;
        // A constant that was added to the address may have moved into the place's offset.
        let moved = match *self.op(address) {
            _ if place.base == address => 0,
            Op::Binary(Binary::Add, base, addend) if place.base == base => self.integer(addend)?,
            _ => return None,
        };
        (0..i64::from(reach) - 8).contains(&i64::from(place.offset).checked_sub(moved)?).then_some(place.base)
    }

    /// The call that ends a block, if it asks to be a tail call and the method returns just what it gives.
    pub fn tail_call(&self, block: Block) -> Option<&Call> {
        let &last = self.blocks[block].operations.last()?;
        // An inlined method's promise about its arguments does not cover its caller's frame.
        let call = self.op(last).as_call().filter(|call| call.site.is_tail && call.site.inline.is_none())?;
        let returned = match &self.blocks[block].end {
            Terminator::Return(results) => results,
            Terminator::Jump(edge) => {
                let next = &self.blocks[edge.to];
                let only_counts = next.operations.iter().all(|&value| matches!(self.op(value), Op::Count(_)));
                (only_counts && next.end == Terminator::Return(next.parameters[..].into()))
                    .then_some(&edge.arguments)?
            }
            _ => return None,
        };
        (self.op(last).can_throw() && self.results_of(last).eq(returned.iter().copied())).then_some(call)
    }

    /// Moves a block's operations from `position` on, and its terminator, to a new block. The old one is left open.
    pub fn split(&mut self, block: Block, position: usize) -> Block {
        let old = &mut self.blocks[block];
        let (operations, end, is_cold) = (old.operations.split_off(position), mem::take(&mut old.end), old.is_cold);
        self.blocks.push(BlockData { parameters: Vec::new(), operations, end, is_cold })
    }

    /// Copies the live part of `other` to the end of this body. Gives the new blocks, its entry first.
    pub fn append_body(&mut self, other: &Body) -> Vec<Block> {
        let cfg = Cfg::new(other);
        let mut blocks = SecondaryMap::with_default(Self::ENTRY);
        cfg.order.iter().for_each(|&block| blocks[block] = self.add_block());
        let mut values = SecondaryMap::with_default(Value(0));
        let mut slots = SecondaryMap::<Slot, Option<Slot>>::new();
        let mut copy_slot =
            |body: &mut Body, slot| *slots[slot].get_or_insert_with(|| body.slots.push(other.slots[slot]));

        for &old in &cfg.order {
            let (source, block) = (&other.blocks[old], blocks[old]);
            source.parameters.iter().for_each(|&value| values[value] = self.add_parameter(block, other.kind(value)));
            for &value in &source.operations {
                let mut op = other.op(value).clone();
                op.map_operands(|operand| values[operand]);
                match &mut op {
                    Op::SlotAddress(slot) | Op::ClearSlot(slot) => *slot = copy_slot(self, *slot),
                    Op::Call(call) => call.second.iter_mut().for_each(|second| {
                        values[*second] = self.create(Op::SecondResult, other.result(*second));
                        *second = values[*second];
                    }),
                    _ => {}
                }
                values[value] = self.append(block, op, other.result(value));
                self.set_position(values[value], other.position(value));
            }
            let mut end = source.end.clone();
            end.map_operands(|operand| values[operand]);
            end.edges_mut().for_each(|edge| edge.to = blocks[edge.to]);
            if let Terminator::Try { handler, .. } = &mut end {
                let copy = |&catcher| match catcher {
                    Catcher::Filter(code, slot) => Catcher::Filter(code, copy_slot(self, slot)),
                    Catcher::Type(_) => catcher,
                };
                handler.catchers = handler.catchers.iter().map(copy).collect();
            }
            (self.blocks[block].end, self.blocks[block].is_cold) = (end, source.is_cold);
        }
        cfg.order.iter().map(|&block| blocks[block]).collect()
    }

    /// The same code with nothing dead lingering, and its blocks in reverse postorder.
    pub fn compacted(&self) -> Body {
        let (blocks, slots, values, positions, current_position) = Default::default();
        let mut compact = Body {
            blocks,
            slots,
            values,
            positions,
            current_position,
            results: self.results.clone(),
            has_this: self.has_this,
        };
        compact.append_body(self);
        compact
    }
}
