//! The parts of the class library that compiled programs cannot use. Calls into them are cut off.

use pgoc_types::{Method, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Feature {
    #[strum(to_string = "threads")]
    Threads,
    #[strum(to_string = "reflection")]
    Reflection,
    #[strum(to_string = "run-time code generation")]
    CodeGeneration,
}

use Feature::*;

/// Type, methods, feature. A name that ends in `*` is a prefix.
const UNSUPPORTED: &[(&str, &[&str], Feature)] = &[
    ("System.Threading.Thread", &[".ctor", "Start", "UnsafeStart", "Join", "Interrupt"], Threads),
    ("System.Threading.ThreadPool", &["*"], Threads),
    ("System.Threading.Timer*", &["*"], Threads),
    ("System.Threading.PeriodicTimer", &["*"], Threads),
    ("System.Threading.Tasks.Task", &["Run", "Start", "Delay", "Yield"], Threads),
    ("System.Threading.Tasks.TaskFactory*", &["StartNew"], Threads),
    ("System.Threading.Tasks.Parallel", &["*"], Threads),
    ("System.Linq.ParallelEnumerable", &["*"], Threads),
    ("System.Reflection.Emit.*", &["*"], CodeGeneration),
    ("System.Linq.Expressions.*", &["*"], CodeGeneration),
    ("System.Runtime.CompilerServices.CallSite*", &["*"], CodeGeneration),
    ("Microsoft.CSharp.RuntimeBinder.Binder", &["*"], CodeGeneration),
    ("System.Runtime.Loader.*", &["*"], CodeGeneration),
    (
        "System.Type",
        &[
            "GetConstructor*",
            "GetEvent*",
            "GetField*",
            "GetInterface*",
            "GetMember*",
            "GetMethod*",
            "GetNestedType*",
            "GetPropert*",
            "GetType",
            "InvokeMember",
            "MakeGenericType",
            "get_Module",
        ],
        Reflection,
    ),
    ("System.RuntimeType*", &["*"], Reflection),
    ("System.RuntimeMethod*", &["*"], Reflection),
    ("System.RuntimeField*", &["*"], Reflection),
    ("System.Activator", &["CreateInstance*"], Reflection),
    ("System.Attribute", &["GetCustomAttribute*", "IsDefined", "Equals", "GetHashCode"], Reflection),
    ("System.Delegate", &["CreateDelegate*", "DynamicInvoke*", "get_Method", "GetMethodImpl"], Reflection),
    ("System.MulticastDelegate", &["GetMethodImpl"], Reflection),
    ("System.Diagnostics.StackFrame*", &["*"], Reflection),
    ("System.Diagnostics.StackTrace", &["*"], Reflection),
    ("System.Reflection.Assembly", &["*"], Reflection),
    ("System.Reflection.CustomAttribute", &["*"], Reflection),
    ("System.Reflection.CustomAttributeExtensions", &["*"], Reflection),
    ("System.Reflection.MemberInfo", &["GetCustomAttributes*", "IsDefined", "get_CustomAttributes"], Reflection),
    ("System.Reflection.MethodBase", &["*"], Reflection),
    ("System.Reflection.Runtime*", &["*"], Reflection),
    ("System.Resources.ResourceManager", &["Get*"], Reflection),
];

/// The unsupported feature that a method belongs to. Whatever an overlay mentions is supported.
pub fn unsupported_feature(method: Method) -> Option<Feature> {
    let definition = method.definition().filter(|it| it.assembly().origin() == Origin::Framework)?;
    let matches =
        |pattern: &str, name: &str| pattern.strip_suffix('*').map_or(pattern == name, |it| name.starts_with(it));
    let owner = method.owner().full_name();
    let mut rows = UNSUPPORTED.iter();
    let row =
        rows.find(|(ty, methods, _)| matches(ty, owner) && methods.iter().any(|it| matches(it, method.name())))?;
    definition.overlay().is_none().then_some(row.2)
}
