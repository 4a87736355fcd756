namespace Pgoc;

/// <summary>Only <c>mode=tiered</c> compiles anything while the program runs, and never on the program's thread.</summary>
[Overlay("System.Runtime.JitInfo")]
static class JitInfoOverlay
{
    public static long GetCompiledMethodCount(bool currentThread) => currentThread ? 0 : Runtime.CompiledMethods();

    public static TimeSpan GetCompilationTime(bool currentThread) =>
        new(currentThread ? 0 : Runtime.CompilingMicroseconds() * TimeSpan.TicksPerMicrosecond);
}
