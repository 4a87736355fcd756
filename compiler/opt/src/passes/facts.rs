//! What is known about a value from its definition alone.

use std::ops::RangeInclusive;

use pgoc_abi::NULL_PAGE_SIZE;
use pgoc_ir::{Access, Binary, Block, Body, Kind, Op, Relation, Symbol, Unary, Value};
use pgoc_types::{Core, Type, Universe};

pub fn is_non_null(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Constant(number) => *number != 0,
        Op::Address(_) | Op::SlotAddress(_) | Op::DescriptorOf(_) | Op::TypeOf(_) | Op::Caught => true,
        Op::New(_) | Op::NewArray(..) | Op::NewDelegate { .. } | Op::Tested(..) => true,
        _ => false,
    }
}

/// Whether a null check of the address must pass. `is_checked` tells what else is known not to be null.
pub fn is_valid_address(body: &Body, address: Value, is_checked: &dyn Fn(Value) -> bool) -> bool {
    /// An element's field takes three, and a long chain of sums would make the passes quadratic.
    const MAX_SUMS: usize = 8;
    // A field or element of something valid is valid too.
    let base_of = |&sum: &Value| if let Op::Binary(Binary::Add, base, _) = *body.op(sum) { Some(base) } else { None };
    std::iter::successors(Some(address), base_of).take(MAX_SUMS).any(|value| match *body.op(value) {
        Op::Constant(number) => number as u64 >= NULL_PAGE_SIZE.into(),
        _ => is_non_null(body, value) || (body.has_this && body.parameters()[0] == value) || is_checked(value),
    })
}

/// The class of the object that a value refers to.
pub fn exact_class(body: &Body, value: Value, universe: Universe) -> Option<Type> {
    match *body.op(value) {
        Op::New(ty) | Op::NewArray(ty, _) | Op::NewDelegate { ty, .. } => Some(ty),
        Op::Tested(_, Symbol::Descriptor(ty)) => Some(ty),
        Op::Address(Symbol::String(_)) => Some(universe.core(Core::String)),
        Op::Address(Symbol::TypeObject(_)) | Op::TypeOf(_) => Some(universe.core(Core::RuntimeType)),
        _ => None,
    }
}

/// A comparison of a reference's descriptor or entry point with a known one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct IdentityTest {
    pub reference: Value,
    pub expected: Symbol,
}

impl IdentityTest {
    /// The test that a condition makes, and the outcome with which it passes.
    pub fn of(body: &Body, condition: Value) -> Option<(Self, bool)> {
        let Op::Compare(comparison, subject, expected) = *body.op(condition) else { return None };
        let ((&Op::DescriptorOf(reference), expected @ Symbol::Descriptor(_))
        | (&Op::DelegateCode(reference), expected @ Symbol::Code(_))) = (body.op(subject), body.symbol(expected)?)
        else {
            return None;
        };
        matches!(comparison.relation, Relation::Equal | Relation::NotEqual)
            .then(|| (Self { reference, expected: expected.clone() }, comparison.relation == Relation::Equal))
    }

    /// Appends the test. The reference must not be null.
    pub fn append_to(&self, body: &mut Body, block: Block) -> Value {
        let subject = if let Symbol::Code(_) = self.expected {
            Op::DelegateCode(self.reference)
        } else {
            Op::DescriptorOf(self.reference)
        };
        let [subject, expected] =
            [subject, Op::Address(self.expected.clone())].map(|op| body.append(block, op, Some(Kind::I64)));
        body.append(block, Op::Compare(Relation::Equal.signed(), subject, expected), Some(Kind::I32))
    }
}

/// Bounds on an integer, read as signed.
pub fn range(body: &Body, value: Value) -> RangeInclusive<i64> {
    let whole = access_range(body.kind(value).into());
    match *body.op(value) {
        Op::Constant(number) => number..=number,
        Op::Compare(..) | Op::IsInstance(..) | Op::Fits { .. } => 0..=1,
        Op::Load(access, _) | Op::Unary(Unary::Narrow(access), _) => access_range(access),
        Op::Length(_) => 0..=i32::MAX.into(),
        Op::Unary(Unary::ZeroExtend, _) => 0..=u32::MAX.into(),
        Op::Binary(Binary::And, _, mask) => body.integer(mask).filter(|&mask| mask >= 0).map_or(whole, |mask| 0..=mask),
        _ => whole,
    }
}

pub fn access_range(access: Access) -> RangeInclusive<i64> {
    match access {
        Access::I8 => i8::MIN.into()..=i8::MAX.into(),
        Access::U8 => 0..=u8::MAX.into(),
        Access::I16 => i16::MIN.into()..=i16::MAX.into(),
        Access::U16 => 0..=u16::MAX.into(),
        Access::I32 => i32::MIN.into()..=i32::MAX.into(),
        Access::I64 | Access::F32 | Access::F64 => i64::MIN..=i64::MAX,
    }
}

/// An integer constant, as the IR keeps it for that kind.
pub fn wrapped(number: i64, kind: Kind) -> i64 {
    if kind == Kind::I32 { i64::from(number as i32) } else { number }
}
