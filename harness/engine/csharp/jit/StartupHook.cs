// Times a plain program under a JIT, which would otherwise take most of its time. The runtime calls this before Main.
// With PGOLAB_WARM_MAIN set, it times a warmed-up call of Main in place of the first, and prints what that one printed.

using System.Diagnostics;
using System.Reflection;
using System.Runtime;

static class StartupHook
{
    // Main reaches its last tier after twice thirty calls, which count from a pause in compiling.
    const int TieredCalls = 75, UntieredCalls = 6, MostSeconds = 5;

    static readonly bool isTiered = Environment.GetEnvironmentVariable("DOTNET_TieredCompilation") != "0";
    static TimeSpan start;

    public static void Initialize()
    {
        if (Environment.GetEnvironmentVariable("PGOLAB_WARM_MAIN") != null)
            TimeWarmMain(Assembly.GetEntryAssembly()!.EntryPoint!);
        AppDomain.CurrentDomain.ProcessExit += Stop;
        start = OutsideTheJit();
    }

    static void TimeWarmMain(MethodInfo main)
    {
        object[] arguments = main.GetParameters().Length == 0 ? [] : [Array.Empty<string>()];
        (TextWriter console, StringWriter printed, Stopwatch total, Stopwatch call) = (Console.Out, new(), Stopwatch.StartNew(), new());
        Console.SetOut(printed);
        object? exitCode = null;
        for (int calls = isTiered ? TieredCalls : UntieredCalls; calls > 0 && total.Elapsed.TotalSeconds < MostSeconds; calls--)
        {
            printed.GetStringBuilder().Clear();
            call.Restart();
            exitCode = main.Invoke(null, arguments);
            call.Stop();
        }
        Report(call.Elapsed);
        console.Write(printed);
        Environment.Exit(exitCode as int? ?? Environment.ExitCode);
    }

    static void Stop(object? sender, EventArgs arguments) => Report(OutsideTheJit() - start);

    static void Report(TimeSpan time) =>
        File.WriteAllText(Environment.GetEnvironmentVariable("PGOLAB_CLOCK")!, ((long)time.TotalNanoseconds).ToString());

    // A tiered JIT works beside the program, so its time cannot be taken off.
    static TimeSpan OutsideTheJit() => Stopwatch.GetElapsedTime(0) - (isTiered ? TimeSpan.Zero : JitInfo.GetCompilationTime());
}
