//! What the support library asks of the compiler: `Pgoc.Intrinsics`, where each is described.

use itertools::Itertools;
use pgoc_analysis::multicast_selector;
use pgoc_ir::{Binary, Kind, Op, Place, Symbol};
use pgoc_types::{Core, Repr, Scalar, Type};

use super::types::default_constructor;
use super::{Expansion, Use};
use crate::import::operand::Operand;
use crate::import::{ImportError, Importer, Result};

impl Importer<'_> {
    pub(super) fn support_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        Ok(Some(match call.name {
            "DescriptorOf" if call.is_generic() => self.address(Symbol::Descriptor(call.type_argument(0)?)).into(),
            "DescriptorOf" => self.value(Op::DescriptorOf(call.scalar(0)?), Kind::I64).into(),
            "AddressOf" | "ObjectAt" => call.scalar(0)?.into(),
            "MultiplyHigh" => self.binary(Binary::MultiplyHighUnsigned, call.scalar(0)?, call.scalar(1)?).into(),
            "NewString" => {
                let string = Op::NewArray(self.universe.core(Core::String), call.scalar(0)?);
                self.emit(string, Some(Kind::I64)).expect("an allocation stays").into()
            }
            "Allocate" => self.allocate(call.type_argument(0)?)?.into(),
            "AllocateOver" => {
                let (model, source) = (call.type_argument(0)?, call.type_argument(1)?);
                let rest = model.arguments().iter().skip(source.arguments().len());
                let arguments: Vec<_> = source.arguments().iter().chain(rest).copied().collect();
                let definition = model.definition().ok_or(ImportError::Invalid("a model is not a class"))?;
                self.allocate(definition.instantiate(&arguments).checked()?)?.into()
            }
            "New" => self.construct(default_constructor(call.type_argument(0)?)?, Vec::new())?,
            "MulticastCode" => {
                self.value(Op::VirtualCode(call.scalar(0)?, multicast_selector(self.universe)?), Kind::I64).into()
            }
            "VisitFields" => self.visit_fields(call)?,
            "CanCompareBits" => self.flag(can_compare_bits(call.type_argument(0)?)?),
            "HasDefaultHashCode" => self.flag(has_default(call.type_argument(0)?, "GetHashCode")?),
            "IsInlineArray" => self.flag(is_inline_array(call.type_argument(0)?)),
            "EmptyArray" => {
                let length = self.integer(0, Kind::I64);
                self.new_array(call.type_argument(0)?, length)?
            }
            "ConfigProperties" => {
                let properties = self.universe.deployment().properties.iter();
                self.text(&properties.map(|(name, value)| format!("{name}\0{value}\0")).join(""))
            }
            "ResourceTable" => self.address(Symbol::Resources(self.bodies.entry_point.assembly())).into(),
            "CallMain" => self.call_main(call)?,
            "MainTakesArguments" => self.flag(!self.bodies.entry_point.signature().parameters.is_empty()),
            _ => return Ok(None),
        }))
    }

    fn visit_fields(&mut self, call: Use<'_>) -> Result<Operand> {
        let (visit, first, second) = (call.type_argument(1)?.method("Visit")?, call.scalar(1)?, call.scalar(2)?);
        for field in call.type_argument(0)?.instance_fields() {
            let offset = field.offset()?;
            let [first, second] = [first, second].map(|start| self.address_of(Place::at(start).plus(offset)).into());
            // A pointer cannot be a type argument.
            let is_pointer = !field.ty().is_value_type() && !field.ty().is_reference();
            let ty = if is_pointer { self.universe.primitive(pgoc_types::Primitive::IntPtr) } else { field.ty() };
            self.call(visit.with_arguments(&[ty]), &[call.arguments[0].clone(), first, second])?;
        }
        Ok(Operand::nothing())
    }

    /// Takes the arguments, and the exit code to give if `Main` has none.
    fn call_main(&mut self, call: Use<'_>) -> Result<Operand> {
        let main = self.bodies.entry_point;
        if let Some(initializer) = main.assembly().module_initializer() {
            self.call(initializer, &[])?;
        }
        let result = self.call(main, &call.arguments[..main.signature().parameters.len().min(1)])?;
        if main.signature().result.repr() != Repr::Void {
            self.store(main.signature().result, Place::at(call.scalar(1)?), &result)?;
        }
        Ok(Operand::nothing())
    }
}

fn is_inline_array(ty: Type) -> bool {
    ty.definition().is_some_and(|it| it.inline_array_length().is_some())
}

/// Whether it takes the method of that name from `System.ValueType`.
fn has_default(ty: Type, name: &str) -> Result<bool> {
    let target = ty.dispatch(ty.universe().core(Core::Object).method(name)?);
    Ok(ty.is_value_type() && target.is_some_and(|it| it.owner().is(Core::ValueType)))
}

/// By CoreCLR's rule: its fields are integers or such structs, and fill it with no gap or overlap. CoreCLR counts one
/// byte for a field that is a struct, so a larger one leaves a gap.
///
/// An inline array of one byte passes, since on CoreCLR it does not make the `Equals` of such a struct throw.
fn can_compare_bits(ty: Type) -> Result<bool> {
    if let Repr::Scalar(scalar) = ty.repr() {
        return Ok(matches!(scalar, Scalar::Primitive(it) if !it.is_float()));
    }
    let size = ty.size()?;
    if !has_default(ty, "Equals")? || !has_default(ty, "GetHashCode")? {
        return Ok(false);
    }
    let mut fields = ty.instance_fields().map(|it| Ok((it.offset()?, it.ty()))).collect::<Result<Vec<_>>>()?;
    fields.sort_by_key(|&(offset, _)| offset);
    let mut end = 0;
    for (offset, field) in fields {
        if offset != end || !can_compare_bits(field)? {
            return Ok(false);
        }
        end += if field.repr() == Repr::Struct { 1 } else { field.size()? };
    }
    Ok(end == size)
}

/// Whether searches of spans and arrays may compare bits.
pub(super) fn is_bitwise_equatable(ty: Type) -> Result<bool> {
    let is_equatable = |it: &Type| it.definition().is_some_and(|it| it.is_core("System", "IEquatable`1"));
    let has_own_equals = ty.repr() == Repr::Struct && ty.interfaces().iter().any(is_equatable);
    Ok(ty.is_value_type() && !has_own_equals && can_compare_bits(ty)?)
}
