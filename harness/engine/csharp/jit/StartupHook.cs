// Times a plain program under a JIT, which would otherwise take most of its time. The runtime calls this before Main.

using System.Diagnostics;
using System.Runtime;

static class StartupHook
{
    static TimeSpan start;

    public static void Initialize()
    {
        AppDomain.CurrentDomain.ProcessExit += Stop;
        start = OutsideTheJit();
    }

    static void Stop(object? sender, EventArgs arguments)
    {
        long nanoseconds = (long)(OutsideTheJit() - start).TotalNanoseconds;
        File.WriteAllText(Environment.GetEnvironmentVariable("PGOLAB_CLOCK")!, nanoseconds.ToString());
    }

    // A tiered JIT works beside the program, so its time cannot be taken off.
    static TimeSpan OutsideTheJit()
    {
        bool isTiered = Environment.GetEnvironmentVariable("DOTNET_TieredCompilation") != "0";
        return Stopwatch.GetElapsedTime(0) - (isTiered ? TimeSpan.Zero : JitInfo.GetCompilationTime());
    }
}
