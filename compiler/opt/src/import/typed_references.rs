//! `TypedReference`: an address, and the descriptor of what is there.

use pgoc_ir::{Fault, Kind, Op, Relation, Symbol, Value};
use pgoc_types::{Core, Type};

use super::operand::Operand;
use super::{ImportError, Importer, Result};

impl Importer<'_> {
    pub fn typed_reference(&mut self, ty: Type) -> Result<Operand> {
        let parts = [self.pop_as(Kind::I64)?, self.address(Symbol::Descriptor(ty))];
        Ok(Operand { parts: parts.into_iter().collect(), ty: Some(self.universe.core(Core::TypedReference)) })
    }

    pub fn typed_reference_value(&mut self, expected: Type) -> Result<Value> {
        let ([address, actual], expected) = (self.pop_typed_reference()?, self.address(Symbol::Descriptor(expected)));
        let is_same = self.compare(Relation::Equal.signed(), actual, expected);
        self.check(Fault::InvalidCast, is_same);
        Ok(address)
    }

    pub fn typed_reference_type(&mut self) -> Result<Operand> {
        let ([_, descriptor], null) = (self.pop_typed_reference()?, self.null());
        let has_type = self.is_non_zero(descriptor);
        let ty = self.when(has_type, &[null], |this| Ok(vec![this.value(Op::TypeOf(descriptor), Kind::I64)]))?;
        Ok(Operand::typed(ty[0], self.universe.core(Core::RuntimeTypeHandle)))
    }

    fn pop_typed_reference(&mut self) -> Result<[Value; 2]> {
        let operand = self.pop()?;
        let parts = self.coerce_all(&operand.parts, &[Kind::I64; 2])?;
        parts[..].try_into().map_err(|_| ImportError::Invalid("a typed reference is expected"))
    }
}
