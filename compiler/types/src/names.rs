//! The names of types and methods, in RyuJIT's style. They are stable from build to build.

use std::fmt;

use itertools::Itertools;

use crate::handle::memo;
use crate::{Core, Method, MethodKind, Primitive, Stub, Type, TypeKind};

fn keyword(primitive: Primitive) -> &'static str {
    match primitive {
        Primitive::Boolean => "bool",
        Primitive::Char => "char",
        Primitive::SByte => "sbyte",
        Primitive::Byte => "byte",
        Primitive::Int16 => "short",
        Primitive::UInt16 => "ushort",
        Primitive::Int32 => "int",
        Primitive::UInt32 => "uint",
        Primitive::Int64 => "long",
        Primitive::UInt64 => "ulong",
        Primitive::IntPtr => "nint",
        Primitive::UIntPtr => "nuint",
        Primitive::Single => "float",
        Primitive::Double => "double",
    }
}

fn bracketed(arguments: &[Type]) -> String {
    if arguments.is_empty() { String::new() } else { format!("[{}]", arguments.iter().join(",")) }
}

impl Type {
    /// Such as ``System.Func`2[int,System.String]``.
    pub fn full_name(self) -> &'static str {
        memo::<String>(&self.0.name, || match self.kind() {
            TypeKind::Named(definition, arguments) => self
                .primitive()
                .map_or_else(|| format!("{definition}{}", bracketed(arguments)), |it| keyword(it).into()),
            TypeKind::Array(element) => format!("{element}[]"),
            TypeKind::MultiArray(element, 1) => format!("{element}[*]"),
            TypeKind::MultiArray(element, rank) => format!("{element}[{}]", ",".repeat(rank as usize - 1)),
            TypeKind::ByRef(element) => format!("{element}&"),
            TypeKind::Pointer(element) => format!("{element}*"),
            TypeKind::FunctionPointer(types) => format!("fnptr{}", bracketed(types)),
            TypeKind::TypeParameter(index) => format!("!{index}"),
            TypeKind::MethodParameter(index) => format!("!!{index}"),
            TypeKind::Broken(_) => "?".into(),
        })
    }
}

impl Method {
    /// Such as `Ns.Type:Method[int](int,System.String):int:this`.
    pub fn full_name(self) -> &'static str {
        memo::<String>(&self.0.name, || match self.kind() {
            MethodKind::Stub(Stub::Unboxing(target)) => format!("{target} (unboxing stub)"),
            MethodKind::Stub(Stub::OpenStatic(target)) => format!("{target} (delegate stub)"),
            MethodKind::Stub(Stub::Multicast(invoke)) => format!("{invoke} (multicast stub)"),
            MethodKind::Stub(Stub::Filter(parent, clause)) => format!("{parent} (filter {clause})"),
            MethodKind::Stub(Stub::Clone(original, calls)) => {
                let mut points = [calls.last, calls.first].into_iter().dedup();
                let point = |it: crate::CallPoint| format!("IL {} of {}", it.il_offset, it.method);
                format!("{original} (clone for {})", points.by_ref().map(point).join(", from "))
            }
            MethodKind::Stub(Stub::Specialized(original, ty)) => format!("{original} (for typeof({ty}))"),
            MethodKind::Stub(Stub::Unresolved(declaration, class, _)) => {
                format!("{declaration} (unresolved on {class})")
            }
            MethodKind::Defined { .. } | MethodKind::Array(..) => {
                let (owner, signature) = (self.owner(), self.signature());
                let owner = owner.primitive().and(owner.definition()).map_or(owner.to_string(), |it| it.to_string());
                let result =
                    if signature.result.is(Core::Void) { String::new() } else { format!(":{}", signature.result) };
                let this = if signature.has_this { ":this" } else { "" };
                let parameters = signature.parameters.iter().join(",");
                format!("{owner}:{}{}({parameters}){result}{this}", self.name(), bracketed(self.arguments()))
            }
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.full_name())
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.full_name())
    }
}
