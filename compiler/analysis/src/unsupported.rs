//! The parts of the class library that compiled programs cannot use. Calls into them are cut off.

use pgoc_types::{Method, Origin, Universe};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Feature {
    #[strum(to_string = "threads")]
    Threads,
    #[strum(to_string = "reflection")]
    Reflection,
    #[strum(to_string = "run-time code generation")]
    CodeGeneration,
    #[strum(to_string = "a native library")]
    NativeLibrary,
    #[strum(to_string = "CoreCLR's own collector")]
    CoreClr,
    #[strum(to_string = "stack traces")]
    StackTraces,
    #[strum(to_string = "culture data")]
    Cultures,
    #[strum(to_string = "the processor's own estimates")]
    Estimates,
}

use Feature::*;

/// Type, methods, feature. A name that ends in `*` is a prefix.
type Table = &'static [(&'static str, &'static [&'static str], Feature)];

const UNSUPPORTED: Table = &[
    ("System.Threading.Thread", &[".ctor", "Start", "UnsafeStart", "Join", "Interrupt"], Threads),
    ("System.Threading.ThreadPool", &["*"], Threads),
    ("System.Threading.Timer*", &["*"], Threads),
    ("System.Threading.PeriodicTimer", &["*"], Threads),
    ("System.Threading.Tasks.Task", &["Run", "Start", "Delay", "Yield"], Threads),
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
    ("System.GC", &["GetGCMemoryInfo", "GetTotalPauseDuration", "TryStartNoGCRegion"], CoreClr),
    ("System.Resources.ResourceManager", &["Get*"], Reflection),
    ("System.Math", &["Reciprocal*"], Estimates),
    ("System.MathF", &["Reciprocal*"], Estimates),
];

/// Ways into the above, or into native code, that lie deep in a library. Naming them refuses a program when it is
/// built, where it would otherwise meet a trap when it runs.
const REFUSED_TO_USERS: Table = &[
    ("System.Threading.Tasks.TaskFactory*", &["StartNew"], Threads),
    ("System.Threading.ThreadPool", &["*"], Threads),
    ("System.Threading.EventWaitHandle", &[".ctor"], Threads),
    ("System.Threading.AutoResetEvent", &[".ctor"], Threads),
    ("System.Threading.ManualResetEvent", &[".ctor"], Threads),
    ("System.Threading.Mutex", &[".ctor"], Threads),
    ("System.Threading.Semaphore", &[".ctor"], Threads),
    ("System.Threading.CancellationTokenSource", &["CancelAfter"], Threads),
    ("System.Timers.Timer", &[".ctor"], Threads),
    ("System.Progress`1*", &[".ctor"], Threads),
    ("System.IO.FileSystemWatcher", &[".ctor"], Threads),
    ("System.Console", &["add_CancelKeyPress"], Threads),
    ("System.Runtime.InteropServices.PosixSignalRegistration", &["Create"], Threads),
    (
        "Microsoft.FSharp.Control.FSharpAsync",
        &["Parallel", "RunSynchronously", "Sleep", "Start", "StartAsTask"],
        Threads,
    ),
    ("Microsoft.FSharp.Control.FSharpMailboxProcessor*", &["*"], Threads),
    ("Microsoft.FSharp.Collections.ArrayModule+Parallel", &["*"], Threads),
    ("System.Dynamic.ExpandoObject", &[".ctor"], CodeGeneration),
    ("System.Linq.Queryable", &["*"], CodeGeneration),
    ("Microsoft.FSharp.Quotations.*", &["*"], CodeGeneration),
    ("Microsoft.FSharp.Reflection.*", &["*"], Reflection),
    ("Microsoft.VisualBasic.CompilerServices.NewLateBinding", &["*"], Reflection),
    ("Newtonsoft.Json.JsonConvert", &["Serialize*", "Deserialize*", "PopulateObject"], Reflection),
    ("Newtonsoft.Json.JsonSerializer", &["Serialize", "Deserialize", "Populate"], Reflection),
    ("Newtonsoft.Json.JsonTextWriter", &[".ctor"], Reflection),
    ("System.AppDomain", &["add_FirstChanceException", "GetAssemblies", "Load"], Reflection),
    ("System.ComponentModel.DataAnnotations.Validator", &["*"], Reflection),
    ("System.ComponentModel.TypeDescriptor", &["*"], Reflection),
    ("System.Runtime.CompilerServices.RuntimeHelpers", &["GetUninitializedObject"], Reflection),
    ("System.Runtime.InteropServices.Marshal", &["OffsetOf", "PtrToStructure", "StructureToPtr"], Reflection),
    ("System.Runtime.Serialization.DataContractSerializer", &["*"], Reflection),
    ("System.Text.CodePagesEncodingProvider", &["*"], Reflection),
    ("System.Text.Json.JsonSerializer", &["*"], Reflection),
    ("System.Type", &["Make*", "get_GUID", "get_GenericParameter*"], Reflection),
    ("System.Xml.Serialization.XmlSerializer", &["*"], Reflection),
    ("System.Diagnostics.Process", &["Start"], NativeLibrary),
    ("System.IO.Compression.Brotli*", &["*"], NativeLibrary),
    ("System.IO.Compression.DeflateStream", &["*"], NativeLibrary),
    ("System.IO.Compression.GZipStream", &["*"], NativeLibrary),
    ("System.IO.Compression.Z*", &["*"], NativeLibrary),
    ("System.IO.MemoryMappedFiles.*", &["*"], NativeLibrary),
    ("System.IO.Pipes.*", &["*"], NativeLibrary),
    ("System.Net.Dns", &["*"], NativeLibrary),
    ("System.Net.Http.HttpClient", &["*"], NativeLibrary),
    ("System.Net.Sockets.*", &[".ctor"], NativeLibrary),
    ("System.Security.Cryptography.*", &["Create", "CreateHash", "HashData*", "TryHashData", "Pbkdf2"], NativeLibrary),
];

/// The class library can do with what these give in a compiled program, but any other caller would get a wrong answer.
const ONLY_FOR_THE_LIBRARY: Table = &[
    ("System.Environment", &["get_StackTrace"], StackTraces),
    ("System.Exception", &["get_Source", "get_StackTrace", "get_TargetSite"], StackTraces),
    ("System.GC", &["GetGeneration"], CoreClr),
    ("System.Threading.Tasks.TaskScheduler", &["add_UnobservedTaskException"], CoreClr),
    ("System.Diagnostics.Tracing.EventListener", &[".ctor"], Reflection),
];

/// These take a culture's name or number first. Only the invariant culture's is of use.
const LOADS_CULTURE: Table = &[
    (
        "System.Globalization.CultureInfo",
        &[".ctor", "CreateSpecificCulture", "GetCultureInfo*", "GetCultures"],
        Cultures,
    ),
    ("System.Globalization.CompareInfo", &["GetCompareInfo"], Cultures),
    ("System.Globalization.RegionInfo", &[".ctor"], Cultures),
];

/// With culture data, these follow a language's rules. Without, they go by code points.
const COMPARES_BY_CULTURE: Table = &[
    ("System.String", &["Compare", "CompareTo", "IsNormalized", "Normalize"], Cultures),
    ("System.StringComparer", &["Create", "get_CurrentCulture*", "get_InvariantCulture*"], Cultures),
    ("System.Globalization.CultureInfo", &["get_CompareInfo"], Cultures),
];

pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

pub fn loads_culture(method: Method) -> bool {
    look_up(LOADS_CULTURE, method).is_some()
}

/// For a call with no `StringComparison` among its arguments.
pub fn compares_by_culture(method: Method) -> bool {
    look_up(COMPARES_BY_CULTURE, method).is_some()
}

/// What the program's configuration says of invariant globalization. One that says nothing gets it.
pub fn wants_invariant_culture(universe: Universe) -> Option<bool> {
    universe.deployment().switch("System.Globalization.Invariant")
}

/// The unsupported feature that a call of this method from outside the class library would need.
pub fn only_for_the_library(method: Method) -> Option<Feature> {
    look_up(ONLY_FOR_THE_LIBRARY, method)
}

fn look_up(table: Table, method: Method) -> Option<Feature> {
    let owner = method.owner().full_name();
    let mut rows = table.iter().filter(|(ty, ..)| matches(ty, owner));
    rows.find(|(_, methods, _)| methods.iter().any(|it| matches(it, method.name()))).map(|row| row.2)
}

/// The unsupported feature that a method belongs to. Whatever an overlay mentions is supported.
pub fn unsupported_feature(method: Method) -> Option<Feature> {
    let definition = method.definition().filter(|it| it.assembly().origin() == Origin::Framework)?;
    // The library's default comparers of strings end here.
    if method.name() == "CompareTo" && compares_by_culture(method) {
        return (wants_invariant_culture(method.universe()) == Some(false)).then_some(Cultures);
    }
    look_up(UNSUPPORTED, method).filter(|_| definition.overlay().is_none())
}

/// The unsupported feature that a call of this method from the user's code would come to need.
pub fn refused_to_users(method: Method) -> Option<Feature> {
    let is_exempt = method.assembly().origin() == Origin::Program
        || method.owner().full_name() == "System.Security.Cryptography.RandomNumberGenerator";
    if is_exempt { None } else { look_up(REFUSED_TO_USERS, method) }
}

/// Whether a trap in that method stops the build. The user's own code must compile completely. No assembly that a
/// dependency's code needs may be missing or unreadable, and it may not call a native library that came with a package.
pub fn refuses_program(method: Method, reason: &str) -> bool {
    let universe = method.universe();
    let calls_package = || {
        let import = method.definition().and_then(|it| it.import());
        import.is_some_and(|(library, _)| universe.deployment().package_of_native_library(library).is_some())
    };
    let lacks_assembly = || universe.load_failures().iter().any(|error| error.to_string() == reason);
    match method.assembly().origin() {
        Origin::Program => true,
        Origin::Dependency => calls_package() || lacks_assembly(),
        Origin::Framework | Origin::Support => false,
    }
}

/// The first conversion in an F# format string that FSharp.Core carries out by reflection.
pub fn needs_reflection_to_print(format: &str) -> Option<char> {
    let mut characters = format.chars();
    let conversions = std::iter::from_fn(|| {
        characters.find(|&it| it == '%')?;
        characters.find(|&it| it.is_ascii_alphabetic() || it == '%')
    });
    conversions.into_iter().find(|conversion| matches!(conversion, 'A' | 'a'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_conversion_counts_in_a_format() {
        assert_eq!(needs_reflection_to_print("%d: %+10A"), Some('A'));
        assert_eq!(needs_reflection_to_print("100%%A %5.2fa %"), None);
    }
}
