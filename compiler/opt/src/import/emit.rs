//! Adds operations to the body.

use pgoc_ir::{
    Access, Binary, Comparison, Fault, Kind, Op, Place, Relation, SlotData, Symbol, Terminator, Unary, Value,
};
use pgoc_types::{Repr, Type};

use super::{Importer, Result};
use crate::passes::fold::Folder;

impl Importer<'_> {
    fn folder(&mut self) -> Folder<'_> {
        Folder { body: &mut self.body, block: self.block }
    }

    /// Adds an operation that may have effects, in a protected block if it can throw inside a `try`.
    pub fn emit(&mut self, op: Op, kind: Option<Kind>) -> Option<Value> {
        let op = self.folder().fold(op, kind)?;
        let Some(handler) = self.handler.clone().filter(|_| op.can_throw()) else {
            return Some(self.body.append(self.block, op, kind));
        };
        let [protected, next] = [(); 2].map(|()| self.body.add_block());
        self.end(Terminator::Try { protected: protected.into(), handler });
        self.body.blocks[protected].end = Terminator::Jump(next.into());
        self.block = next;
        Some(self.body.append(protected, op, kind))
    }

    pub fn effect(&mut self, op: Op) {
        self.emit(op, None);
    }

    pub fn value(&mut self, op: Op, kind: Kind) -> Value {
        self.folder().value(op, kind)
    }

    pub fn end(&mut self, terminator: Terminator) {
        self.body.blocks[self.block].end = terminator;
    }

    /// Runs `build` only if the condition holds, and gives its result, or else `otherwise`.
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: &[Value],
        build: impl FnOnce(&mut Self) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let [then, join] = [(); 2].map(|()| self.body.add_block());
        self.end(Terminator::Branch {
            condition,
            yes: then.into(),
            no: pgoc_ir::Edge::new(join, otherwise.iter().copied()),
        });
        self.block = then;
        let results = build(self)?;
        self.end(Terminator::Jump(pgoc_ir::Edge::new(join, results)));
        self.block = join;
        Ok(otherwise.iter().map(|&value| self.body.add_parameter(join, self.body.kind(value))).collect())
    }

    pub fn integer(&mut self, number: i64, kind: Kind) -> Value {
        self.folder().constant(crate::passes::facts::wrapped(number, kind), kind)
    }

    pub fn float(&mut self, number: f64, kind: Kind) -> Value {
        let bits = if kind == Kind::F32 { (number as f32).to_bits().into() } else { number.to_bits() as i64 };
        self.folder().constant(bits, kind)
    }

    pub fn null(&mut self) -> Value {
        self.integer(0, Kind::I64)
    }

    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.value(Op::Address(symbol), Kind::I64)
    }

    pub fn unary(&mut self, op: Unary, operand: Value, kind: Kind) -> Value {
        self.value(Op::Unary(op, operand), kind)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.value(Op::Binary(op, left, right), self.body.kind(left))
    }

    pub fn binary_constant(&mut self, op: Binary, left: Value, right: i64) -> Value {
        let right = self.integer(right, self.body.kind(left));
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        self.value(Op::Compare(comparison, left, right), Kind::I32)
    }

    pub fn compare_constant(&mut self, comparison: Comparison, left: Value, right: i64) -> Value {
        let right = self.integer(right, self.body.kind(left));
        self.compare(comparison, left, right)
    }

    pub fn is_non_zero(&mut self, value: Value) -> Value {
        self.compare_constant(Relation::NotEqual.signed(), value, 0)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.value(Op::Select { condition, yes, no }, self.body.kind(yes))
    }

    pub fn check(&mut self, fault: Fault, condition: Value) {
        self.effect(Op::Check(fault, condition));
    }

    /// Checks that an address is not null, and gives the place that it points to.
    pub fn dereference(&mut self, address: Value) -> Place {
        self.effect(Op::NullCheck(address));
        Place::at(address)
    }

    pub fn read(&mut self, access: Access, from: Place) -> Value {
        self.value(Op::Load(access, from), access.kind())
    }

    pub fn address_of(&mut self, place: Place) -> Value {
        self.binary_constant(Binary::Add, place.base, place.offset.into())
    }

    pub fn slot(&mut self, data: SlotData) -> Place {
        let slot = self.body.slots.push(data);
        Place::at(self.value(Op::SlotAddress(slot), Kind::I64))
    }

    pub fn temporary(&mut self, ty: Type) -> Result<Place> {
        Ok(self.slot(slot_for(ty)?))
    }

    pub fn zeroed_temporary(&mut self, ty: Type) -> Result<Place> {
        let to = self.temporary(ty)?;
        self.effect(Op::Zero { to, size: ty.size()? });
        Ok(to)
    }
}

pub fn slot_for(ty: Type) -> Result<SlotData> {
    let is_gc_struct = ty.repr() == Repr::Struct && ty.layout()?.has_gc_pointers();
    Ok(SlotData { is_gc_struct, ..SlotData::plain(ty.size()?) })
}
