//! Where each runtime keeps a delegate's method and target.

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_types::{Core, Field, Primitive, Universe};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    CoreClr,
    NativeAot,
}

/// How a delegate calls its method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    /// An instance method, on the delegate's target.
    Instance,
    /// Likewise, but its code is shared, and takes a generic context as a hidden argument.
    InstanceWithContext,
    /// A static method, with the arguments of `Invoke`.
    OpenStatic,
    /// A static method, with the delegate's target as its first argument.
    ClosedStatic,
}

/// The fields of `System.Delegate` that a guard reads.
pub(crate) struct DelegateFields {
    /// It holds what `ldftn` gives for the method.
    pub method: Field,
    /// It holds the first argument, unless the delegate is open.
    pub target: Option<Field>,
}

pub(crate) struct DelegateLayout {
    runtime: Runtime,
    universe: Universe,
}

impl DelegateLayout {
    /// Refuses a core library whose delegates have any other fields than those of .NET 10.
    pub fn check(runtime: Runtime, universe: Universe) -> Result<Self> {
        let (object, address) = (universe.core(Core::Object), universe.primitive(Primitive::IntPtr));
        let (name, objects, addresses) = match runtime {
            Runtime::CoreClr => ("CoreCLR", ["_target", "_methodBase"], ["_methodPtr", "_methodPtrAux"]),
            Runtime::NativeAot => {
                ("NativeAOT", ["_firstParameter", "_helperObject"], ["_extraFunctionPointerOrData", "_functionPointer"])
            }
        };
        let expected = objects.map(|name| (name, object)).into_iter().chain(addresses.map(|name| (name, address)));
        let found = universe.core(Core::Delegate).instance_fields().map(|field| (field.name(), field.ty()));
        let describe = |(name, ty)| format!("{ty} {name}");
        let (expected, found) = (expected.map(describe).sorted().join(", "), found.map(describe).sorted().join(", "));
        ensure!(
            found == expected,
            "the delegates of {} are not those of {name} 10: their fields are ({found}), and should be ({expected}). \
             Name that runtime's class library with --framework",
            universe.core_library().path().display(),
        );
        Ok(Self { runtime, universe })
    }

    pub fn fields(&self, binding: Binding) -> Result<DelegateFields> {
        use Binding::*;
        let (method, target) = match (self.runtime, binding) {
            (Runtime::CoreClr, Instance | InstanceWithContext | ClosedStatic) => ("_methodPtr", Some("_target")),
            (Runtime::CoreClr, OpenStatic) => ("_methodPtrAux", None),
            (Runtime::NativeAot, Instance) => ("_functionPointer", Some("_firstParameter")),
            (Runtime::NativeAot, InstanceWithContext | ClosedStatic) => {
                ("_extraFunctionPointerOrData", Some("_helperObject"))
            }
            (Runtime::NativeAot, OpenStatic) => ("_extraFunctionPointerOrData", None),
        };
        let field = |name| self.universe.core(Core::Delegate).field(name);
        Ok(DelegateFields { method: field(method)?, target: target.map(field).transpose()? })
    }
}
