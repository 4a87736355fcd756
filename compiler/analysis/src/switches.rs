//! Feature switches: library properties that are constant in a compiled program.
//!
//! They are folded before reachability, so that the code behind them neither costs bytes nor adds candidates.

use pgoc_types::{Field, Method, Origin};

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
    // Hardware intrinsics are off, and every compatibility switch has its default.
    let is_hardware = owner.namespace().starts_with("System.Runtime.Intrinsics") && owner.arity() == 0;
    if (is_hardware && matches!(property, "IsSupported" | "IsHardwareAccelerated"))
        || (owner.name() == "LocalAppContextSwitches" && getter.signature().result.full_name() == "bool")
    {
        return Some(0);
    }
    SWITCHES
        .iter()
        .find(|&&(ty, name, _)| name == property && ty == getter.owner().full_name())
        .map(|&(.., value)| value)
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
