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
    #[strum(to_string = "a native library")]
    NativeLibrary,
    #[strum(to_string = "CoreCLR's own collector")]
    CoreClr,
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

fn look_up(table: Table, method: Method) -> Option<Feature> {
    let matches =
        |pattern: &str, name: &str| pattern.strip_suffix('*').map_or(pattern == name, |it| name.starts_with(it));
    let owner = method.owner().full_name();
    let mut rows = table.iter().filter(|(ty, ..)| matches(ty, owner));
    rows.find(|(_, methods, _)| methods.iter().any(|it| matches(it, method.name()))).map(|row| row.2)
}

/// The unsupported feature that a method belongs to. Whatever an overlay mentions is supported.
pub fn unsupported_feature(method: Method) -> Option<Feature> {
    let definition = method.definition().filter(|it| it.assembly().origin() == Origin::Framework)?;
    look_up(UNSUPPORTED, method).filter(|_| definition.overlay().is_none())
}

/// The unsupported feature that a call of this method from the user's code would come to need.
pub fn refused_to_users(method: Method) -> Option<Feature> {
    let is_exempt = method.assembly().origin() == Origin::Program
        || method.owner().full_name() == "System.Security.Cryptography.RandomNumberGenerator";
    if is_exempt { None } else { look_up(REFUSED_TO_USERS, method) }
}

/// Whether a trap in that method stops the build. The user's own code must compile completely, and no assembly that a
/// dependency's code needs may be missing or unreadable.
pub fn refuses_program(method: Method, reason: &str) -> bool {
    match method.assembly().origin() {
        Origin::Program => true,
        Origin::Dependency => method.universe().load_failures().iter().any(|error| error.to_string() == reason),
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
