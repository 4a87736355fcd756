//! How values are represented, and where fields lie.
//!
//! Sizes agree with CoreCLR's, so that allocated bytes can be compared. A struct without references keeps its declared
//! order, which programs can observe; everything else is packed, widest field first.

use itertools::Itertools;

use crate::handle::memo;
use crate::{Core, Field, FieldDef, Primitive, Result, Type, TypeDef, TypeKind};

const POINTER_SIZE: u32 = 8;
/// A struct with at most this many scalars is copied, passed and kept in registers one scalar at a time.
const MAX_LEAVES: usize = 6;
const MAX_STRUCT_NESTING: u32 = 128;
const MAX_SIZE: u32 = 1 << 27;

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
}

impl Layout {
    fn empty(size: u32) -> Self {
        let (references, field_offsets) = Default::default();
        Self { size, alignment: size.max(1), references, has_by_refs: false, leaves: Some(Vec::new()), field_offsets }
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

    fn place(&mut self, part: &Layout, offset: u32) {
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

    fn value_layout_within(self, depth: u32) -> Result<Layout> {
        if let Repr::Scalar(scalar) = self.repr() {
            Ok(Layout::of_scalar(scalar))
        } else {
            self.layout_within(depth).cloned()
        }
    }

    fn layout_within(self, depth: u32) -> Result<&'static Layout> {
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

    fn lay_out(self, definition: TypeDef, depth: u32) -> Result<Layout> {
        let is_struct = self.is_value_type();
        let mut layout = match self.base() {
            _ if is_struct => Layout::empty(0),
            Some(base) => Layout { field_offsets: Vec::new(), ..base.layout_within(depth)?.clone() },
            None => Layout::empty(POINTER_SIZE),
        };
        let too_large = || self.assembly().malformed(format!("a type of more than {MAX_SIZE} bytes, {self}"));
        let (packing, least_size) = definition.packing_and_size();
        let fields = self.instance_fields().map(|field| Ok((field, field.ty().value_layout_within(depth)?)));
        let mut fields = fields.collect::<Result<Vec<_>>>()?;

        let has_gc_pointers = fields.iter().any(|(_, part)| !part.references.is_empty());
        let keeps_order =
            self.is(Core::Nullable) || (is_struct && definition.has_sequential_layout() && !has_gc_pointers);
        if !keeps_order {
            fields.sort_by_key(|(field, part)| {
                (field.ty().repr() == Repr::Struct, !part.alignment, !field.ty().is_reference())
            });
        }
        let start = layout.size;
        while !fields.is_empty() {
            // A base class can end short of a boundary. Small fields fill the gap.
            let fills_gap = |(field, part): &(Field, Layout)| {
                field.ty().repr() != Repr::Struct && layout.size % part.alignment == 0
            };
            let next =
                if is_struct || layout.size % POINTER_SIZE == 0 { None } else { fields.iter().position(fills_gap) };
            let (field, part) = fields.remove(next.unwrap_or(0));
            let alignment = if packing == 0 || has_gc_pointers { part.alignment } else { part.alignment.min(packing) };
            let offset = match field.definition().explicit_offset().filter(|_| definition.has_explicit_layout()) {
                Some(offset) => start.saturating_add(offset),
                None => layout.size.next_multiple_of(alignment),
            };
            let copies = definition.attribute("InlineArrayAttribute").and_then(|mut it| it.int32()).unwrap_or(1) as u32;
            if u64::from(offset) + u64::from(copies) * u64::from(part.size) > MAX_SIZE.into() {
                return Err(too_large());
            }
            (0..copies).for_each(|copy| layout.place(&part, offset + copy * part.size));
            layout.alignment = layout.alignment.max(alignment);
            layout.field_offsets.push((field.definition(), offset));
        }
        layout.references = layout.references.iter().copied().sorted().dedup().collect();
        if !is_struct {
            return Ok(layout);
        }

        layout.alignment = layout.alignment.max(required_alignment(definition));
        if !keeps_order && !definition.has_explicit_layout() && layout.size <= POINTER_SIZE {
            layout.size = layout.size.next_power_of_two();
        }
        let fields_end = layout.size;
        layout.size = if least_size == 0 {
            fields_end.max(1).next_multiple_of(layout.alignment)
        } else {
            fields_end.max(least_size)
        };
        // Bytes outside the declared fields matter in unions and fixed buffers.
        if definition.has_explicit_layout() || layout.size > fields_end.max(1).next_multiple_of(layout.alignment) {
            layout.leaves = None;
        }
        if layout.size > MAX_SIZE { Err(too_large()) } else { Ok(layout) }
    }
}

/// The alignment that CoreCLR gives a few structs beyond what their fields need.
fn required_alignment(definition: TypeDef) -> u32 {
    const WIDE: [(&str, &str, u32); 5] = [
        ("System", "Int128", 16),
        ("System", "UInt128", 16),
        ("System.Runtime.Intrinsics", "Vector128`1", 16),
        ("System.Runtime.Intrinsics", "Vector256`1", 32),
        ("System.Runtime.Intrinsics", "Vector512`1", 64),
    ];
    WIDE.iter().find(|(namespace, name, _)| definition.is_core(namespace, name)).map_or(1, |&(.., alignment)| alignment)
}
