//! Constants, arithmetic and comparisons.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value, types};
use pgoc_ir::{Access, Binary, Comparison, Relation, Unary};

use super::Lowering;

impl Lowering<'_, '_> {
    fn type_of_value(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    pub fn constant(&mut self, bits: i64, ty: Type) -> Value {
        let ins = self.builder.ins();
        match ty {
            types::F32 => ins.f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => ins.f64const(Ieee64::with_bits(bits as u64)),
            types::I32 => ins.iconst(ty, i64::from(bits as u32)),
            _ => ins.iconst(ty, bits),
        }
    }

    pub fn unary(&mut self, op: Unary, mut operand: Value, to: Type) -> Value {
        if let Unary::Narrow(access) = op {
            operand = self.builder.ins().ireduce(if access.size() == 1 { types::I8 } else { types::I16 }, operand);
        }
        let ins = self.builder.ins();
        match op {
            Unary::Negate if to.is_float() => ins.fneg(operand),
            Unary::Negate => ins.ineg(operand),
            Unary::Not => ins.bnot(operand),
            Unary::SignExtend | Unary::Narrow(Access::I8 | Access::I16) => ins.sextend(to, operand),
            Unary::ZeroExtend | Unary::Narrow(_) => ins.uextend(to, operand),
            Unary::Truncate => ins.ireduce(to, operand),
            Unary::SignedToFloat => ins.fcvt_from_sint(to, operand),
            Unary::UnsignedToFloat => ins.fcvt_from_uint(to, operand),
            Unary::FloatToSigned => ins.fcvt_to_sint_sat(to, operand),
            Unary::FloatToUnsigned => ins.fcvt_to_uint_sat(to, operand),
            Unary::ResizeFloat if to == types::F64 => ins.fpromote(to, operand),
            Unary::ResizeFloat => ins.fdemote(to, operand),
            Unary::Bitcast => ins.bitcast(to, MemFlagsData::new(), operand),
            Unary::SquareRoot => ins.sqrt(operand),
            Unary::Absolute => ins.fabs(operand),
            Unary::Floor => ins.floor(operand),
            Unary::Ceiling => ins.ceil(operand),
            Unary::RoundToZero => ins.trunc(operand),
            Unary::RoundToEven => ins.nearest(operand),
            Unary::SwapBytes => ins.bswap(operand),
            Unary::LeadingZeros => ins.clz(operand),
            Unary::TrailingZeros => ins.ctz(operand),
            Unary::PopulationCount => ins.popcnt(operand),
        }
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        let is_float = self.type_of_value(left).is_float();
        let ins = self.builder.ins();
        match op {
            Binary::Add if is_float => ins.fadd(left, right),
            Binary::Subtract if is_float => ins.fsub(left, right),
            Binary::Multiply if is_float => ins.fmul(left, right),
            Binary::Divide if is_float => ins.fdiv(left, right),
            Binary::Add => ins.iadd(left, right),
            Binary::Subtract => ins.isub(left, right),
            Binary::Multiply => ins.imul(left, right),
            Binary::MultiplyHighUnsigned => ins.umulhi(left, right),
            Binary::Divide => ins.sdiv(left, right),
            Binary::DivideUnsigned => ins.udiv(left, right),
            Binary::Remainder => ins.srem(left, right),
            Binary::RemainderUnsigned => ins.urem(left, right),
            Binary::And => ins.band(left, right),
            Binary::Or => ins.bor(left, right),
            Binary::Xor => ins.bxor(left, right),
            Binary::ShiftLeft => ins.ishl(left, right),
            Binary::ShiftRight => ins.sshr(left, right),
            Binary::ShiftRightUnsigned => ins.ushr(left, right),
            Binary::RotateLeft => ins.rotl(left, right),
            Binary::RotateRight => ins.rotr(left, right),
        }
    }

    pub fn compare(&mut self, Comparison { relation, unsigned }: Comparison, left: Value, right: Value) -> Value {
        use {FloatCC as F, IntCC as I};
        let (integers, floats) = match relation {
            Relation::Equal => ([I::Equal; 2], [F::Equal, F::UnorderedOrEqual]),
            Relation::NotEqual => ([I::NotEqual; 2], [F::OrderedNotEqual, F::NotEqual]),
            Relation::Less => ([I::SignedLessThan, I::UnsignedLessThan], [F::LessThan, F::UnorderedOrLessThan]),
            Relation::Greater => {
                ([I::SignedGreaterThan, I::UnsignedGreaterThan], [F::GreaterThan, F::UnorderedOrGreaterThan])
            }
            Relation::LessOrEqual => (
                [I::SignedLessThanOrEqual, I::UnsignedLessThanOrEqual],
                [F::LessThanOrEqual, F::UnorderedOrLessThanOrEqual],
            ),
            Relation::GreaterOrEqual => (
                [I::SignedGreaterThanOrEqual, I::UnsignedGreaterThanOrEqual],
                [F::GreaterThanOrEqual, F::UnorderedOrGreaterThanOrEqual],
            ),
        };
        let holds = match self.type_of_value(left).is_float() {
            true => self.builder.ins().fcmp(floats[usize::from(unsigned)], left, right),
            false => self.builder.ins().icmp(integers[usize::from(unsigned)], left, right),
        };
        self.builder.ins().uextend(types::I32, holds)
    }

    pub fn fits(&mut self, op: Binary, unsigned: bool, left: Value, right: Value) -> Value {
        let ins = self.builder.ins();
        let (_, overflows) = match (op, unsigned) {
            (Binary::Add, false) => ins.sadd_overflow(left, right),
            (Binary::Add, true) => ins.uadd_overflow(left, right),
            (Binary::Subtract, false) => ins.ssub_overflow(left, right),
            (Binary::Subtract, true) => ins.usub_overflow(left, right),
            (_, false) => ins.smul_overflow(left, right),
            (_, true) => ins.umul_overflow(left, right),
        };
        let zero = self.constant(0, types::I8);
        self.compare(Relation::Equal.signed(), overflows, zero)
    }

    pub fn offset_by(&mut self, address: Value, offset: i64) -> Value {
        let offset = self.constant(offset, super::POINTER);
        self.builder.ins().iadd(address, offset)
    }
}
