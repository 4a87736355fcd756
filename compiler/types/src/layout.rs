//! How values are represented, and what a type's contents look like. `placement` decides where each field lies.

use crate::handle::memo;
use crate::{Core, Field, FieldDef, Primitive, Result, Type, TypeKind};

pub(crate) const POINTER_SIZE: u32 = 8;
/// A struct with at most this many scalars is copied, passed and kept in registers one scalar at a time.
const MAX_LEAVES: usize = 6;
const MAX_STRUCT_NESTING: u32 = 128;

/// A value that fits one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// Enums and unmanaged pointers too.
    Primitive(Primitive),
    Reference,
    ByRef,
}

impl Scalar {
    pub fn size(self) -> u32 {
        if let Self::Primitive(primitive) = self { primitive.size() } else { POINTER_SIZE }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    Void,
    Scalar(Scalar),
    Struct,
}

/// A scalar somewhere inside a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub offset: u32,
    pub scalar: Scalar,
}

/// The contents of a value type, or of an instance of a class counted from its type descriptor.
#[derive(Clone, Debug)]
pub struct Layout {
    pub size: u32,
    pub alignment: u32,
    /// Where it holds object references.
    pub references: Vec<u32>,
    pub has_by_refs: bool,
    /// Its scalars, if they are few, do not overlap and are all that it holds.
    pub leaves: Option<Vec<Leaf>>,
    pub(crate) field_offsets: Vec<(FieldDef, u32)>,
    /// Its fields, and those of its base classes, lie in their declared order.
    pub(crate) is_sequential: bool,
}

impl Layout {
    pub(crate) fn empty(size: u32) -> Self {
        Self {
            size,
            alignment: size.max(1),
            references: Vec::new(),
            has_by_refs: false,
            leaves: Some(Vec::new()),
            field_offsets: Vec::new(),
            is_sequential: false,
        }
    }

    fn of_scalar(scalar: Scalar) -> Self {
        Self {
            references: if scalar == Scalar::Reference { vec![0] } else { Vec::new() },
            has_by_refs: scalar == Scalar::ByRef,
            leaves: Some(vec![Leaf { offset: 0, scalar }]),
            ..Self::empty(scalar.size())
        }
    }

    /// Whether the collector cares about any part of it.
    pub fn has_gc_pointers(&self) -> bool {
        self.has_by_refs || !self.references.is_empty()
    }

    pub(crate) fn place(&mut self, part: &Layout, offset: u32) {
        self.size = self.size.max(offset + part.size);
        self.references.extend(part.references.iter().map(|inner| offset + inner));
        self.has_by_refs |= part.has_by_refs;
        self.leaves = self.leaves.take().zip(part.leaves.as_ref()).and_then(|(mut leaves, inner)| {
            leaves.extend(inner.iter().map(|leaf| Leaf { offset: offset + leaf.offset, ..*leaf }));
            (leaves.len() <= MAX_LEAVES).then_some(leaves)
        });
    }
}

impl Type {
    pub fn repr(self) -> Repr {
        *memo(&self.0.repr, || match self.kind() {
            TypeKind::ByRef(_) => Repr::Scalar(Scalar::ByRef),
            TypeKind::Pointer(_) | TypeKind::FunctionPointer(_) => Repr::Scalar(Scalar::Primitive(Primitive::UIntPtr)),
            TypeKind::Named(..) if self.is(Core::Void) => Repr::Void,
            TypeKind::Named(..) if self.is_value_type() => {
                let storage = if self.is_enum() { self.instance_fields().next().map(Field::ty) } else { Some(self) };
                storage.and_then(Type::primitive).map_or(Repr::Struct, |it| Repr::Scalar(Scalar::Primitive(it)))
            }
            TypeKind::Named(..) | TypeKind::Array(_) | TypeKind::MultiArray(..) => Repr::Scalar(Scalar::Reference),
            // These have no layout, and asking for it says why.
            TypeKind::TypeParameter(_) | TypeKind::MethodParameter(_) | TypeKind::Broken(_) => Repr::Struct,
        })
    }

    pub fn is_reference(self) -> bool {
        self.repr() == Repr::Scalar(Scalar::Reference)
    }

    /// The size of a local, field or array element of this type.
    pub fn size(self) -> Result<u32> {
        Ok(if let Repr::Scalar(scalar) = self.repr() { scalar.size() } else { self.layout()?.size })
    }

    /// Where the contents of an instance end, counted from its descriptor. For a value type, those of a box.
    pub fn instance_size(self) -> Result<u32> {
        Ok(if self.is_value_type() { POINTER_SIZE + self.size()? } else { self.layout()?.size })
    }

    /// The layout of a local, field or array element of this type.
    pub fn value_layout(self) -> Result<Layout> {
        self.value_layout_within(0)
    }

    pub fn layout(self) -> Result<&'static Layout> {
        self.layout_within(0)
    }

    pub(crate) fn value_layout_within(self, depth: u32) -> Result<Layout> {
        if let Repr::Scalar(scalar) = self.repr() {
            Ok(Layout::of_scalar(scalar))
        } else {
            self.layout_within(depth).cloned()
        }
    }

    pub(crate) fn layout_within(self, depth: u32) -> Result<&'static Layout> {
        let compute = || match (self.checked()?.kind(), self.primitive()) {
            _ if depth > MAX_STRUCT_NESTING => {
                Err(self.assembly().malformed(format!("a type that contains itself, {self}")))
            }
            (TypeKind::Named(definition, _), Some(primitive)) => {
                let field_offsets =
                    definition.fields().filter(|field| !field.is_static()).map(|field| (field, 0)).collect();
                Ok(Layout { field_offsets, ..Layout::of_scalar(Scalar::Primitive(primitive)) })
            }
            (TypeKind::Named(definition, _), None) => self.lay_out(definition, depth + 1),
            _ => Err(self.assembly().malformed(format!("a use of {self} as a class or struct"))),
        };
        memo(&self.0.layout, compute).as_ref().map_err(Clone::clone)
    }
}
