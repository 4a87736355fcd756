//! The evaluation stack, and moving its entries to and from memory.

use pgoc_ir::{Access, Kind, Op, Place, Unary, Value};
use pgoc_types::Type;
use smallvec::{SmallVec, smallvec};

use super::{ImportError, Importer, Result};
use crate::convention::Shape;

/// An entry of the evaluation stack, in the scalars that it would be passed as. A large struct is the address of a
/// copy that nothing else refers to.
#[derive(Clone, Debug)]
pub struct Operand {
    pub parts: SmallVec<[Value; 4]>,
    /// Always known for a struct. For a reference, its declared type if that is known.
    pub ty: Option<Type>,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self { parts: smallvec![value], ty: None }
    }
}

impl Operand {
    pub fn typed(value: Value, ty: Type) -> Self {
        Self { parts: smallvec![value], ty: Some(ty) }
    }

    /// What a `void` method returns.
    pub fn nothing() -> Self {
        Self { parts: SmallVec::new(), ty: None }
    }

    pub fn struct_type(&self) -> Option<Type> {
        self.ty.filter(|ty| ty.repr() == pgoc_types::Repr::Struct)
    }

    pub fn scalar(&self) -> Result<Value> {
        if let [value] = self.parts[..] { Ok(value) } else { Err(ImportError::Invalid("a struct is used as a scalar")) }
    }
}

impl Importer<'_> {
    pub fn push(&mut self, operand: impl Into<Operand>) {
        self.stack.push(operand.into());
    }

    pub fn pop(&mut self) -> Result<Operand> {
        self.stack.pop().ok_or(ImportError::Invalid("the stack is empty"))
    }

    pub fn pop_many(&mut self, count: usize) -> Result<Vec<Operand>> {
        let first = self.stack.len().checked_sub(count).ok_or(ImportError::Invalid("a call lacks arguments"))?;
        Ok(self.stack.split_off(first))
    }

    pub fn pop_scalar(&mut self) -> Result<Value> {
        self.pop()?.scalar()
    }

    pub fn pop_as(&mut self, kind: Kind) -> Result<Value> {
        let value = self.pop_scalar()?;
        self.coerce(value, kind)
    }

    pub fn pop_place(&mut self) -> Result<Place> {
        let address = self.pop_as(Kind::I64)?;
        Ok(self.dereference(address))
    }

    /// IL's implicit conversions: between the widths of integers, and of floats.
    pub fn coerce(&mut self, value: Value, to: Kind) -> Result<Value> {
        let op = match (self.body.kind(value), to) {
            (from, to) if from == to => return Ok(value),
            (Kind::I32, Kind::I64) => Unary::SignExtend,
            (Kind::I64, Kind::I32) => Unary::Truncate,
            (from, to) if from.is_float() && to.is_float() => Unary::ResizeFloat,
            _ => return Err(ImportError::Invalid("integers and floats are mixed")),
        };
        Ok(self.unary(op, value, to))
    }

    pub fn coerce_all(&mut self, values: &[Value], kinds: &[Kind]) -> Result<SmallVec<[Value; 4]>> {
        if values.len() != kinds.len() {
            return Err(ImportError::Invalid("a value has the wrong type"));
        }
        values.iter().zip(kinds).map(|(&value, &kind)| self.coerce(value, kind)).collect()
    }

    /// The scalars of an operand that is passed or stored as that type.
    pub fn parts_as(&mut self, operand: &Operand, ty: Type) -> Result<SmallVec<[Value; 4]>> {
        self.coerce_all(&operand.parts, &Shape::of(ty)?.kinds())
    }

    pub fn narrowed(&mut self, value: Value, access: Access) -> Value {
        if access.is_narrow() { self.unary(Unary::Narrow(access), value, Kind::I32) } else { value }
    }

    pub fn load(&mut self, ty: Type, from: Place) -> Result<Operand> {
        let parts = match Shape::of(ty)? {
            Shape::Scalar(access) => smallvec![self.read(access, from)],
            Shape::Leaves(leaves) => {
                leaves.iter().map(|leaf| self.read(leaf.scalar.into(), from.plus(leaf.offset))).collect()
            }
            Shape::Memory { size } => {
                let to = self.temporary(ty)?;
                self.effect(Op::Copy { to, from, size });
                smallvec![to.base]
            }
        };
        Ok(Operand { parts, ty: Some(ty) })
    }

    pub fn store(&mut self, ty: Type, to: Place, operand: &Operand) -> Result<()> {
        let parts = self.parts_as(operand, ty)?;
        match Shape::of(ty)? {
            Shape::Scalar(access) => self.effect(Op::Store(access, to, parts[0])),
            Shape::Leaves(leaves) => {
                for (leaf, part) in leaves.iter().zip(parts) {
                    self.effect(Op::Store(leaf.scalar.into(), to.plus(leaf.offset), part));
                }
            }
            Shape::Memory { size } => self.effect(Op::Copy { to, from: Place::at(parts[0]), size }),
        }
        Ok(())
    }

    /// A place that holds the operand.
    pub fn spill(&mut self, ty: Type, operand: &Operand) -> Result<Place> {
        if let Shape::Memory { .. } = Shape::of(ty)? {
            return Ok(Place::at(self.parts_as(operand, ty)?[0]));
        }
        let place = self.temporary(ty)?;
        self.store(ty, place, operand)?;
        Ok(place)
    }

    pub fn duplicate(&mut self, operand: &Operand) -> Result<Operand> {
        match operand.struct_type() {
            Some(ty) if matches!(Shape::of(ty)?, Shape::Memory { .. }) => self.load(ty, Place::at(operand.scalar()?)),
            _ => Ok(operand.clone()),
        }
    }
}
