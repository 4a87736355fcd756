// The part of a driver that only the ryujit back end has.

namespace Pgolab;

using System;
using System.Diagnostics;
using System.Runtime;

static partial class Driver
{
    // The runtime starts to count calls after 100 ms without new code, and promotes a method on its thirtieth call.
    const int QuietMilliseconds = 250, QuietCalls = 64, MostSeconds = 5;

    static partial void AwaitFinalCode(Case benchmark)
    {
        if (Environment.GetEnvironmentVariable("DOTNET_TieredCompilation") == "0")
            return;
        Stopwatch total = Stopwatch.StartNew(), quiet = Stopwatch.StartNew();
        long compiled = 0, calls = 0;
        while ((quiet.ElapsedMilliseconds < QuietMilliseconds || calls < QuietCalls) && total.Elapsed.TotalSeconds < MostSeconds)
        {
            Measure(benchmark, 1);
            calls++;
            if (JitInfo.GetCompiledMethodCount() != compiled)
            {
                (compiled, calls) = (JitInfo.GetCompiledMethodCount(), 0);
                quiet.Restart();
            }
        }
    }
}
