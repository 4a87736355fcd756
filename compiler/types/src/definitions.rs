//! What metadata says about a type, method or field, before generic arguments come into it.

use std::fmt;

use dotnetdll::binary::metadata::index::{CustomAttributeType, MemberForwarded, MemberRefParent, TypeDefOrRef};
use dotnetdll::binary::metadata::table;

use crate::image::{Row, row};
use crate::signature::BlobReader;
use crate::{Assembly, Method, Result, Token, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct TypeDef {
    pub(crate) assembly: Assembly,
    pub(crate) row: Row,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MethodDef {
    pub(crate) assembly: Assembly,
    pub(crate) row: Row,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FieldDef {
    pub(crate) assembly: Assembly,
    pub(crate) row: Row,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Variance {
    Invariant,
    Covariant,
    Contravariant,
}

/// A type parameter of a type or of a method.
pub struct GenericParameter {
    /// As `System.Reflection.GenericParameterAttributes`.
    pub attributes: u16,
    /// The types that an argument must derive from or implement.
    pub constraints: Vec<Token>,
}

fn generic_parameters(assembly: Assembly, owner: Token) -> Vec<GenericParameter> {
    let image = assembly.image();
    let describe = |&position: &usize| {
        let constraints = image.tables.generic_param_constraint.iter().filter(|it| it.owner.0 == position + 1);
        GenericParameter {
            attributes: image.tables.generic_param[position].flags,
            constraints: constraints.map(|it| it.constraint.into()).collect(),
        }
    };
    image.generic_parameters.positions(owner).iter().map(describe).collect()
}

/// Declares a predicate for each flag of a metadata row.
macro_rules! flags {
    ($($(#[$meta:meta])* $name:ident: $column:ident & $mask:literal == $value:literal;)+) => {
        $($(#[$meta])* pub fn $name(self) -> bool {
            self.metadata().$column & $mask == $value
        })+
    };
}

/// The fixed arguments of the attribute called `name` on a row.
fn attribute(assembly: Assembly, owner: Token, name: &str) -> Option<BlobReader> {
    let image = assembly.image();
    let tables = &image.tables;
    let class_name = |constructor| match constructor {
        CustomAttributeType::MethodDef(method) => row(&tables.method_def, method)
            .and_then(|_| row(&tables.type_def, image.type_row_of_method(method as Row) as usize))
            .map(|class| class.type_name),
        CustomAttributeType::MemberRef(member) => match row(&tables.member_ref, member)?.class {
            MemberRefParent::TypeRef(class) => row(&tables.type_ref, class).map(|class| class.type_name),
            _ => None,
        },
        CustomAttributeType::Null => None,
    };
    let mut attributes = image.attributes.of(owner, &tables.custom_attribute);
    let found = attributes.find(|row| class_name(row.attr_type).is_some_and(|class| image.string(class) == name))?;
    const PROLOG: usize = 2;
    Some(BlobReader::new(image.blob(found.value).get(PROLOG..)?))
}

impl TypeDef {
    pub(crate) fn metadata(self) -> &'static table::TypeDef {
        &self.assembly.image().tables.type_def[self.row as usize - 1]
    }

    flags! {
        is_interface: flags & 0x20 == 0x20;
        is_abstract: flags & 0x80 == 0x80;
        is_sealed: flags & 0x100 == 0x100;
        has_sequential_layout: flags & 0x18 == 0x08;
        has_explicit_layout: flags & 0x18 == 0x10;
        /// Its characters are marshalled in 16 bits.
        is_unicode: flags & 0x3_0000 == 0x1_0000;
        /// Its static constructor may run at any time before a static field is used.
        is_before_field_init: flags & 0x10_0000 == 0x10_0000;
    }

    /// The flags as `System.Reflection.TypeAttributes`.
    pub fn attributes(self) -> u32 {
        self.metadata().flags
    }

    pub fn assembly(self) -> Assembly {
        self.assembly
    }

    pub fn token(self) -> Token {
        Token::new(Token::TYPE_DEF, self.row as usize)
    }

    pub fn name(self) -> &'static str {
        self.assembly.image().string(self.metadata().type_name)
    }

    /// A nested type has the namespace of its outermost encloser.
    pub fn namespace(self) -> &'static str {
        let outermost = self.with_enclosers().last().unwrap_or(self);
        self.assembly.image().string(outermost.metadata().type_namespace)
    }

    pub fn enclosing(self) -> Option<TypeDef> {
        self.assembly.image().enclosing.get(&self.row).map(|&row| TypeDef { row, ..self })
    }

    fn with_enclosers(self) -> impl Iterator<Item = TypeDef> {
        // Corrupt metadata can nest types in a circle.
        const MAX_NESTING: usize = 64;
        std::iter::successors(Some(self), |inner| inner.enclosing()).take(MAX_NESTING)
    }

    /// The type of the same name in another assembly, following type forwarders.
    pub fn namesake_in(self, assembly: Assembly) -> Result<TypeDef> {
        let mut nested: Vec<_> = self.with_enclosers().collect();
        let outermost = assembly.top_level_type(self.namespace(), nested.pop().unwrap_or(self).name())?;
        nested.iter().rev().try_fold(outermost, |outer, inner| outer.assembly.nested_type(outer, "", inner.name()))
    }

    /// Whether this is the top-level type of that namespace and name in the core library.
    pub fn is_core(self, namespace: &str, name: &str) -> bool {
        self.name() == name
            && self.assembly == self.assembly.universe().core_library()
            && self.assembly.image().string(self.metadata().type_namespace) == namespace
    }

    fn parameters(self) -> impl ExactSizeIterator<Item = &'static table::GenericParam> {
        let image = self.assembly.image();
        image.generic_parameters.of(self.token(), &image.tables.generic_param)
    }

    pub fn arity(self) -> usize {
        self.parameters().len()
    }

    pub fn generic_parameters(self) -> Vec<GenericParameter> {
        generic_parameters(self.assembly, self.token())
    }

    pub fn parameter_names(self) -> impl Iterator<Item = &'static str> {
        self.parameters().map(move |parameter| self.assembly.image().string(parameter.name))
    }

    pub fn variances(self) -> impl Iterator<Item = Variance> {
        self.parameters().map(|parameter| match parameter.flags & 3 {
            1 => Variance::Covariant,
            2 => Variance::Contravariant,
            _ => Variance::Invariant,
        })
    }

    pub fn instantiate(self, arguments: &[Type]) -> Type {
        let universe = self.assembly.universe();
        if arguments.len() != self.arity() {
            return universe.type_or_broken(Err(self.assembly.malformed(format!("a wrong use of {self}"))));
        }
        universe.intern(TypeKind::Named(self, universe.type_list(arguments)))
    }

    /// The type over its own parameters, such as `List<T>`. For a type that is not generic, the type itself.
    pub fn typical(self) -> Type {
        let parameter = |index| self.assembly.universe().intern(TypeKind::TypeParameter(index as u32));
        self.instantiate(&(0..self.arity()).map(parameter).collect::<Vec<_>>())
    }

    pub fn methods(self) -> impl Iterator<Item = MethodDef> {
        self.assembly.image().method_rows(self.row).map(move |row| MethodDef { assembly: self.assembly, row })
    }

    pub fn methods_named(self, name: &str) -> impl Iterator<Item = MethodDef> {
        self.methods().filter(move |method| method.name() == name)
    }

    pub fn fields(self) -> impl Iterator<Item = FieldDef> {
        self.assembly.image().field_rows(self.row).map(move |row| FieldDef { assembly: self.assembly, row })
    }

    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    pub(crate) fn attribute(self, name: &str) -> Option<BlobReader> {
        attribute(self.assembly, self.token(), name)
    }

    pub fn inline_array_length(self) -> Option<u32> {
        self.attribute("InlineArrayAttribute")?.int32().map(|length| length as u32)
    }

    pub(crate) fn base_token(self) -> Option<Token> {
        match self.metadata().extends {
            TypeDefOrRef::Null | TypeDefOrRef::TypeDef(0) => None,
            base => Some(base.into()),
        }
    }

    pub(crate) fn interface_tokens(self) -> impl Iterator<Item = Token> {
        let image = self.assembly.image();
        image.interfaces.of(self.token(), &image.tables.interface_impl).map(|row| row.interface.into())
    }

    /// The explicit overrides, as (declaration, body).
    pub(crate) fn override_tokens(self) -> impl Iterator<Item = (Token, Token)> {
        let image = self.assembly.image();
        let rows = image.method_impls.of(self.token(), &image.tables.method_impl);
        rows.map(|row| (row.method_declaration.into(), row.method_body.into()))
    }

    /// The packing and the least size that `StructLayout` asks for, each 0 if it does not.
    pub(crate) fn packing_and_size(self) -> (u32, u32) {
        let layouts = &self.assembly.image().tables.class_layout;
        let found = layouts.binary_search_by_key(&(self.row as usize), |layout| layout.parent.0);
        found.map_or((0, 0), |position| (layouts[position].packing_size.into(), layouts[position].class_size))
    }
}

/// The name with its namespace and enclosers, such as ``Ns.Outer`1+Inner``.
impl fmt::Display for TypeDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<_> = self.with_enclosers().map(TypeDef::name).collect();
        names.reverse();
        let namespace = self.namespace();
        write!(f, "{namespace}{}{}", if namespace.is_empty() { "" } else { "." }, names.join("+"))
    }
}

impl MethodDef {
    pub(crate) fn metadata(self) -> &'static table::MethodDef {
        &self.assembly.image().tables.method_def[self.row as usize - 1]
    }

    flags! {
        is_public: flags & 0x7 == 0x6;
        is_static: flags & 0x10 == 0x10;
        is_final: flags & 0x20 == 0x20;
        is_virtual: flags & 0x40 == 0x40;
        is_new_slot: flags & 0x100 == 0x100;
        is_abstract: flags & 0x400 == 0x400;
        /// It looks on the stack for its caller, as `Type.GetType` does.
        inspects_caller: flags & 0x8000 == 0x8000;
        is_no_inlining: impl_flags & 0x8 == 0x8;
        is_synchronized: impl_flags & 0x20 == 0x20;
        is_no_optimization: impl_flags & 0x40 == 0x40;
        is_aggressive_inlining: impl_flags & 0x100 == 0x100;
    }

    pub fn has_il(self) -> bool {
        self.metadata().rva != 0
    }

    pub fn assembly(self) -> Assembly {
        self.assembly
    }

    pub fn token(self) -> Token {
        Token::new(Token::METHOD_DEF, self.row as usize)
    }

    pub fn name(self) -> &'static str {
        self.assembly.image().string(self.metadata().name)
    }

    /// The type that declares it. A member of an overlay belongs to the real type.
    pub fn owner(self) -> TypeDef {
        let declared = TypeDef { assembly: self.assembly, row: self.assembly.image().type_row_of_method(self.row) };
        declared.real().unwrap_or(declared)
    }

    pub fn arity(self) -> usize {
        let image = self.assembly.image();
        image.generic_parameters.of(self.token(), &image.tables.generic_param).len()
    }

    pub fn generic_parameters(self) -> Vec<GenericParameter> {
        generic_parameters(self.assembly, self.token())
    }

    /// Its signature as the file has it, with custom modifiers.
    pub fn signature_blob(self) -> &'static [u8] {
        self.assembly.image().blob(self.metadata().signature)
    }

    /// The method of `owner`, an instantiation of its declaring type, over its own generic parameters if it has any.
    pub fn on(self, owner: Type) -> Method {
        let parameter = |index| owner.universe().intern(TypeKind::MethodParameter(index as u32));
        self.instantiate(owner, &(0..self.arity()).map(parameter).collect::<Vec<_>>())
    }

    pub fn has_attribute(self, name: &str) -> bool {
        attribute(self.assembly, self.token(), name).is_some()
    }

    /// The library and entry point of a `DllImport`.
    pub fn import(self) -> Option<(&'static str, &'static str)> {
        let image = self.assembly.image();
        let forwarded = MemberForwarded::MethodDef(self.row as usize);
        let import = image.tables.impl_map.iter().find(|import| import.member_forwarded == forwarded)?;
        let library = row(&image.tables.module_ref, import.import_scope.0)?;
        Some((image.string(library.name), image.string(import.import_name)))
    }
}

impl FieldDef {
    pub(crate) fn metadata(self) -> &'static table::Field {
        &self.assembly.image().tables.field[self.row as usize - 1]
    }

    flags! {
        is_static: flags & 0x10 == 0x10;
        is_read_only: flags & 0x20 == 0x20;
        is_literal: flags & 0x40 == 0x40;
        has_data: flags & 0x100 == 0x100;
        has_marshal_as: flags & 0x1000 == 0x1000;
    }

    pub fn token(self) -> Token {
        Token::new(Token::FIELD, self.row as usize)
    }

    pub fn name(self) -> &'static str {
        self.assembly.image().string(self.metadata().name)
    }

    /// Its signature as the file has it, with custom modifiers.
    pub fn signature_blob(self) -> &'static [u8] {
        self.assembly.image().blob(self.metadata().signature)
    }

    pub(crate) fn declared_owner(self) -> TypeDef {
        TypeDef { assembly: self.assembly, row: self.assembly.image().type_row_of_field(self.row) }
    }

    /// The little-endian bytes of a literal's value.
    pub fn constant(self) -> Option<&'static [u8]> {
        let image = self.assembly.image();
        image.constants.of(self.token(), &image.tables.constant).next().map(|constant| image.blob(constant.value))
    }

    pub(crate) fn explicit_offset(self) -> Option<u32> {
        let layouts = &self.assembly.image().tables.field_layout;
        Some(layouts[layouts.binary_search_by_key(&(self.row as usize), |layout| layout.field.0).ok()?].offset)
    }

    pub(crate) fn data_address(self) -> Option<u32> {
        let addresses = &self.assembly.image().tables.field_rva;
        Some(addresses[addresses.binary_search_by_key(&(self.row as usize), |address| address.field.0).ok()?].rva)
    }
}
