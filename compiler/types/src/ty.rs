//! Interned types, and their place in the hierarchy.

use std::sync::OnceLock;

use itertools::Itertools;

use crate::handle::{handle, leak, memo};
use crate::{Assembly, Core, Error, Field, Generics, Layout, Method, Repr, Result, Scope, TypeDef, Universe};

/// The deepest that type arguments may nest. Generics are instantiated exactly, so some limit is needed.
pub(crate) const MAX_NESTING: u32 = 40;
/// The most types that one type's name may mention. `Pair<T, T>` doubles at each level, long before it is too deep.
const MAX_MENTIONS: u32 = 2000;
const MAX_ANCESTORS: usize = 256;
const MAX_INTERFACES: usize = 1024;

/// Named as in `System`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::EnumCount,
    strum::VariantArray,
    strum::EnumString,
    strum::IntoStaticStr,
)]
pub enum Primitive {
    Boolean,
    Char,
    SByte,
    Byte,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    IntPtr,
    UIntPtr,
    Single,
    Double,
}

impl Primitive {
    pub fn size(self) -> u32 {
        match self {
            Self::Boolean | Self::SByte | Self::Byte => 1,
            Self::Char | Self::Int16 | Self::UInt16 => 2,
            Self::Int32 | Self::UInt32 | Self::Single => 4,
            Self::Int64 | Self::UInt64 | Self::IntPtr | Self::UIntPtr | Self::Double => 8,
        }
    }

    /// Its `CorElementType`, which stands for it in signatures.
    pub fn signature_code(self) -> u8 {
        match self {
            Self::IntPtr => 0x18,
            Self::UIntPtr => 0x19,
            Self::Single => 0x0c,
            Self::Double => 0x0d,
            declared_in_order => 0x02 + declared_in_order as u8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::SByte | Self::Int16 | Self::Int32 | Self::Int64 | Self::IntPtr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// A class, struct, enum or interface, with its type arguments.
    Named(TypeDef, &'static [Type]),
    /// One dimension, counted from zero.
    Array(Type),
    MultiArray(Type, u32),
    ByRef(Type),
    Pointer(Type),
    /// The parameters, then the result.
    FunctionPointer(&'static [Type]),
    TypeParameter(u32),
    MethodParameter(u32),
    /// Stands for a type that could not be loaded, and for any type built from one.
    Broken(&'static Error),
}

handle!(Type(TypeData));

pub(crate) struct TypeData {
    universe: Universe,
    kind: TypeKind,
    nesting: u32,
    mentions: u32,
    is_open: bool,
    base: OnceLock<Option<Type>>,
    interfaces: OnceLock<Vec<Type>>,
    pub repr: OnceLock<Repr>,
    pub layout: OnceLock<Result<Layout>>,
    pub name: OnceLock<String>,
}

impl TypeKind {
    fn parts(&self) -> &[Type] {
        match self {
            Self::Named(_, parts) | Self::FunctionPointer(parts) => parts,
            Self::Array(part) | Self::MultiArray(part, _) | Self::ByRef(part) | Self::Pointer(part) => {
                std::slice::from_ref(part)
            }
            Self::TypeParameter(_) | Self::MethodParameter(_) | Self::Broken(_) => &[],
        }
    }
}

impl Universe {
    pub fn intern(self, kind: TypeKind) -> Type {
        if let Some(known) = self.0.types.get(&kind) {
            return *known;
        }
        let parts = kind.parts();
        if let Some(&broken) = parts.iter().find(|part| part.checked().is_err()) {
            return broken;
        }
        let nesting = 1 + parts.iter().map(|part| part.0.nesting).max().unwrap_or(0);
        let mentions = 1 + parts.iter().map(|part| part.0.mentions).sum::<u32>();
        if nesting > MAX_NESTING || mentions > MAX_MENTIONS {
            let name = if let TypeKind::Named(definition, _) = kind { definition.to_string() } else { "T[]".into() };
            return self.type_or_broken(Err(Error::EndlessGenerics(name)));
        }
        let is_parameter = matches!(kind, TypeKind::TypeParameter(_) | TypeKind::MethodParameter(_));
        let is_open = is_parameter || parts.iter().any(|part| part.is_open());
        let (base, interfaces, repr, layout, name) = Default::default();
        let data = TypeData { universe: self, kind, nesting, mentions, is_open, base, interfaces, repr, layout, name };
        *self.0.types.entry(kind).or_insert_with(|| Type(leak(data)))
    }
}

impl Type {
    pub fn universe(self) -> Universe {
        self.0.universe
    }

    pub fn kind(self) -> TypeKind {
        self.0.kind
    }

    /// Itself, or the reason why it could not be loaded.
    pub fn checked(self) -> Result<Type> {
        if let TypeKind::Broken(error) = self.kind() { Err(error.clone()) } else { Ok(self) }
    }

    /// Whether it mentions a generic parameter.
    pub fn is_open(self) -> bool {
        self.0.is_open
    }

    pub fn definition(self) -> Option<TypeDef> {
        if let TypeKind::Named(definition, _) = self.kind() { Some(definition) } else { None }
    }

    pub fn arguments(self) -> &'static [Type] {
        if let TypeKind::Named(_, arguments) = self.kind() { arguments } else { &[] }
    }

    /// What an array holds, or a pointer or reference points to.
    pub fn element(self) -> Option<Type> {
        use TypeKind::*;
        if let Array(it) | MultiArray(it, _) | ByRef(it) | Pointer(it) = self.kind() { Some(it) } else { None }
    }

    pub fn assembly(self) -> Assembly {
        let of_element = || self.element().map_or(self.universe().core_library(), Type::assembly);
        self.definition().map_or_else(of_element, TypeDef::assembly)
    }

    pub fn array(self) -> Type {
        self.universe().intern(TypeKind::Array(self))
    }

    pub fn multi_array(self, rank: u32) -> Type {
        self.universe().intern(TypeKind::MultiArray(self, rank))
    }

    pub fn by_ref(self) -> Type {
        self.universe().intern(TypeKind::ByRef(self))
    }

    pub fn pointer(self) -> Type {
        self.universe().intern(TypeKind::Pointer(self))
    }

    /// Whether it is that type of the core library, or an instantiation of it.
    pub fn is(self, core: Core) -> bool {
        self.definition().is_some() && self.definition() == self.universe().core(core).definition()
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind(), TypeKind::Array(_) | TypeKind::MultiArray(..))
    }

    pub fn is_interface(self) -> bool {
        self.definition().is_some_and(TypeDef::is_interface)
    }

    pub fn is_enum(self) -> bool {
        self.base().is_some_and(|base| base.is(Core::Enum))
    }

    pub fn is_delegate(self) -> bool {
        self.base().is_some_and(|base| base.is(Core::MulticastDelegate))
    }

    pub fn is_value_type(self) -> bool {
        self.is_enum() || (self.base().is_some_and(|base| base.is(Core::ValueType)) && !self.is(Core::Enum))
    }

    pub fn is_by_ref_like(self) -> bool {
        self.definition().is_some_and(|definition| definition.has_attribute("IsByRefLikeAttribute"))
    }

    /// `None` for enums: see [`Type::repr`].
    pub fn primitive(self) -> Option<Primitive> {
        let definition = self.definition()?;
        definition.name().parse().ok().filter(|_| definition.is_core("System", definition.name()))
    }

    /// The `T` of a `Nullable<T>`.
    pub fn nullable_value(self) -> Option<Type> {
        self.is(Core::Nullable).then(|| self.arguments()[0])
    }

    pub fn generics(self) -> Generics {
        Generics { type_arguments: self.arguments(), method_arguments: &[] }
    }

    pub(crate) fn scope(self) -> Scope {
        self.assembly().scope(self.generics())
    }

    pub fn base(self) -> Option<Type> {
        *memo(&self.0.base, || match self.kind() {
            TypeKind::Named(definition, _) => definition.base_token().map(|base| self.scope().type_or_broken(base)),
            _ => self.is_array().then(|| self.universe().core(Core::Array)),
        })
    }

    /// Itself, then its base classes.
    pub fn ancestors(self) -> impl Iterator<Item = Type> {
        std::iter::successors(Some(self), |ty| ty.base()).take(MAX_ANCESTORS)
    }

    /// The instantiation of `definition` that it is or derives from.
    pub fn ancestor(self, definition: TypeDef) -> Option<Type> {
        self.ancestors().find(|ancestor| ancestor.definition() == Some(definition))
    }

    /// Every interface that it implements, inherited ones first.
    pub fn interfaces(self) -> &'static [Type] {
        memo::<Vec<_>>(&self.0.interfaces, || {
            self.ancestors().collect_vec().into_iter().rev().flat_map(Type::own_interfaces).unique().collect()
        })
    }

    /// The interfaces that it lists itself, each followed by those that it extends. Dispatch depends on this order.
    fn own_interfaces(self) -> Vec<Type> {
        let mut found = Vec::new();
        let mut pending = self.listed_interfaces().into_iter().rev().collect_vec();
        while let Some(next) = pending.pop().filter(|_| found.len() < MAX_INTERFACES) {
            if !found.contains(&next) {
                found.push(next);
                pending.extend(next.listed_interfaces().into_iter().rev());
            }
        }
        found
    }

    pub(crate) fn listed_interfaces(self) -> Vec<Type> {
        match self.kind() {
            TypeKind::Named(it, _) => it.interface_tokens().map(|token| self.scope().type_or_broken(token)).collect(),
            TypeKind::Array(element) if element.is_value_type() || element.is_reference() => {
                let lists = [Core::GenericList, Core::GenericReadOnlyList].map(|list| self.universe().core(list));
                lists.iter().map(|list| list.substitute(&[element])).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Puts `arguments` in place of its type parameters.
    pub fn substitute(self, arguments: &[Type]) -> Type {
        if !self.is_open() {
            return self;
        }
        let universe = self.universe();
        let all = |types: &[Type]| universe.type_list(&types.iter().map(|ty| ty.substitute(arguments)).collect_vec());
        universe.intern(match self.kind() {
            TypeKind::TypeParameter(index) => return arguments.get(index as usize).copied().unwrap_or(self),
            TypeKind::Named(definition, inner) => TypeKind::Named(definition, all(inner)),
            TypeKind::FunctionPointer(inner) => TypeKind::FunctionPointer(all(inner)),
            TypeKind::Array(element) => TypeKind::Array(element.substitute(arguments)),
            TypeKind::MultiArray(element, rank) => TypeKind::MultiArray(element.substitute(arguments), rank),
            TypeKind::ByRef(element) => TypeKind::ByRef(element.substitute(arguments)),
            TypeKind::Pointer(element) => TypeKind::Pointer(element.substitute(arguments)),
            unchanged @ (TypeKind::MethodParameter(_) | TypeKind::Broken(_)) => unchanged,
        })
    }

    /// The methods of that name that it declares itself.
    pub fn methods_named(self, name: &str) -> impl Iterator<Item = Method> {
        self.definition().into_iter().flat_map(move |it| it.methods_named(name)).map(move |method| method.on(self))
    }

    /// The first method of that name that it declares itself.
    pub fn method(self, name: &str) -> Result<Method> {
        self.checked()?
            .methods_named(name)
            .next()
            .ok_or_else(|| self.assembly().missing(format!("method {self}:{name}")))
    }

    pub fn static_constructor(self) -> Option<Method> {
        self.methods_named(".cctor").next()
    }

    pub fn default_constructor(self) -> Option<Method> {
        self.methods_named(".ctor").find(|constructor| constructor.signature().parameters.is_empty())
    }

    /// The fields that it declares itself.
    pub fn fields(self) -> impl Iterator<Item = Field> {
        self.definition().into_iter().flat_map(TypeDef::fields).map(move |field| Field::new(field, self))
    }

    pub fn instance_fields(self) -> impl Iterator<Item = Field> {
        self.fields().filter(|field| !field.definition().is_static())
    }

    /// The field of that name that it declares or inherits.
    pub fn field(self, name: &str) -> Result<Field> {
        let found = self.checked()?.ancestors().flat_map(Type::fields).find(|field| field.name() == name);
        found.ok_or_else(|| self.assembly().missing(format!("field {self}:{name}")))
    }
}
