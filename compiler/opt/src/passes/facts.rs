//! What is known about a value from its definition alone.

use std::ops::RangeInclusive;

use pgoc_ir::{Access, Binary, Body, Kind, Op, Symbol, Unary, Value};
use pgoc_types::{Core, Type, Universe};

pub fn is_non_null(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Constant(number) => *number != 0,
        Op::Address(_) | Op::SlotAddress(_) | Op::DescriptorOf(_) | Op::TypeOf(_) | Op::Caught => true,
        Op::New(_) | Op::NewArray(..) | Op::NewDelegate { .. } => true,
        _ => false,
    }
}

/// The class of the object that a value refers to.
pub fn exact_class(body: &Body, value: Value, universe: Universe) -> Option<Type> {
    match *body.op(value) {
        Op::New(ty) | Op::NewArray(ty, _) | Op::NewDelegate { ty, .. } => Some(ty),
        Op::Address(Symbol::String(_)) => Some(universe.core(Core::String)),
        Op::Address(Symbol::TypeObject(_)) | Op::TypeOf(_) => Some(universe.core(Core::RuntimeType)),
        _ => None,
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
