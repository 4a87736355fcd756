//! The methods of the support library that operations call on their slow paths.

use pgoc_types::{Method, Universe};

use crate::{Fault, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Helper {
    #[strum(to_string = "Throw{0}")]
    Throw(Fault),
    /// `(length)`
    ThrowNoRoomForArray,
    /// `(object, descriptor)`. Returns only if the object can be unboxed after all.
    FailCast,
    /// `(array, value)`
    CheckArrayStore,
    /// `(the type's record)`
    RunStaticConstructor,
}

impl Helper {
    pub fn method(self, universe: Universe) -> Method {
        universe.support_method("Pgoc.Helpers", &self.to_string())
    }
}

impl Op {
    pub fn helper(&self) -> Option<Helper> {
        Some(match self {
            Op::NullCheck(_) => Helper::Throw(Fault::NullReference),
            Op::Check(fault, _) => Helper::Throw(*fault),
            Op::NewArray(..) => Helper::ThrowNoRoomForArray,
            Op::CastCheck(..) => Helper::FailCast,
            Op::StoreCheck { .. } => Helper::CheckArrayStore,
            Op::Initialize(_) => Helper::RunStaticConstructor,
            _ => return None,
        })
    }
}
