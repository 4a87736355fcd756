// Times a plain program under a JIT, which would otherwise take most of its time. The runtime calls this before Main.
//
// PGOLAB_MAIN_CALLS says how often to call Main. The clock is written to the file PGOLAB_CLOCK as three numbers: how
// many calls were made, and the nanoseconds of the first and of the last.

using System.Diagnostics;
using System.Reflection;
using System.Runtime;
using System.Runtime.CompilerServices;

static class StartupHook
{
    // Main reaches its last tier after twice thirty calls, which count from a pause in compiling.
    const int TieredCalls = 75, MostSeconds = 5;

    static TimeSpan start;

    public static void Initialize()
    {
        if (Environment.GetEnvironmentVariable("PGOLAB_COUNTS") != null)
            Counting.Run(Environment.GetCommandLineArgs()[1..]);
        int calls = int.Parse(Environment.GetEnvironmentVariable("PGOLAB_MAIN_CALLS")!);
        bool isTiered = Environment.GetEnvironmentVariable("PGOLAB_TIERED") != null;
        CompileNameResolver();
        if (calls > 1)
            TimeRepeatedMain(isTiered ? TieredCalls : calls);
        else
            TimeOneMain();
    }

    /// <summary>The last call has nothing left to compile, so nothing is taken off its time.</summary>
    static void TimeRepeatedMain(int wanted)
    {
        Func<int> main = BindMain();
        Stopwatch total = Stopwatch.StartNew(), last = Stopwatch.StartNew();
        TimeSpan compilingBefore = JitInfo.GetCompilationTime(currentThread: true);
        int exitCode = main();
        TimeSpan first = last.Elapsed - (JitInfo.GetCompilationTime(currentThread: true) - compilingBefore);
        int calls = 1;
        do
        {
            last.Restart();
            exitCode = main();
            last.Stop();
        }
        while (++calls < wanted && total.Elapsed.TotalSeconds < MostSeconds);
        Report(calls, first, last.Elapsed);
        Environment.Exit(exitCode);
    }

    // Reflection's Invoke would compile a stub during the second call.
    public static Func<int> BindMain()
    {
        MethodInfo main = Assembly.GetEntryAssembly()!.EntryPoint!;
        bool takesArguments = main.GetParameters().Length > 0;
        if (main.ReturnType == typeof(int))
        {
            if (!takesArguments)
                return main.CreateDelegate<Func<int>>();
            Func<string[], int> function = main.CreateDelegate<Func<string[], int>>();
            return () => function([]);
        }
        Action<string[]>? withArguments = takesArguments ? main.CreateDelegate<Action<string[]>>() : null;
        Action action = withArguments is null ? main.CreateDelegate<Action>() : () => withArguments([]);
        return () =>
        {
            action();
            return Environment.ExitCode;
        };
    }

    /// <summary>Times the program from here to its exit, less its waits for the JIT.</summary>
    static void TimeOneMain()
    {
        AppDomain.CurrentDomain.ProcessExit += Stop;
        start = OutsideTheJit();
    }

    static void Stop(object? sender, EventArgs arguments)
    {
        TimeSpan time = OutsideTheJit() - start + BackgroundJitTime();
        Report(1, time, time);
    }

    static TimeSpan OutsideTheJit() => Stopwatch.GetElapsedTime(0) - JitInfo.GetCompilationTime();

    /// <summary>The processor time of the thread that compiles later tiers, for which the program does not wait.</summary>
    static TimeSpan BackgroundJitTime()
    {
        foreach (string thread in Directory.GetDirectories("/proc/self/task"))
        {
            try
            {
                if (File.ReadAllText($"{thread}/comm").StartsWith(".NET Tiered", StringComparison.Ordinal))
                    return TimeSpan.FromMicroseconds(long.Parse(File.ReadAllText($"{thread}/schedstat").Split(' ')[0]) / 1000);
            }
            catch (IOException)
            {
                // The thread has just ended.
            }
        }
        return TimeSpan.Zero;
    }

    /// <summary>
    /// The JIT resolves a profile's names by calling managed code. If that code were compiled only then, the runtime
    /// would count its time twice: once by itself, and once within the compilation that waits for it.
    /// </summary>
    static void CompileNameResolver()
    {
        const BindingFlags Hidden = BindingFlags.Static | BindingFlags.NonPublic;
        foreach (MethodInfo entry in Type.GetType("System.Reflection.TypeNameResolver")?.GetMethods(Hidden) ?? [])
        {
            if (entry.Name == "GetTypeHelper")
                RuntimeHelpers.PrepareMethod(entry.MethodHandle);
        }
        Type[] shapes = [typeof(StartupHook), typeof(Dictionary<string, int[]>.Enumerator), typeof(Func<int?, long[,]>)];
        foreach (Type shape in shapes)
            Type.GetType(shape.AssemblyQualifiedName!);
    }

    static void Report(int calls, TimeSpan first, TimeSpan last)
    {
        FormattableString clock = $"{calls} {first.TotalNanoseconds:F0} {last.TotalNanoseconds:F0}";
        File.WriteAllText(Environment.GetEnvironmentVariable("PGOLAB_CLOCK")!, FormattableString.Invariant(clock));
    }
}
