// The part of a driver that is the same for every file of benchmarks; discovery writes the rest.
//
//     driver                                lists the benchmarks
//     driver check CASE [MESSAGES]          calls the benchmark twice, and sends what it returns
//     driver serve CASE MESSAGES REQUESTS   does what each request asks; src/driver.rs describes them
//     driver run CASE CALLS                 makes one call and then CALLS more, with no clock or check
//
// MESSAGES and REQUESTS are the file descriptors of the channel. Without one, `check` writes to stdout.
//
// The driver is compiled with the benchmarks, so any delegate of its own would be a candidate at their call sites.
// Hence no lambdas and no LINQ; nor reflection or threads, which pgoc refuses.

namespace Pgolab;

using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

static partial class Driver
{
    // Without this, a profile would spend bytes on the driver's own loops, and they would count as the benchmark's.
    public const MethodImplOptions NotMeasured = MethodImplOptions.NoOptimization | MethodImplOptions.NoInlining;

    const int Stdout = 1;

    static byte[]? garbage;

    static void Main(string[] args)
    {
        NoteStart();
        if (args.Length < 2)
            ExitWithUsage(exitCode: args.Length == 0 ? 0 : 2);
        int index = int.Parse(args[1]);
        if (args[0] == "run")
        {
            Run(SetUp(index), calls: long.Parse(args[2]));
            return;
        }
        Channel.OpenMessages(args.Length > 2 ? int.Parse(args[2]) : Stdout);
        if (args[0] == "check")
        {
            Check(SetUp(index));
            return;
        }
        Channel.OpenRequests(int.Parse(args[3]));
        Serve(index);
    }

    // Only Tiers.cs gives these bodies.
    static partial void NoteStart();
    static partial void SendFirstResult(Case benchmark);
    static partial void AwaitFinalCode(Case benchmark);

    // Main has no `return` for this, since a synthesized profile would then take the benchmarks to run half as often.
    [MethodImpl(NotMeasured)]
    static void ExitWithUsage(int exitCode)
    {
        Channel.OpenMessages(Stdout);
        Channel.Send("Benchmarks:\n" + CaseList +
            "\nGive the arguments `run NUMBER CALLS` to call one many times, or `check NUMBER` to see what it returns.");
        Environment.Exit(exitCode);
    }

    [MethodImpl(NotMeasured)]
    static Case SetUp(int index)
    {
        Case benchmark = Create(index);
        benchmark.GlobalSetup();
        return benchmark;
    }

    // Two runs that differ only in CALLS differ by that many calls of the benchmark, and by no set-up.
    static void Run(Case benchmark, long calls)
    {
        AwaitFinalCode(benchmark);
        Measure(benchmark, 1);
        Measure(benchmark, calls);
        benchmark.GlobalCleanup();
    }

    // The second call sees whatever state the first one left.
    [MethodImpl(NotMeasured)]
    static void Check(Case benchmark)
    {
        for (int call = 0; call < 2; call++)
        {
            benchmark.IterationSetup();
            benchmark.WriteResult();
            Result.Send();
            benchmark.IterationCleanup();
        }
        benchmark.GlobalCleanup();
    }

    static void Serve(int index)
    {
        Case benchmark = SetUp(index);
        SendFirstResult(benchmark);
        AwaitFinalCode(benchmark);
        while (true)
        {
            string request = Channel.ReceiveWord();
            if (request == "wear")
                WearHeap(thousandths: Channel.ReceiveNumber());
            else if (request == "warm")
                Measure(benchmark, calls: Channel.ReceiveNumber());
            else if (request == "time")
                Time(benchmark, calls: Channel.ReceiveNumber(), iterations: Channel.ReceiveNumber());
            else
            {
                benchmark.GlobalCleanup();
                if (request != "renew")
                    return;
                benchmark = SetUp(index);
            }
        }
    }

    static void Time(Case benchmark, long calls, long iterations)
    {
        (long allTicks, long allBytes) = (0, 0);
        for (; iterations > 0; iterations--)
        {
            (long ticks, long bytes) = Measure(benchmark, calls);
            allTicks += ticks;
            allBytes += bytes;
        }
        SendTime(allTicks, allBytes);
    }

    [MethodImpl(NotMeasured)]
    static void SendTime(long ticks, long bytes) => Channel.Send("timed " + Nanoseconds(ticks) + " " + bytes.ToString());

    static string Nanoseconds(long ticks) => ((long)(ticks * (1e9 / Stopwatch.Frequency))).ToString();

    // In a new process an allocation costs a page fault and never a collection, which is not what it costs later.
    // So this goes through one whole cycle of the collector, and then through a part of the next.
    [MethodImpl(NotMeasured)]
    static void WearHeap(long thousandths)
    {
        AllocateUntilCollection();
        long cycleKiB = AllocateUntilCollection();
        for (long left = cycleKiB * thousandths / 1000; left > 0; left--)
            AllocateKiB();
        Channel.Send("cycle " + (cycleKiB * 1024).ToString());
    }

    /// <summary>Returns how many KiB that took.</summary>
    [MethodImpl(NotMeasured)]
    static long AllocateUntilCollection()
    {
        long kibibytes = 0;
        for (int before = GC.CollectionCount(0); GC.CollectionCount(0) == before; kibibytes++)
            AllocateKiB();
        return kibibytes;
    }

    static void AllocateKiB()
    {
        const int ArrayHeaderBytes = 24;
        garbage = new byte[1024 - ArrayHeaderBytes];
        garbage[0] = 1;
    }

    // The bytes are those of every thread, since a benchmark may hand its work to others.
    static (long Ticks, long Bytes) Measure(Case benchmark, long calls)
    {
        benchmark.IterationSetup();
        long allocatedBefore = GC.GetTotalAllocatedBytes(precise: true);
        long start = Stopwatch.GetTimestamp();
        benchmark.Repeat(calls);
        long ticks = Stopwatch.GetTimestamp() - start;
        long bytes = GC.GetTotalAllocatedBytes(precise: true) - allocatedBefore;
        benchmark.IterationCleanup();
        return (ticks, bytes);
    }
}
