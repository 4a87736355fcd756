//! Feature switches: library properties that are constant in a compiled program.
//!
//! They are folded before reachability, so that the code behind them neither costs bytes nor adds candidates.

use pgoc_types::il::Op;
use pgoc_types::{Deployment, Field, Method, Origin};

use crate::unsupported::matches;

/// The runtime setting that gives LINQ fewer and slower iterators.
pub const LINQ_SIZE_SWITCH: &str = "System.Linq.Enumerable.IsSizeOptimized";

/// Type, property, and the name under which the program's runtimeconfig.json can give it another value.
const CONFIGURABLE: &[(&str, &str, &str)] = &[
    ("System.Globalization.GlobalizationMode", "PredefinedCulturesOnly", "System.Globalization.PredefinedCulturesOnly"),
    ("System.Linq.Enumerable", "IsSizeOptimized", LINQ_SIZE_SWITCH),
];

/// The properties that cannot be honoured unless they are `false` or 0, and what each asks for. `*` marks a prefix.
const UNSUPPORTED_PROPERTIES: &[(&str, &str)] = &[
    ("System.GC.Server", "Server GC"),
    ("System.GC.ConserveMemory", "a setting of CoreCLR's own collector"),
    ("System.GC.Gen0Size", "a setting of CoreCLR's own collector"),
    ("System.GC.HeapHardLimit*", "a setting of CoreCLR's own collector"),
    ("System.GC.LOHThreshold", "a setting of CoreCLR's own collector"),
    ("System.GC.Name", "another collector"),
    ("System.GC.Path", "another collector"),
    ("System.Globalization.AppLocalIcu", "culture data"),
    ("System.Resources.UseSystemResourceKeys", "resource keys in place of messages"),
    ("STARTUP_HOOKS", "a startup hook"),
];

/// Type, property, value.
const SWITCHES: &[(&str, &str, i64)] = &[
    ("System.Globalization.GlobalizationMode", "Invariant", 1),
    ("System.Globalization.GlobalizationMode", "InvariantNoLoad", 1),
    ("System.Globalization.GlobalizationMode", "PredefinedCulturesOnly", 1),
    ("System.Diagnostics.Tracing.EventSource", "IsSupported", 0),
    ("System.Diagnostics.Debugger", "IsAttached", 0),
    ("System.Diagnostics.Debugger", "IsSupported", 0),
    ("System.Runtime.CompilerServices.RuntimeFeature", "IsDynamicCodeSupported", 0),
    ("System.Runtime.CompilerServices.RuntimeFeature", "IsDynamicCodeCompiled", 0),
    ("System.Linq.Enumerable", "IsSizeOptimized", 0),
    ("System.Environment", "ProcessorCount", 1),
    ("System.Environment", "IsSingleProcessor", 1),
    ("System.Environment", "CurrentManagedThreadId", 1),
    ("System.Runtime.Serialization.SerializationInfo", "DeserializationInProgress", 0),
    ("System.Numerics.Vector", "IsHardwareAccelerated", 0),
];

/// The value of a static property, if it is a switch.
pub fn switch_value(getter: Method) -> Option<i64> {
    if getter.name() == "IsEnabled" && getter.owner().full_name() == "System.Diagnostics.Tracing.EventSource" {
        return Some(0);
    }
    let property = getter.name().strip_prefix("get_")?;
    let owner = getter.owner().definition().filter(|owner| owner.assembly().origin() == Origin::Framework)?;
    if !getter.is_static() {
        return None;
    }
    let is_hardware = owner.namespace().starts_with("System.Runtime.Intrinsics") && owner.arity() == 0;
    if is_hardware && matches!(property, "IsSupported" | "IsHardwareAccelerated") {
        return Some(0);
    }
    let configured = |name: &str| getter.universe().deployment().switch(name).map(i64::from);
    // A compatibility switch is off, unless the program's configuration turns it on.
    if owner.name() == "LocalAppContextSwitches" && getter.signature().result.full_name() == "bool" {
        return Some(first_literal(getter).and_then(|name| configured(&name)).unwrap_or(0));
    }
    let is_getter = |ty: &str, name: &str| name == property && ty == getter.owner().full_name();
    let &(.., default) = SWITCHES.iter().find(|&&(ty, name, _)| is_getter(ty, name))?;
    let configurable = CONFIGURABLE.iter().find(|&&(ty, name, _)| is_getter(ty, name));
    Some(configurable.and_then(|&(.., name)| configured(name)).unwrap_or(default))
}

fn first_literal(method: Method) -> Option<String> {
    method.il().ok()??.instructions.iter().find_map(|instruction| match instruction.op {
        Op::String(token) => Some(String::from_utf16_lossy(&method.scope().string(token).ok()?)),
        _ => None,
    })
}

/// Whether setting that switch while the program runs could come too late, because it has been folded.
pub fn is_folded_switch(name: &str) -> bool {
    name.starts_with("Switch.System.")
        || name == "System.Text.Encoding.EnableUnsafeUTF7Encoding"
        || CONFIGURABLE.iter().any(|&(.., configurable)| configurable == name)
}

/// The first thing that the program's runtimeconfig.json asks for and a compiled program cannot have.
pub fn unsupported_setting(deployment: &Deployment) -> Option<String> {
    if let Some(framework) = deployment.other_frameworks.first() {
        return Some(format!("the shared framework {framework}"));
    }
    let is_on = |&(name, value): &(&String, &String)| {
        deployment.switch(name) != Some(false) && !matches!(value.trim(), "" | "0")
    };
    deployment.properties.iter().filter(is_on).find_map(|(name, _)| {
        let (_, what) = UNSUPPORTED_PROPERTIES.iter().find(|(pattern, _)| matches(pattern, name))?;
        Some(format!("{what} ({name})"))
    })
}

/// The value of a static field that CoreCLR's JIT, rather than a static constructor, supplies.
pub fn constant_field(field: Field) -> Option<i64> {
    let owner = field.owner().definition()?;
    match field.name() {
        "IsLittleEndian" if owner.is_core("System", "BitConverter") => Some(1),
        "Zero" if owner.is_core("System", "IntPtr") || owner.is_core("System", "UIntPtr") => Some(0),
        _ => None,
    }
}
