//! Interned methods: exact instantiations of defined ones, and those that the compiler makes up.

use std::sync::OnceLock;

use crate::handle::{handle, leak, memo};
use crate::il::MethodIl;
use crate::{
    Assembly, Core, Generics, MethodDef, Primitive, Result, Scope, Signature, SourceLine, Type, TypeKind, Universe,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MethodKind {
    Defined { definition: MethodDef, owner: Type, arguments: &'static [Type] },
    Array(Type, ArrayAccessor),
    Stub(Stub),
}

/// The methods that every array type has without declaring them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayAccessor {
    Get,
    Set,
    Address,
    Construct { arguments: u32 },
}

impl ArrayAccessor {
    pub(crate) fn named(name: &str, arguments: usize) -> Option<Self> {
        [Self::Get, Self::Set, Self::Address, Self::Construct { arguments: arguments as u32 }]
            .into_iter()
            .find(|accessor| accessor.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Get => "Get",
            Self::Set => "Set",
            Self::Address => "Address",
            Self::Construct { .. } => ".ctor",
        }
    }
}

/// Code that has no IL of its own. A delegate always passes its target object first, and a virtual call passes the
/// object: the first two adapt methods that expect something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    /// Takes a boxed struct, and calls its method on the contents.
    Unboxing(Method),
    /// Drops its first argument, and calls a static method.
    OpenStatic(Method),
    /// Takes a multicast delegate, and calls this `Invoke` method on each of its members.
    Multicast(Method),
    /// The filter of one of a method's exception clauses. Takes that method's shared locals and the exception.
    Filter(Method, u32),
    /// The same code, compiled with the guesses that hold when it is reached through these calls.
    Clone(Method, CallString),
    /// A virtual method of one `System.Type` parameter, or its slot, for the calls that pass this type.
    Specialized(Method, Type),
    /// Throws, in place of an interface's method for which this type has no one body.
    Unresolved(Method, Type, Unresolved),
}

/// A call instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallPoint {
    pub method: Method,
    pub il_offset: u32,
}

/// The two ends of a chain of calls. They are the same if it has one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallString {
    pub first: CallPoint,
    pub last: CallPoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Unresolved {
    /// Several default methods are equally specific.
    Ambiguous,
    /// The most specific interface has made the method abstract again.
    Abstract,
}

impl Stub {
    /// The method that it was made for.
    pub fn subject(self) -> Method {
        let (Self::Unboxing(it)
        | Self::OpenStatic(it)
        | Self::Multicast(it)
        | Self::Filter(it, _)
        | Self::Clone(it, ..)
        | Self::Specialized(it, _)
        | Self::Unresolved(it, ..)) = self;
        it
    }
}

handle!(Method(MethodData));

pub(crate) struct MethodData {
    kind: MethodKind,
    signature: OnceLock<Signature>,
    implementation: OnceLock<Option<MethodDef>>,
    il: OnceLock<Result<Option<MethodIl>>>,
    pub name: OnceLock<String>,
}

impl MethodDef {
    pub fn instantiate(self, owner: Type, arguments: &[Type]) -> Method {
        let universe = owner.universe();
        Method::intern(
            universe,
            MethodKind::Defined { definition: self, owner, arguments: universe.type_list(arguments) },
        )
    }
}

impl Method {
    fn intern(universe: Universe, kind: MethodKind) -> Self {
        *universe.0.methods.entry(kind).or_insert_with(|| {
            let (signature, implementation, il, name) = Default::default();
            Self(leak(MethodData { kind, signature, implementation, il, name }))
        })
    }

    pub fn array_accessor(array: Type, accessor: ArrayAccessor) -> Self {
        Self::intern(array.universe(), MethodKind::Array(array, accessor))
    }

    pub fn stub(stub: Stub) -> Self {
        Self::intern(stub.subject().universe(), MethodKind::Stub(stub))
    }

    pub fn kind(self) -> MethodKind {
        self.0.kind
    }

    pub fn universe(self) -> Universe {
        self.owner().universe()
    }

    pub fn definition(self) -> Option<MethodDef> {
        if let MethodKind::Defined { definition, .. } = self.kind() { Some(definition) } else { None }
    }

    pub fn owner(self) -> Type {
        match self.kind() {
            MethodKind::Defined { owner, .. } | MethodKind::Array(owner, _) => owner,
            MethodKind::Stub(stub) => stub.subject().owner(),
        }
    }

    pub fn assembly(self) -> Assembly {
        self.owner().assembly()
    }

    /// The bare name, such as `Add`. `Display` gives the full one.
    pub fn name(self) -> &'static str {
        match self.kind() {
            MethodKind::Defined { definition, .. } => definition.name(),
            MethodKind::Array(_, accessor) => accessor.name(),
            MethodKind::Stub(stub) => stub.subject().name(),
        }
    }

    /// The method's own type arguments, not its owner's.
    pub fn arguments(self) -> &'static [Type] {
        if let MethodKind::Defined { arguments, .. } = self.kind() { arguments } else { &[] }
    }

    /// The same method over other type arguments of its own.
    pub fn with_arguments(self, arguments: &[Type]) -> Method {
        self.definition().map_or(self, |definition| definition.instantiate(self.owner(), arguments))
    }

    pub fn generics(self) -> Generics {
        Generics { type_arguments: self.owner().arguments(), method_arguments: self.arguments() }
    }

    pub fn is_static(self) -> bool {
        !self.signature().has_this
    }

    pub fn is_virtual(self) -> bool {
        self.definition().is_some_and(MethodDef::is_virtual)
    }

    pub fn is_delegate_invoke(self) -> bool {
        self.definition().is_some() && self.owner().is_delegate() && self.name() == "Invoke"
    }

    /// The method that an unboxing or open static stub calls. Any other method gives itself.
    pub fn behind_stub(self) -> Method {
        match self.kind() {
            MethodKind::Stub(Stub::Unboxing(target) | Stub::OpenStatic(target)) => target,
            _ => self,
        }
    }

    /// The method that a clone is a copy of. Any other method gives itself.
    pub fn original(self) -> Method {
        if let MethodKind::Stub(Stub::Clone(original, ..)) = self.kind() { original } else { self }
    }

    /// The entry point that takes an object as `this`, as virtual calls and delegates need.
    pub fn object_entry(self) -> Method {
        let takes_struct = !self.is_static() && self.definition().is_some() && self.owner().is_value_type();
        if takes_struct { Self::stub(Stub::Unboxing(self)) } else { self }
    }

    /// A signature that cannot be decoded has a broken result type.
    pub fn signature(self) -> &'static Signature {
        memo(&self.0.signature, || match self.kind() {
            MethodKind::Defined { definition, owner, .. } => {
                definition.signature(self.generics()).unwrap_or_else(|error| Signature {
                    has_this: false,
                    parameters: Vec::new(),
                    result: owner.universe().type_or_broken(Err(error)),
                })
            }
            MethodKind::Array(array, accessor) => accessor_signature(array, accessor),
            MethodKind::Stub(Stub::Filter(..)) => {
                let universe = self.universe();
                let parameters = vec![universe.primitive(Primitive::IntPtr), universe.core(Core::Object)];
                Signature { has_this: false, parameters, result: universe.primitive(Primitive::Boolean) }
            }
            MethodKind::Stub(
                Stub::Clone(original, ..) | Stub::Specialized(original, _) | Stub::Unresolved(original, ..),
            ) => original.signature().clone(),
            MethodKind::Stub(stub) => Signature { has_this: true, ..stub.subject().signature().clone() },
        })
    }

    pub fn this_type(self) -> Option<Type> {
        self.signature().has_this.then(|| match self.kind() {
            MethodKind::Stub(Stub::Unboxing(_) | Stub::OpenStatic(_)) => self.universe().core(Core::Object),
            _ if self.owner().is_value_type() => self.owner().by_ref(),
            _ => self.owner(),
        })
    }

    /// The types of all its arguments, `this` first.
    pub fn argument_types(self) -> impl Iterator<Item = Type> {
        self.this_type().into_iter().chain(self.signature().parameters.iter().copied())
    }

    /// The definition that supplies its IL and its inlining attributes: its own, or a replacement.
    pub fn implementation(self) -> Option<MethodDef> {
        *memo(&self.0.implementation, || {
            if let MethodKind::Stub(Stub::Specialized(original, _)) = self.kind() {
                return original.implementation();
            }
            self.definition().map(|own| own.overlay().filter(|overlay| overlay.has_il()).unwrap_or(own))
        })
    }

    /// Where the tokens of its IL are resolved.
    pub fn scope(self) -> Scope {
        self.implementation().map_or(self.assembly(), MethodDef::assembly).scope(self.generics())
    }

    pub fn il(self) -> Result<Option<&'static MethodIl>> {
        let read =
            || self.implementation().filter(|it| it.has_il()).map(|it| MethodIl::read(it, self.scope())).transpose();
        memo(&self.0.il, read).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// The line that an offset in its IL came from, if its assembly has a PDB.
    pub fn source_line(self, il_offset: u32) -> Option<SourceLine> {
        if let MethodKind::Stub(Stub::Clone(subject, ..) | Stub::Filter(subject, _)) = self.kind() {
            return subject.source_line(il_offset);
        }
        let definition = self.implementation()?;
        definition.assembly.pdb()?.line(definition.row, il_offset)
    }

    /// 0 if it has no IL.
    pub fn il_size(self) -> u32 {
        self.original().il().ok().flatten().map_or(0, |il| il.size)
    }
}

fn accessor_signature(array: Type, accessor: ArrayAccessor) -> Signature {
    let universe = array.universe();
    let element = array.element().expect("accessors belong to arrays");
    let rank = if let TypeKind::MultiArray(_, rank) = array.kind() { rank } else { 1 };
    let void = universe.core(Core::Void);
    let (indices, value, result) = match accessor {
        ArrayAccessor::Get => (rank, None, element),
        ArrayAccessor::Set => (rank, Some(element), void),
        ArrayAccessor::Address => (rank, None, element.by_ref()),
        ArrayAccessor::Construct { arguments } => (arguments, None, void),
    };
    let parameters = (0..indices).map(|_| universe.primitive(Primitive::Int32)).chain(value).collect();
    Signature { has_this: true, parameters, result }
}
