// The part of a driver that it has only if some cell compiles as it runs: on the ryujit back end, or by `mode`.

namespace Pgolab;

using System;
using System.Diagnostics;
using System.Runtime;

static partial class Driver
{
    // .NET starts to count calls after 100 ms without new code, and promotes a method on its thirtieth call.
    const int QuietMilliseconds = 250, QuietCalls = 64, MostSeconds = 5;

    static long started;

    static partial void NoteStart() => started = Stopwatch.GetTimestamp();

    static partial void SendFirstResult(Case benchmark)
    {
        Measure(benchmark, 1);
        long ticks = Stopwatch.GetTimestamp() - started;
        Channel.Send("first-result " + Nanoseconds(ticks));
    }

    /// <summary>Calls the benchmark until nothing more is being compiled.</summary>
    static partial void AwaitFinalCode(Case benchmark)
    {
        if (Environment.GetEnvironmentVariable("PGOLAB_TIERED") == null)
            return;
        Stopwatch total = Stopwatch.StartNew(), quiet = Stopwatch.StartNew();
        (TimeSpan compiling, long calls) = (TimeSpan.Zero, 0);
        while ((quiet.ElapsedMilliseconds < QuietMilliseconds || calls < QuietCalls) && total.Elapsed.TotalSeconds < MostSeconds)
        {
            Measure(benchmark, 1);
            calls++;
            // A count of methods would stand still while one large method is being compiled.
            if (JitInfo.GetCompilationTime() != compiling)
            {
                (compiling, calls) = (JitInfo.GetCompilationTime(), 0);
                quiet.Restart();
            }
        }
    }
}
