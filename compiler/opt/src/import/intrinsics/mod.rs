//! Intrinsics: library methods whose calls the importer replaces with operations.
//!
//! They are matched by name, so any patch of the framework works. Each function here gives `None` for a method that it
//! does not know, or whose arguments are not the constants that it needs; the method's own body is then called.

mod memory;
mod numbers;
mod support;
mod types;

use pgoc_ir::{Kind, Op, Symbol, Value};
use pgoc_types::{Method, Origin, Type};

use super::operand::Operand;
use super::{ImportError, Importer, Result};

/// A call that may be of an intrinsic.
#[derive(Clone, Copy)]
struct Use<'a> {
    method: Method,
    name: &'static str,
    arguments: &'a [Operand],
}

impl Use<'_> {
    fn scalar(self, index: usize) -> Result<Value> {
        self.arguments.get(index).ok_or(ImportError::Invalid("an intrinsic lacks an argument"))?.scalar()
    }

    fn type_argument(self, index: usize) -> Result<Type> {
        self.method.arguments().get(index).copied().ok_or(ImportError::Invalid("an intrinsic lacks a type argument"))
    }

    fn is_generic(self) -> bool {
        !self.method.arguments().is_empty()
    }
}

type Expansion = Result<Option<Operand>>;

impl Importer<'_> {
    pub fn intrinsic(&mut self, method: Method, arguments: &[Operand]) -> Expansion {
        let Some(owner) = method.owner().definition() else { return Ok(None) };
        let call = Use { method, name: method.name(), arguments };
        match (owner.assembly().origin(), owner.name()) {
            (Origin::Dependency, "SR") if owner.assembly().name() == "FSharp.Core" => {
                return self.resource_string(call);
            }
            (Origin::Support, "Intrinsics") => return self.support_intrinsic(call),
            (Origin::Framework, "SR") => return self.resource_string(call),
            _ if owner.assembly() != self.universe.core_library() => return Ok(None),
            _ => {}
        }
        match owner.name() {
            "Unsafe" => self.unsafe_intrinsic(call),
            "RuntimeHelpers" | "MemoryMarshal" => self.memory_intrinsic(call),
            "Math" | "MathF" | "Double" | "Single" => self.math_intrinsic(call),
            "Sse" if call.name == "get_IsSupported" && self.inverts_matrix() => Ok(Some(self.flag(true))),
            "BitOperations" | "BinaryPrimitives" => self.bit_intrinsic(call),
            "Type" | "RuntimeTypeHandle" | "Object" | "Enum" | "Activator" | "ComparerHelpers" => {
                self.type_intrinsic(call)
            }
            "Array" if call.name == "CreateInstance" => self.declare_arrays(call).map(|()| None),
            "Marshal" if call.name == "SizeOf" => self.marshalled_size(call),
            "Environment" if call.name == "get_ProcessorCount" && self.is_outside_library() => {
                self.call(self.universe.support_method("Pgoc.Processors", "Count"), &[]).map(Some)
            }
            "Assembly" if call.name.starts_with("GetManifestResource") && self.is_outside_library() => {
                self.embedded_resources(call)
            }
            "Assembly" => self.assembly_intrinsic(call),
            "ResourceManager" => Ok(self.own_resource_string(call)),
            "String" | "Array" => self.length_intrinsic(call),
            _ => Ok(None),
        }
    }

    /// Whether the method that is being imported is the program's or a dependency's.
    pub fn is_outside_library(&self) -> bool {
        self.method.assembly().is_application()
    }

    fn flag(&mut self, value: bool) -> Operand {
        self.integer(value.into(), Kind::I32).into()
    }

    /// Exception messages are looked up now, so that programs need no resource manager.
    fn resource_string(&mut self, call: Use<'_>) -> Expansion {
        if call.name == "UsingResourceKeys" {
            return Ok(Some(self.flag(false)));
        }
        if !matches!(call.name, "GetResourceString" | "GetString") {
            return Ok(None);
        }
        let Some(Symbol::String(key)) = self.body.symbol(call.scalar(0)?) else {
            return Ok(Some(call.arguments[0].clone()));
        };
        let key = String::from_utf16_lossy(key);
        let message = call.method.assembly().resource_string(&key).unwrap_or(&key);
        Ok(Some(self.text(message)))
    }

    /// `GetString` with a literal key that the caller's own assembly has. Every culture is the invariant one.
    fn own_resource_string(&mut self, call: Use<'_>) -> Option<Operand> {
        let key = call.scalar(1).ok().filter(|_| call.name == "GetString")?;
        let Symbol::String(key) = self.body.symbol(key)? else { return None };
        let text = self.scope.assembly.resource_string(&String::from_utf16_lossy(key))?;
        Some(self.text(text))
    }

    fn embedded_resources(&mut self, call: Use<'_>) -> Expansion {
        let class = self.universe.support_method("Pgoc.Resources", "GetManifestResourceNames").owner();
        let found = class.methods_named(call.name).find(|it| it.argument_types().eq(call.method.argument_types()));
        found.map(|method| self.call(method, call.arguments)).transpose()
    }

    fn assembly_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        let assembly = match call.name {
            "GetExecutingAssembly" if call.arguments.is_empty() && call.method != self.method => self.method.assembly(),
            "GetEntryAssembly" => self.bodies.entry_point.assembly(),
            _ => return Ok(None),
        };
        let name = self.text(&assembly.display_name());
        self.call(self.universe.support_method("Pgoc.Assemblies", "Named"), &[name]).map(Some)
    }

    pub fn text(&mut self, text: &str) -> Operand {
        self.string(&text.encode_utf16().collect::<Vec<_>>())
    }

    fn length_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        Ok(Some(match call.name {
            "get_Length" => {
                let object = self.dereference(call.scalar(0)?).base;
                self.value(Op::Length(object), Kind::I32).into()
            }
            "get_Chars" => self.character(call.scalar(0)?, call.scalar(1)?)?.into(),
            _ => return Ok(None),
        }))
    }
}
