//! Folds arithmetic and comparisons. Floating-point arithmetic is left to the machine.

use pgoc_ir::{Access, Binary, Comparison, Kind, Op, Relation, Unary, Value};

use super::facts::{access_range, range, wrapped};
use super::fold::Folder;

fn unsigned(number: i64, kind: Kind) -> u64 {
    if kind == Kind::I32 { u64::from(number as u32) } else { number as u64 }
}

impl Folder<'_> {
    pub(super) fn unary(&mut self, op: Unary, operand: Value, kind: Kind) -> Option<Op> {
        if let Some(number) = self.body.integer(operand) {
            return evaluate_unary(op, number).map(|result| Op::Constant(wrapped(result, kind)));
        }
        match (op, self.body.op(operand)) {
            (Unary::Narrow(access), _) => {
                let (actual, allowed) = (range(self.body, operand), access_range(access));
                (allowed.contains(actual.start()) && allowed.contains(actual.end())).then_some(Op::Alias(operand))
            }
            (Unary::Truncate, &Op::Unary(Unary::SignExtend | Unary::ZeroExtend, original))
            | (Unary::Bitcast, &Op::Unary(Unary::Bitcast, original)) => Some(Op::Alias(original)),
            _ => None,
        }
    }

    pub(super) fn binary(&mut self, op: Binary, left: Value, right: Value) -> Option<Op> {
        use Binary::*;
        let kind = self.body.kind(left);
        // C# masks shift counts, which wrap anyway.
        if let Op::Binary(And, count, mask) = *self.body.op(right)
            && op.is_shift()
            && self.body.integer(mask) == Some(i64::from(kind.bits() - 1))
        {
            return Some(Op::Binary(op, left, count));
        }
        let constant = match (self.body.integer(left), self.body.integer(right)) {
            (Some(a), Some(b)) => {
                return evaluate_binary(op, a, b, kind).map(|result| Op::Constant(wrapped(result, kind)));
            }
            (Some(_), None) if op.is_commutative() => return Some(Op::Binary(op, right, left)),
            (_, constant) => constant?,
        };
        Some(match (op, constant) {
            (Add | Or | Xor, 0) | (Multiply | Divide | DivideUnsigned, 1) | (And, -1) => Op::Alias(left),
            (Multiply | And, 0) => Op::Constant(0),
            (Subtract, _) => Op::Binary(Add, left, self.constant(wrapped(constant.wrapping_neg(), kind), kind)),
            _ if op.is_shift() && constant & i64::from(kind.bits() - 1) == 0 => Op::Alias(left),
            _ => match *self.body.op(left) {
                Op::Binary(Add, base, inner) if op == Add => {
                    let sum = wrapped(self.body.integer(inner)?.wrapping_add(constant), kind);
                    Op::Binary(Add, base, self.constant(sum, kind))
                }
                _ => return None,
            },
        })
    }

    pub(super) fn fits(&mut self, op: Binary, is_unsigned: bool, left: Value, right: Value) -> Option<Op> {
        let kind = self.body.kind(left);
        let widen = |number| if is_unsigned { i128::from(unsigned(number, kind)) } else { i128::from(number) };
        let (a, b) = (widen(self.body.integer(left)?), widen(self.body.integer(right)?));
        let exact = match op {
            Binary::Add => a.checked_add(b),
            Binary::Subtract => a.checked_sub(b),
            _ => a.checked_mul(b),
        };
        Some(Op::Constant(exact.is_some_and(|exact| widen(wrapped(exact as i64, kind)) == exact).into()))
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Option<Op> {
        use Relation::*;
        let Comparison { relation, unsigned: is_unsigned } = comparison;
        let kind = self.body.kind(left);
        if kind.is_float() {
            return None;
        }
        let constant = self.body.integer(right);
        let is_fixed = |value| matches!(self.body.op(value), Op::Constant(_) | Op::Address(_));
        let is_equality = matches!(relation, Equal | NotEqual);
        match (self.body.integer(left), constant) {
            (Some(a), Some(b)) => {
                let ordering = if is_unsigned { unsigned(a, kind).cmp(&unsigned(b, kind)) } else { a.cmp(&b) };
                return Some(Op::Constant(relation.holds(ordering).into()));
            }
            _ if left == right => return Some(Op::Constant(relation.holds(std::cmp::Ordering::Equal).into())),
            _ if is_fixed(left) && constant.is_none() && (!is_fixed(right) || self.body.integer(left).is_some()) => {
                return Some(Op::Compare(Comparison { relation: relation.swapped(), ..comparison }, right, left));
            }
            _ if is_equality && is_unsigned => return Some(Op::Compare(relation.signed(), left, right)),
            // C# tests for null with `cgt.un`.
            (_, Some(0)) if comparison == Greater.unsigned() => {
                return Some(Op::Compare(NotEqual.signed(), left, right));
            }
            _ => {}
        }

        if let Some(constant) = constant {
            let (least, most) = range(self.body, left).into_inner();
            let (at_least, at_most) = (least.cmp(&constant), most.cmp(&constant));
            let signs_agree = !is_unsigned || (least >= 0 && constant >= 0);
            if signs_agree
                && (at_least == at_most || (!is_equality && relation.holds(at_least) == relation.holds(at_most)))
            {
                return Some(Op::Constant(relation.holds(at_least).into()));
            }
            if is_equality && constant == 0 && kind == Kind::I32 && (least, most) == (0, 1) {
                return if relation == NotEqual { Some(Op::Alias(left)) } else { self.negation(left) };
            }
        }
        if is_equality && kind == Kind::I64 { self.compare_addresses(relation, left, right) } else { None }
    }

    fn negation(&self, condition: Value) -> Option<Op> {
        let Op::Compare(Comparison { relation, unsigned }, left, right) = *self.body.op(condition) else { return None };
        let unsigned = unsigned != self.body.kind(left).is_float();
        Some(Op::Compare(Comparison { relation: relation.negated(), unsigned }, left, right))
    }
}

fn evaluate_unary(op: Unary, number: i64) -> Option<i64> {
    Some(match op {
        Unary::Negate => number.wrapping_neg(),
        Unary::Not => !number,
        Unary::Narrow(Access::I8) => (number as i8).into(),
        Unary::Narrow(Access::U8) => (number as u8).into(),
        Unary::Narrow(Access::I16) => (number as i16).into(),
        Unary::Narrow(Access::U16) => (number as u16).into(),
        Unary::SignExtend | Unary::Truncate => number,
        Unary::ZeroExtend => (number as u32).into(),
        _ => return None,
    })
}

/// `None` for a division that would fault: it is behind a check that will throw.
fn evaluate_binary(op: Binary, a: i64, b: i64, kind: Kind) -> Option<i64> {
    let (unsigned_a, unsigned_b) = (unsigned(a, kind), unsigned(b, kind));
    let count = b as u32 & (kind.bits() - 1);
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b)?,
        Binary::DivideUnsigned => unsigned_a.checked_div(unsigned_b)? as i64,
        Binary::Remainder => a.checked_rem(b)?,
        Binary::RemainderUnsigned => unsigned_a.checked_rem(unsigned_b)? as i64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << count,
        Binary::ShiftRight => a >> count,
        Binary::ShiftRightUnsigned => (unsigned_a >> count) as i64,
        Binary::MultiplyHighUnsigned | Binary::RotateLeft | Binary::RotateRight => return None,
    })
}
