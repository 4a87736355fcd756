//! Which types are compatible with which.

use itertools::{Itertools, izip};

use crate::{Core, Primitive, Repr, Scalar, Type, TypeDef, TypeKind, Variance};

/// Variance can make the question circular, and then the answer is no.
const MAX_DEPTH: u32 = 32;

impl Type {
    /// Whether an object of exactly this type (boxed, if it is a struct) is an instance of `target`.
    pub fn casts_to(self, target: Type) -> bool {
        self.casts_within(target, 0)
    }

    /// Whether a value of this type can stand where `target` is expected with no conversion.
    pub fn is_assignable_to(self, target: Type) -> bool {
        self == target || (self.is_reference() && self.casts_to(target))
    }

    /// Whether no object of another type is an instance of it.
    pub fn is_exact(self) -> bool {
        match self.kind() {
            TypeKind::Named(definition, _) => definition.is_sealed() && !self.is_variant(),
            TypeKind::Array(element) => {
                element.is_exact() && !matches!(element.repr(), Repr::Scalar(Scalar::Primitive(it)) if has_twins(it))
            }
            _ => false,
        }
    }

    /// The definitions of its classes and interfaces. Any named type that it casts to has one of them.
    pub fn supertype_definitions(self) -> Vec<TypeDef> {
        let object = self.universe().core(Core::Object);
        let supertypes = self.ancestors().chain(self.interfaces().iter().copied()).chain([object]);
        supertypes.filter_map(Type::definition).unique().collect()
    }

    pub fn is_variant(self) -> bool {
        self.definition().is_some_and(|definition| definition.variances().any(|it| it != Variance::Invariant))
    }

    fn casts_within(self, target: Type, depth: u32) -> bool {
        if self == target || depth > MAX_DEPTH {
            return self == target;
        }
        match (self.kind(), target.kind()) {
            (TypeKind::Array(from), TypeKind::Array(to) | TypeKind::MultiArray(to, 1)) => {
                from.is_element_for(to, depth)
            }
            (TypeKind::MultiArray(from, rank), TypeKind::MultiArray(to, target_rank)) => {
                rank == target_rank && from.is_element_for(to, depth)
            }
            (TypeKind::Array(from), TypeKind::Named(definition, &[to])) if definition.is_interface() => {
                self.interfaces().iter().any(|it| it.definition() == Some(definition)) && from.is_element_for(to, depth)
            }
            (_, TypeKind::Named(definition, _)) if definition.is_interface() => {
                [self].iter().chain(self.interfaces()).any(|interface| interface.varies_within(target, depth))
            }
            _ if target.is(Core::Object) => self.is_reference() || self.is_value_type(),
            _ => self.ancestors().any(|ancestor| ancestor.varies_within(target, depth)),
        }
    }

    /// Whether the two are one generic type over arguments that its variance allows.
    pub(crate) fn varies_to(self, target: Type) -> bool {
        self.varies_within(target, 0)
    }

    fn varies_within(self, target: Type, depth: u32) -> bool {
        let Some(definition) = self.definition().filter(|&it| Some(it) == target.definition()) else { return false };
        let converts = |from: Type, to| from.is_reference() && from.casts_within(to, depth + 1);
        izip!(definition.variances(), self.arguments(), target.arguments()).all(|(variance, &from, &to)| match variance
        {
            _ if from == to => true,
            Variance::Invariant => false,
            Variance::Covariant => converts(from, to),
            Variance::Contravariant => converts(to, from),
        })
    }

    /// Arrays are covariant, and those of integers and enums of one width are interchangeable.
    fn is_element_for(self, target: Type, depth: u32) -> bool {
        match (self.repr(), target.repr()) {
            _ if self == target => true,
            (Repr::Scalar(Scalar::Reference), _) => self.casts_within(target, depth + 1),
            (Repr::Scalar(Scalar::Primitive(from)), Repr::Scalar(Scalar::Primitive(to))) => {
                self.is_value_type() && target.is_value_type() && signed(from) == signed(to)
            }
            _ => false,
        }
    }
}

fn signed(primitive: Primitive) -> Primitive {
    match primitive {
        Primitive::Byte => Primitive::SByte,
        Primitive::UInt16 => Primitive::Int16,
        Primitive::UInt32 => Primitive::Int32,
        Primitive::UInt64 => Primitive::Int64,
        Primitive::UIntPtr => Primitive::IntPtr,
        other => other,
    }
}

/// Whether an array of another element type can pass for an array of this one.
fn has_twins(primitive: Primitive) -> bool {
    !primitive.is_float()
}
