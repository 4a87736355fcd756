//! `Unsafe`, and the helpers that need to know a type's layout.

use pgoc_abi::ELEMENTS_OFFSET;
use pgoc_ir::{Binary, Kind, Op, Place, Relation, Symbol, Value};
use pgoc_types::{Field, Layout, Repr, Scalar, Type};

use super::support::is_bitwise_equatable;
use super::{Expansion, Use};
use crate::import::arrays::elements_offset;
use crate::import::operand::Operand;
use crate::import::{ImportError, Importer, Result};

impl Importer<'_> {
    pub(super) fn unsafe_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        let mut compare =
            |relation: Relation| Ok(Some(self.compare(relation.unsigned(), call.scalar(0)?, call.scalar(1)?).into()));
        Ok(Some(match call.name {
            "AreSame" => return compare(Relation::Equal),
            "IsAddressGreaterThan" => return compare(Relation::Greater),
            "IsAddressLessThan" => return compare(Relation::Less),
            "As" | "AsRef" | "AsPointer" => call.scalar(0)?.into(),
            "NullRef" => self.null().into(),
            "IsNullRef" => self.compare_constant(Relation::Equal.signed(), call.scalar(0)?, 0).into(),
            "SkipInit" => Operand::nothing(),
            "SizeOf" => self.integer(call.type_argument(0)?.size()?.into(), Kind::I32).into(),
            "Add" => self.displaced(call, Binary::Add, call.type_argument(0)?.size()?)?,
            "Subtract" => self.displaced(call, Binary::Subtract, call.type_argument(0)?.size()?)?,
            "AddByteOffset" => self.displaced(call, Binary::Add, 1)?,
            "SubtractByteOffset" => self.displaced(call, Binary::Subtract, 1)?,
            "ByteOffset" => self.binary(Binary::Subtract, call.scalar(1)?, call.scalar(0)?).into(),
            "Read" | "ReadUnaligned" => {
                let from = self.dereference(call.scalar(0)?);
                self.load(call.type_argument(0)?, from)?
            }
            "Write" | "WriteUnaligned" => {
                let to = self.dereference(call.scalar(0)?);
                self.store_every_byte(call.type_argument(0)?, to, &call.arguments[1]).map(|()| Operand::nothing())?
            }
            "Copy" => {
                let (ty, to, from) =
                    (call.type_argument(0)?, self.dereference(call.scalar(0)?), self.dereference(call.scalar(1)?));
                let value = self.load(ty, from)?;
                self.store(ty, to, &value).map(|()| Operand::nothing())?
            }
            "CopyBlock" | "CopyBlockUnaligned" => {
                self.block_operation("memmove", call.arguments).map(|()| Operand::nothing())?
            }
            "InitBlock" | "InitBlockUnaligned" => {
                self.block_operation("memset", call.arguments).map(|()| Operand::nothing())?
            }
            "Unbox" => {
                self.push(call.scalar(0)?);
                let place = self.unbox(call.type_argument(0)?)?;
                self.address_of(place).into()
            }
            "BitCast" => {
                let (from, to) = (call.type_argument(0)?, call.type_argument(1)?);
                if !from.is_value_type() || !to.is_value_type() || from.size()? != to.size()? {
                    return Ok(None);
                }
                let place = self.temporary(from)?;
                self.store_every_byte(from, place, &call.arguments[0])?;
                self.load(to, place)?
            }
            _ => return Ok(None),
        }))
    }

    /// A struct that is held as scalars has lost its padding. Where its bytes are about to be read, that becomes zeros.
    fn store_every_byte(&mut self, ty: Type, to: Place, value: &Operand) -> Result<()> {
        let Layout { size, leaves, .. } = ty.value_layout()?;
        if leaves.is_some_and(|leaves| leaves.iter().map(|leaf| leaf.scalar.size()).sum::<u32>() < size) {
            self.effect(Op::Zero { to, size });
        }
        self.store(ty, to, value)
    }

    fn displaced(&mut self, call: Use<'_>, op: Binary, scale: u32) -> Result<Operand> {
        let count = self.coerce(call.scalar(1)?, Kind::I64)?;
        let bytes = self.binary_constant(Binary::Multiply, count, scale.into());
        Ok(self.binary(op, call.scalar(0)?, bytes).into())
    }

    pub(super) fn memory_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        Ok(Some(match call.name {
            "IsReferenceOrContainsReferences" => self.flag(call.type_argument(0)?.value_layout()?.has_gc_pointers()),
            "IsBitwiseEquatable" => self.flag(is_bitwise_equatable(call.type_argument(0)?)?),
            "RunClassConstructor" => {
                let Some(&Symbol::TypeObject(ty)) = self.body.symbol(call.scalar(0)?) else { return Ok(None) };
                self.initialize(ty);
                Operand::nothing()
            }
            "IsKnownConstant" => self.flag(false),
            "EnumEquals" | "EnumCompareTo" => self.compare_enums(call)?,
            "GetArrayDataReference" if call.is_generic() => {
                let array = self.dereference(call.scalar(0)?);
                self.address_of(array.plus(ELEMENTS_OFFSET)).into()
            }
            "InitializeArray" => {
                let (array, (from, field)) = (call.scalar(0)?, self.field_data(call.scalar(1)?)?);
                let Op::NewArray(ty, _) = *self.body.op(array) else { return Err(NOT_FROM_CONSTANTS) };
                let to = Place::at(array).plus(elements_offset(ty));
                self.effect(Op::Copy { to, from: Place::at(from), size: field.ty().size()? });
                Operand::nothing()
            }
            "CreateSpan" if call.arguments.len() == 1 => {
                let (start, field) = self.field_data(call.scalar(0)?)?;
                let length = self.integer((field.ty().size()? / call.type_argument(0)?.size()?).into(), Kind::I32);
                Operand { parts: [start, length].into_iter().collect(), ty: Some(call.method.signature().result) }
            }
            _ => return Ok(None),
        }))
    }

    fn field_data(&self, handle: Value) -> Result<(Value, Field)> {
        let Some(&Symbol::Static(field)) = self.body.symbol(handle) else { return Err(NOT_FROM_CONSTANTS) };
        field.data()?;
        Ok((handle, field))
    }

    fn compare_enums(&mut self, call: Use<'_>) -> Result<Operand> {
        let Repr::Scalar(Scalar::Primitive(number)) = call.type_argument(0)?.repr() else {
            return Err(ImportError::Invalid("an enum has no underlying type"));
        };
        let (left, right) =
            (self.narrowed(call.scalar(0)?, number.into()), self.narrowed(call.scalar(1)?, number.into()));
        if call.name == "EnumEquals" {
            return Ok(self.compare(Relation::Equal.signed(), left, right).into());
        }
        let number = self.universe.primitive(number);
        let compare_to = number.methods_named("CompareTo").find(|method| method.signature().parameters == [number]);
        let this = self.spill(number, &left.into())?.base;
        self.call(compare_to.ok_or(ImportError::Invalid("an enum cannot be compared"))?, &[this.into(), right.into()])
    }
}

const NOT_FROM_CONSTANTS: ImportError = ImportError::Invalid("an array's initial data is not a constant");
