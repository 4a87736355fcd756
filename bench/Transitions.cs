// The cost of a call from each tier to each. The Makefile runs it with a threshold that only a long loop reaches, so that
// one can promote either side while the timed calls promote nothing.
using System.Diagnostics;
using System.Runtime;
using System.Runtime.CompilerServices;

Sides<byte>.Time(callerIsCompiled: false, calleeIsCompiled: false);
Sides<short>.Time(callerIsCompiled: false, calleeIsCompiled: true);
Sides<int>.Time(callerIsCompiled: true, calleeIsCompiled: false);
Sides<long>.Time(callerIsCompiled: true, calleeIsCompiled: true);

/// <summary>Each type argument gives a fresh pair of methods.</summary>
static class Sides<TCopy>
{
    const int Threshold = 1_000_000, Rounds = 41, Calls = 20_000;

    public static void Time(bool callerIsCompiled, bool calleeIsCompiled)
    {
        // A method that gets hot in its first call is compiled for good after two more.
        for (int call = 0; call < 3; call++)
        {
            Caller(calls: 0, turns: callerIsCompiled ? 2 * Threshold : 0);
            Callee(turns: calleeIsCompiled ? 2 * Threshold : 0);
        }

        (long compiled, double[] times) = (JitInfo.GetCompiledMethodCount(), new double[Rounds]);
        for (int round = 0; round < Rounds; round++)
        {
            long start = Stopwatch.GetTimestamp();
            Caller(Calls, turns: 0);
            times[round] = Stopwatch.GetElapsedTime(start).TotalNanoseconds / Calls;
        }
        if (JitInfo.GetCompiledMethodCount() != compiled)
            throw new InvalidOperationException("A method changed its tier while it was timed.");
        Console.WriteLine($"{Tier(callerIsCompiled)} to {Tier(calleeIsCompiled)}: {times.Order().ElementAt(Rounds / 2):F1} ns");
    }

    static string Tier(bool isCompiled) => isCompiled ? "compiled" : "interpreted";

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Caller(int calls, int turns)
    {
        int sum = 0;
        for (; turns > 0; turns--) sum += turns;
        for (; calls > 0; calls--) sum += Callee(0);
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Callee(int turns)
    {
        int sum = 1;
        for (; turns > 0; turns--) sum += turns;
        return sum;
    }
}
