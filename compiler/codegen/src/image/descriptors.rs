//! Type descriptors and identities, laid out as `pgoc_abi` describes them.

use std::collections::HashMap;
use std::mem::offset_of;

use indexmap::IndexSet;
use itertools::Itertools;
use pgoc_abi::{CHARACTERS_OFFSET, Descriptor, ELEMENTS_OFFSET, FIELDS_OFFSET, Identity, multi_elements_offset};
use pgoc_analysis::Reach;
use pgoc_ir::Symbol;
use pgoc_types::{Core, Repr, Scalar, Type, TypeDef, TypeKind};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Input;
use crate::atom::{Atom, Target};
use crate::dispatch::{Dispatch, cast_bit_position};

pub struct Descriptors<'a> {
    reach: &'a Reach,
    dispatch: &'a Dispatch,
    /// Every type that gets a descriptor, by definition. Arrays and pointers have none.
    described: FxHashMap<Option<TypeDef>, Vec<Type>>,
    /// The constructed array types, by element.
    arrays: HashMap<Type, Vec<Type>>,
}

fn descriptor_of(ty: Type) -> Target {
    Symbol::Descriptor(ty).into()
}

fn text(text: impl AsRef<str>) -> Target {
    Target::Text(text.as_ref().into())
}

/// What `Descriptor::element` points to.
fn element(ty: Type) -> Option<Type> {
    match ty.repr() {
        Repr::Scalar(Scalar::Primitive(number)) if ty.is_enum() => Some(ty.universe().primitive(number)),
        _ => ty.element().or(ty.nullable_value().filter(|value| !value.is_open())),
    }
}

/// The types that an identity points to, each with the field that does.
fn relatives(ty: Type) -> [(usize, Option<Type>); 3] {
    let definition = ty.definition();
    [
        (offset_of!(Identity, base), ty.base().filter(|base| !base.is_open() && base.checked().is_ok())),
        (offset_of!(Identity, enclosing), definition.and_then(TypeDef::enclosing).map(TypeDef::typical)),
        (offset_of!(Identity, definition), definition.filter(|it| it.arity() > 0).map(TypeDef::typical)),
    ]
}

fn closed_arguments(ty: Type) -> &'static [Type] {
    if ty.is_open() { &[] } else { ty.arguments() }
}

impl<'a> Descriptors<'a> {
    /// `mentioned` is what the code refers to.
    pub fn new(input: &Input<'a>, dispatch: &'a Dispatch, mentioned: &[Target]) -> Self {
        let mentioned = mentioned.iter().filter_map(|target| match *target {
            Target::Symbol(Symbol::Descriptor(ty) | Symbol::TypeObject(ty)) | Target::Initialization(ty) => Some(ty),
            _ => None,
        });
        let mut all: IndexSet<Type, FxBuildHasher> = input.reach.instances.iter().copied().chain(mentioned).collect();
        let mut next = 0;
        while let Some(&ty) = all.get_index(next) {
            all.extend(
                relatives(ty)
                    .into_iter()
                    .filter_map(|(_, it)| it)
                    .chain(element(ty))
                    .chain(closed_arguments(ty).iter().copied()),
            );
            next += 1;
        }
        let mut described = FxHashMap::<_, Vec<_>>::default();
        all.into_iter().for_each(|ty| described.entry(ty.definition()).or_default().push(ty));
        let arrays = input.reach.instances.iter().filter_map(|&array| Some((array.element()?, array))).into_group_map();
        Self { reach: input.reach, dispatch, described, arrays }
    }

    fn supertypes(&self, ty: Type) -> Vec<Type> {
        let definitions =
            ty.supertype_definitions().into_iter().map(Some).chain(ty.definition().is_none().then_some(None));
        let candidates = definitions.filter_map(|definition| self.described.get(&definition)).flatten();
        candidates.copied().filter(|&candidate| ty.casts_to(candidate)).collect()
    }

    pub fn descriptor(&self, ty: Type) -> Atom {
        let tables = self.dispatch.tables(ty);
        let is_constructed = self.reach.instances.contains(&ty);
        let cast_bytes = if is_constructed { self.dispatch.cast_bit_count.div_ceil(64) * 8 } else { 0 };
        let slots_end = tables.into_iter().flat_map(|it| &it.slots).map(|&(offset, _)| offset as usize + 8).max();
        let mut atom = Atom::zeroed(cast_bytes, slots_end.unwrap_or(size_of::<Descriptor>()));
        for &(offset, target) in tables.into_iter().flat_map(|it| &it.slots) {
            atom.point(offset as usize, Symbol::Code(target), 0);
        }
        for (offset, mask) in tables.into_iter().flat_map(|it| &it.cast_bits).map(|&bit| cast_bit_position(bit)) {
            atom.bytes[cast_bytes.wrapping_add_signed(offset) as usize] |= mask;
        }

        let (base_size, element_size, references) = shape(ty).unwrap_or_default();
        atom.put(offset_of!(Descriptor, base_size), base_size);
        atom.put(offset_of!(Descriptor, element_size), element_size);
        atom.put(offset_of!(Descriptor, reference_count), references.len() as u32);
        let start = atom.grow(4 * references.len());
        (0..).zip(references).for_each(|(index, offset)| atom.put(start + 4 * index, offset));
        atom.point(offset_of!(Descriptor, references), descriptor_of(ty), start);

        let start = atom.append_list(self.supertypes(ty).into_iter().map(descriptor_of));
        atom.point(offset_of!(Descriptor, supertypes), descriptor_of(ty), start);
        element(ty)
            .into_iter()
            .for_each(|element| atom.point(offset_of!(Descriptor, element), descriptor_of(element), 0));
        atom.point(offset_of!(Descriptor, type_object), Symbol::TypeObject(ty), 0);
        atom.point(offset_of!(Descriptor, identity), Target::Identity(ty), 0);
        atom
    }

    pub fn identity(&self, ty: Type) -> Atom {
        let mut atom = Atom::zeroed(0, size_of::<Identity>());
        atom.put(offset_of!(Identity, flags), self.flags(ty));
        atom.put(offset_of!(Identity, element_type), element_type(ty));
        atom.put(offset_of!(Identity, value_size), ty.size().unwrap_or(0));
        atom.put(
            offset_of!(Identity, rank),
            if let TypeKind::MultiArray(_, rank) = ty.kind() { rank } else { ty.is_array().into() },
        );
        atom.point(offset_of!(Identity, assembly), text(ty.assembly().display_name()), 0);
        let start = atom.append_list(
            self.arrays.get(&ty).into_iter().flatten().copied().map(descriptor_of).collect_vec().into_iter(),
        );
        atom.point(offset_of!(Identity, arrays), Target::Identity(ty), start);
        for (field, relative) in relatives(ty) {
            relative.into_iter().for_each(|relative| atom.point(field, descriptor_of(relative), 0));
        }
        let start = atom.append_list(closed_arguments(ty).iter().copied().map(descriptor_of));
        atom.point(offset_of!(Identity, arguments), Target::Identity(ty), start);

        if let Some(definition) = ty.definition() {
            atom.put(offset_of!(Identity, attributes), definition.attributes());
            atom.point(offset_of!(Identity, name), text(definition.name()), 0);
            atom.point(offset_of!(Identity, namespace), text(definition.namespace()), 0);
            atom.point(offset_of!(Identity, parameter_names), text(definition.parameter_names().join(",")), 0);
        }
        if ty.is_enum() {
            append_enum_members(&mut atom, ty);
        }
        atom
    }

    fn flags(&self, ty: Type) -> u32 {
        let flags = [
            (Identity::VALUE_TYPE, ty.is_value_type()),
            (Identity::ENUM, ty.is_enum()),
            (
                Identity::FLAGS_ENUM,
                ty.is_enum() && ty.definition().is_some_and(|it| it.has_attribute("FlagsAttribute")),
            ),
            (Identity::NULLABLE, ty.nullable_value().is_some() && !ty.is_open()),
            (Identity::BY_REF_LIKE, ty.is_by_ref_like()),
            (
                Identity::KEEPS_SIZE_WHEN_MARSHALLED,
                ty.is_value_type() && ty.size().is_ok_and(|it| ty.marshalled_size() == Some(it)),
            ),
            (Identity::CONSTRUCTED, self.reach.instances.contains(&ty)),
        ];
        flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag).sum()
    }
}

/// The base size, element size and references of a descriptor. `None` for a type that cannot have instances.
fn shape(ty: Type) -> Option<(u32, u32, Vec<u32>)> {
    let of_array =
        |start, element: Type| element.value_layout().ok().map(|layout| (start, layout.size, layout.references));
    match ty.kind() {
        // A string ends with a zero character that its length leaves out.
        _ if ty.is(Core::String) => Some((CHARACTERS_OFFSET + 2, 2, Vec::new())),
        TypeKind::Array(element) => of_array(ELEMENTS_OFFSET, element),
        TypeKind::MultiArray(element, rank) => of_array(multi_elements_offset(rank), element),
        _ => {
            let start = if ty.is_value_type() { FIELDS_OFFSET } else { 0 };
            Some((
                ty.instance_size().ok()?,
                0,
                ty.layout().ok()?.references.iter().map(|offset| start + offset).collect(),
            ))
        }
    }
}

/// As `CorElementType`.
fn element_type(ty: Type) -> u32 {
    match (ty.kind(), ty.repr()) {
        (TypeKind::Pointer(_), _) => 0x0f,
        (TypeKind::ByRef(_), _) => 0x10,
        (TypeKind::MultiArray(..), _) => 0x14,
        (TypeKind::FunctionPointer(_), _) => 0x1b,
        (TypeKind::Array(_), _) => 0x1d,
        (_, Repr::Void) => 0x01,
        (_, Repr::Scalar(Scalar::Primitive(primitive))) => primitive.signature_code().into(),
        (_, Repr::Struct) => 0x11,
        (_, Repr::Scalar(_)) => 0x12,
    }
}

fn append_enum_members(atom: &mut Atom, ty: Type) {
    let value = |bytes: &[u8]| bytes.iter().take(8).rfold(0u64, |value, &byte| value << 8 | u64::from(byte));
    let members =
        ty.fields().filter_map(|field| Some((value(field.definition().constant()?), field.name()))).collect_vec();
    let start = atom.append_list(members.iter().map(|&(_, name)| text(name)));
    atom.point(offset_of!(Identity, enum_names), Target::Identity(ty), start);
    let start = atom.grow(0);
    atom.bytes.extend(members.iter().flat_map(|(value, _)| value.to_le_bytes()));
    atom.point(offset_of!(Identity, enum_values), Target::Identity(ty), start);
}
