//! Arithmetic, comparisons and conversions, with the checks that .NET requires.

use pgoc_ir::{Access, Binary, Callee, Comparison, Fault, Kind, Op, Relation, Unary, Value};
use pgoc_types::Primitive;
use pgoc_types::il::Arithmetic;

use super::{ImportError, Importer, Result};

fn binary(op: Arithmetic) -> Binary {
    match op {
        Arithmetic::Add => Binary::Add,
        Arithmetic::Subtract => Binary::Subtract,
        Arithmetic::Multiply => Binary::Multiply,
        Arithmetic::Divide => Binary::Divide,
        Arithmetic::DivideUnsigned => Binary::DivideUnsigned,
        Arithmetic::Remainder => Binary::Remainder,
        Arithmetic::RemainderUnsigned => Binary::RemainderUnsigned,
        Arithmetic::And => Binary::And,
        Arithmetic::Or => Binary::Or,
        Arithmetic::Xor => Binary::Xor,
        Arithmetic::ShiftLeft => Binary::ShiftLeft,
        Arithmetic::ShiftRight => Binary::ShiftRight,
        Arithmetic::ShiftRightUnsigned => Binary::ShiftRightUnsigned,
    }
}

/// The least and greatest values of an integer type.
fn bounds(integer: Primitive) -> (i128, i128) {
    let bits = 8 * integer.size();
    if integer.is_signed() { (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

const NOT_FOR_FLOATS: ImportError = ImportError::Invalid("an integer operation is applied to a float");

impl Importer<'_> {
    /// The top two operands, the narrower widened to match the other.
    fn pop_pair(&mut self, unsigned: bool) -> Result<(Value, Value)> {
        let (right, left) = (self.pop_scalar()?, self.pop_scalar()?);
        let wider =
            [left, right].map(|value| self.body.kind(value)).into_iter().max_by_key(|kind| kind.bits()).expect("two");
        let mut widen = |value| match (self.body.kind(value), wider) {
            (Kind::I32, Kind::I64) if unsigned && self.body.integer(value).is_none() => {
                Ok(self.unary(Unary::ZeroExtend, value, wider))
            }
            _ => self.coerce(value, wider),
        };
        Ok((widen(left)?, widen(right)?))
    }

    pub fn comparison(&mut self, comparison: Comparison) -> Result<Value> {
        let (left, right) = self.pop_pair(comparison.unsigned)?;
        Ok(self.compare(comparison, left, right))
    }

    pub fn same_kind(&mut self, op: Unary) -> Result<Value> {
        let operand = self.pop_scalar()?;
        let kind = self.body.kind(operand);
        if kind.is_float() && op != Unary::Negate { Err(NOT_FOR_FLOATS) } else { Ok(self.unary(op, operand, kind)) }
    }

    pub fn arithmetic(&mut self, op: Arithmetic) -> Result<Value> {
        let op = binary(op);
        let (left, right) = if op.is_shift() {
            let count = self.pop_as(Kind::I32)?;
            (self.pop_scalar()?, count)
        } else {
            self.pop_pair(matches!(op, Binary::DivideUnsigned | Binary::RemainderUnsigned))?
        };
        let kind = self.body.kind(left);
        match op {
            Binary::Add | Binary::Subtract | Binary::Multiply => {}
            Binary::Divide if kind.is_float() => {}
            Binary::Remainder if kind.is_float() => {
                let function = if kind == Kind::F32 { "fmodf" } else { "fmod" };
                return Ok(self.call_scalars(Callee::Math(function), &[left, right], Some(kind)));
            }
            _ if kind.is_float() => return Err(NOT_FOR_FLOATS),
            Binary::Divide | Binary::Remainder => self.check_division(left, right, true),
            Binary::DivideUnsigned | Binary::RemainderUnsigned => self.check_division(left, right, false),
            _ => {}
        }
        Ok(self.binary(op, left, right))
    }

    fn check_division(&mut self, dividend: Value, divisor: Value, is_signed: bool) {
        let is_defined = self.is_non_zero(divisor);
        self.check(Fault::DivideByZero, is_defined);
        if is_signed && self.body.integer(divisor).is_none_or(|divisor| divisor == -1) {
            let least = -1 << (self.body.kind(dividend).bits() - 1);
            let differences =
                (self.binary_constant(Binary::Xor, dividend, least), self.binary_constant(Binary::Add, divisor, 1));
            let either = self.binary(Binary::Or, differences.0, differences.1);
            let fits = self.is_non_zero(either);
            self.check(Fault::Overflow, fits);
        }
    }

    pub fn checked(&mut self, op: Arithmetic, unsigned: bool) -> Result<Value> {
        let (left, right) = self.pop_pair(unsigned)?;
        if self.body.kind(left).is_float() {
            return Err(NOT_FOR_FLOATS);
        }
        let fits = self.value(Op::Fits { op: binary(op), unsigned, left, right }, Kind::I32);
        self.check(Fault::Overflow, fits);
        Ok(self.binary(binary(op), left, right))
    }

    pub fn convert(&mut self, value: Value, to: Primitive) -> Value {
        let access = Access::from(to);
        let (from, kind) = (self.body.kind(value), access.kind());
        let op = match (from.is_float(), kind.is_float()) {
            _ if from == kind => return self.narrowed(value, access),
            (true, true) => Unary::ResizeFloat,
            (false, true) => Unary::SignedToFloat,
            // Narrow results saturate as an int would, and then wrap.
            (true, false) if to.is_signed() || access.is_narrow() => Unary::FloatToSigned,
            (true, false) => Unary::FloatToUnsigned,
            (false, false) if kind == Kind::I32 => Unary::Truncate,
            (false, false) if to.is_signed() => Unary::SignExtend,
            (false, false) => Unary::ZeroExtend,
        };
        let converted = self.unary(op, value, kind);
        self.narrowed(converted, access)
    }

    pub fn unsigned_to_float(&mut self, kind: Kind) -> Result<Value> {
        let value = self.pop_scalar()?;
        if self.body.kind(value).is_float() {
            self.coerce(value, kind)
        } else {
            Ok(self.unary(Unary::UnsignedToFloat, value, kind))
        }
    }

    pub fn convert_checked(&mut self, to: Primitive, from_unsigned: bool) -> Result<Value> {
        let mut value = self.pop_scalar()?;
        let (least, most) = bounds(to);
        let source = self.body.kind(value);
        if source.is_float() {
            value = self.coerce(value, Kind::F64)?;
            // No double lies between the least long and the integer below it.
            let above = if least == i64::MIN.into() { Relation::GreaterOrEqual } else { Relation::Greater };
            for (relation, limit) in [(above, least - 1), (Relation::Less, most + 1)] {
                let limit = self.float(limit as f64, Kind::F64);
                let is_within = self.compare(relation.signed(), value, limit);
                self.check(Fault::Overflow, is_within);
            }
            return Ok(self.convert(value, to));
        }

        let (wide, narrow) =
            if from_unsigned { (Primitive::UInt64, Primitive::UInt32) } else { (Primitive::Int64, Primitive::Int32) };
        let (source_least, source_most) = bounds(if source == Kind::I64 { wide } else { narrow });
        let limits = [
            (Relation::GreaterOrEqual, least, least > source_least),
            (Relation::LessOrEqual, most, most < source_most),
        ];
        for (relation, limit, _) in limits.into_iter().filter(|&(.., can_fail)| can_fail) {
            let is_within =
                self.compare_constant(Comparison { relation, unsigned: from_unsigned }, value, limit as i64);
            self.check(Fault::Overflow, is_within);
        }
        Ok(self.convert(value, if to.size() == 8 { wide } else { to }))
    }

    pub fn check_finite(&mut self) -> Result<Value> {
        let value = self.pop_scalar()?;
        let wide = self.coerce(value, Kind::F64)?;
        let (magnitude, infinity) =
            (self.unary(Unary::Absolute, wide, Kind::F64), self.float(f64::INFINITY, Kind::F64));
        let is_finite = self.compare(Relation::Less.signed(), magnitude, infinity);
        self.check(Fault::Overflow, is_finite);
        Ok(value)
    }
}
