// What today's C# and the corpus need, and Mono's class library lacks.

namespace System.Net.Http { class KeepsTheImplicitUsingValid; }

namespace System.Runtime.CompilerServices
{
    static class IsExternalInit;
    sealed class RequiredMemberAttribute : Attribute;
    sealed class CompilerFeatureRequiredAttribute(string feature) : Attribute;
}

namespace BenchmarkDotNet.Attributes
{
    sealed class BenchmarkAttribute : Attribute { public int OperationsPerInvoke; public bool Baseline; }
    sealed class GlobalSetupAttribute : Attribute { public string? Target; }
    sealed class ParamsAttribute(params object?[] values) : Attribute;
    [AttributeUsage(AttributeTargets.Method, AllowMultiple = true)]
    sealed class ArgumentsAttribute(params object?[] values) : Attribute;
    sealed class MemoryDiagnoserAttribute : Attribute;
}

namespace Pgolab
{
    // Mono takes no descriptor that it did not open itself.
    sealed class FileStream(System.Runtime.InteropServices.SafeHandle handle, FileAccess access, int bufferSize)
        : System.IO.FileStream($"/proc/self/fd/{handle.DangerousGetHandle()}", FileMode.Open, access, FileShare.ReadWrite, bufferSize + 1);
}

static class NewerMembers
{
    extension(GC)
    {
        public static long GetTotalAllocatedBytes(bool precise) => GC.GetAllocatedBytesForCurrentThread();
    }

    extension(char)
    {
        public static bool IsAsciiDigit(char c) => (uint)(c - '0') <= 9;
    }

    extension(long)
    {
        public static long RotateLeft(long value, int count) => value << count | value >>> -count;
        public static long RotateRight(long value, int count) => value >>> count | value << -count;
    }
}
