namespace Pgoc;

[Overlay("System.Environment")]
static unsafe class EnvironmentOverlay
{
    public static int ExitCode { get => Startup.ExitCode; set => Startup.ExitCode = value; }
    public static string StackTrace => "";

    public static void Exit(int exitCode) => Runtime.Exit(Startup.Finish(exitCode));
    public static void FailFast(string? message) => FailFast(message, null, null);
    public static void FailFast(string? message, Exception? exception) => FailFast(message, exception, null);

    public static void FailFast(string? message, Exception? exception, string? source) =>
        Startup.Abort("Process terminated. " + source + message + (exception is null ? "" : "\n" + Startup.Describe(exception)));

    public static string[] GetCommandLineArgs() => Startup.CommandLine(skip: 0);
    public static string? GetProcessPath() => new FileInfo("/proc/self/exe").LinkTarget;
    public static int GetProcessorCount() => Environment.ProcessorCount;
    public static int GetSystemPageSize() => 4096;

    public static string? GetEnvironmentVariableCore(string name) => (string?)Variables.Table[name];
    public static System.Collections.IDictionary GetEnvironmentVariables() => new System.Collections.Hashtable(Variables.Table);

    public static void SetEnvironmentVariableCore(string name, string? value)
    {
        if (value is null)
            Variables.Table.Remove(name);
        else
            Variables.Table[name] = value;
    }
}

[Overlay("System.AppContext")]
static class AppContextOverlay
{
    static Dictionary<string, object?>? s_dataStore;

    public static string GetBaseDirectoryCore()
    {
        string folder = Environment.GetEnvironmentVariable("PGOC_BASE_DIRECTORY") is { Length: > 0 } given
            ? Path.GetFullPath(given)
            : Path.GetDirectoryName(Environment.ProcessPath)!;
        return folder.EndsWith('/') ? folder : folder + "/";
    }

    public static object? GetData(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        return s_dataStore is not null && s_dataStore.TryGetValue(name, out object? data) ? data : Configured(name);
    }

    static string? Configured(string name)
    {
        if (Intrinsics.ConfigProperties().Length == 0)
            return null;
        for (ReadOnlySpan<char> rest = Intrinsics.ConfigProperties(); !rest.IsEmpty;)
        {
            int value = rest.IndexOf('\0') + 1, end = value + rest[value..].IndexOf('\0');
            if (rest[..(value - 1)].SequenceEqual(name))
                return new string(rest[value..end]);
            rest = rest[(end + 1)..];
        }
        return null;
    }

    public static extern void OnUnhandledException(object exception);
    public static extern void add_UnhandledException(UnhandledExceptionEventHandler? handler);
}

// Subscribing is what brings in the code that raises these events.
[Overlay("System.AppDomain")]
abstract unsafe class AppDomainOverlay
{
    EventHandler? ProcessExit;

    static extern void OnProcessExit();

    public void add_ProcessExit(EventHandler? handler)
    {
        Startup.RaiseExit = &OnProcessExit;
        ProcessExit += handler;
    }

    public void add_UnhandledException(UnhandledExceptionEventHandler? handler)
    {
        Startup.RaiseUnhandled = &AppContextOverlay.OnUnhandledException;
        AppContextOverlay.add_UnhandledException(handler);
    }
}

[Overlay("System.IO.FileLoadException")]
abstract class FileLoadExceptionOverlay
{
    public static string FormatFileLoadExceptionMessage(string? fileName, int result) => "Could not load file or assembly '" + fileName + "'.";
}

static unsafe class Variables
{
    public static readonly System.Collections.Hashtable Table = Read();

    static System.Collections.Hashtable Read()
    {
        var table = new System.Collections.Hashtable();
        for (byte** entry = Startup.Environment; *entry != null; entry++)
        {
            string text = Utf8.Read(*entry);
            if (text.IndexOf('=') is > 0 and int equals)
                table[text[..equals]] = text[(equals + 1)..];
        }
        return table;
    }
}

[Overlay("System.Runtime.InteropServices.Marshal")]
static unsafe class MarshalOverlay
{
    public static int GetLastPInvokeError() => Linux.LastError;
    public static void SetLastPInvokeError(int error) => Linux.LastError = error;

    // The compiler answers for a type that is named in the call.
    public static int SizeOfHelper(RuntimeTypeOverlay type, bool mustBeMarshalable)
    {
        if (!type.Descriptor->Identity->Has(TypeFlags.KeepsSizeWhenMarshalled))
            Runtime.Trap("it asks Marshal.SizeOf about " + TypeNames.Display(type.Descriptor) + " without naming it in the call, which is reflection");
        return (int)type.Descriptor->Identity->ValueSize;
    }
}

/// <summary>The library's native layer, apart from files.</summary>
[Overlay("Interop+Sys")]
static unsafe class SystemOverlay
{
    public static long GetTimestamp() => Linux.Nanoseconds(Linux.Clock.Monotonic);
    public static long GetLowResolutionTimestamp() => GetTimestamp() / 1_000_000;
    public static long GetSystemTimeAsTicks() => Linux.Nanoseconds(Linux.Clock.Real) / 100;
    public static uint GetEUid() => (uint)Linux.Invoke(Linux.Call.GetEffectiveUser);
    public static int GetPid() => (int)Linux.Invoke(Linux.Call.GetPid);

    public static void GetNonCryptographicallySecureRandomBytes(byte* buffer, int length) => GetCryptographicallySecureRandomBytes(buffer, length);
    public static int GetCryptographicallySecureRandomBytes(byte* buffer, int length) => Linux.Invoke(Linux.Call.GetRandom, (nint)buffer, length) == length ? 0 : -1;

    public static int GetErrNo() => Linux.LastError;
    public static void SetErrNo(int errno) => Linux.LastError = errno;
    public static PortableError ConvertErrorPlatformToPal(int errno) => (PortableError)ErrorCodes.ToPortable(errno);
    public static int ConvertErrorPalToPlatform(PortableError error) => ErrorCodes.FromPortable((int)error);
    public static string StrError(int errno) => ErrorCodes.Describe(errno);

    public static void* Malloc(nuint size) => NativeHeap.Allocate(size);
    public static void* Realloc(void* bytes, nuint size) => NativeHeap.Resize(bytes, size);
    public static void Free(void* bytes) => NativeHeap.Free(bytes);
    public static void* AlignedAlloc(nuint alignment, nuint size) => NativeHeap.Allocate(size, alignment);
    public static void* AlignedRealloc(void* bytes, nuint alignment, nuint size) => NativeHeap.Resize(bytes, size, alignment);
    public static void AlignedFree(void* bytes) => NativeHeap.Free(bytes);

    public static void* Calloc(nuint count, nuint size)
    {
        void* bytes = Intrinsics.MultiplyHigh(count, size) == 0 ? NativeHeap.Allocate(count * size) : null;
        if (bytes != null)
            NativeMemory.Clear(bytes, count * size);
        return bytes;
    }

    [Overlay("Interop+Error")]
    public enum PortableError;
}
