//! How arguments and results become scalars. Every call in a compiled program follows these rules.
//!
//! A small struct travels as its scalars, and a large one as the address of a copy that the callee may change. A result
//! of more than two scalars is written through an address that follows the last argument.

use pgoc_ir::{Access, Kind};
use pgoc_types::{Leaf, Method, Repr, Result, Type};
use smallvec::SmallVec;

const RESULT_REGISTERS: usize = 2;

#[derive(Clone, Copy)]
pub enum Shape {
    Scalar(Access),
    /// `void` has none.
    Leaves(&'static [Leaf]),
    Memory {
        size: u32,
    },
}

impl Shape {
    pub fn of(ty: Type) -> Result<Self> {
        Ok(match ty.repr() {
            Repr::Void => Self::Leaves(&[]),
            Repr::Scalar(scalar) => Self::Scalar(scalar.into()),
            Repr::Struct => {
                let layout = ty.layout()?;
                layout.leaves.as_deref().map_or(Self::Memory { size: layout.size }, Self::Leaves)
            }
        })
    }

    pub fn kinds(self) -> SmallVec<[Kind; 4]> {
        match self {
            Self::Scalar(access) => [access.kind()].into_iter().collect(),
            Self::Leaves(leaves) => leaves.iter().map(|leaf| Access::from(leaf.scalar).kind()).collect(),
            Self::Memory { .. } => [Kind::I64].into_iter().collect(),
        }
    }

    /// What it comes back as, unless that is through memory.
    pub fn result_kinds(self) -> Option<SmallVec<[Kind; 4]>> {
        Some(self.kinds()).filter(|kinds| kinds.len() <= RESULT_REGISTERS && !matches!(self, Self::Memory { .. }))
    }
}

/// The kinds of a method's parameters and results.
pub fn lowered(method: Method) -> Result<(Vec<Kind>, Vec<Kind>)> {
    let mut parameters = Vec::new();
    for ty in method.argument_types() {
        parameters.extend(Shape::of(ty)?.kinds());
    }
    let results = Shape::of(method.signature().result)?.result_kinds();
    parameters.extend(results.is_none().then_some(Kind::I64));
    Ok((parameters, results.unwrap_or_default().to_vec()))
}

/// Whether a call of one can be sent to the other.
pub fn are_alike(a: Method, b: Method) -> bool {
    lowered(a).is_ok_and(|signature| lowered(b) == Ok(signature))
}
