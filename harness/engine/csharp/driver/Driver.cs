// The part of a driver that is the same for every file of benchmarks; discovery writes the rest.
//
//     driver check CASE                calls the benchmark and prints what it returns
//     driver time CASE CALLS LAYOUT    warms up, times CALLS calls, and ends by printing "NANOSECONDS ALLOCATED_BYTES"
//                                      and, if it has Tiers.cs, the nanoseconds to its first result
//     driver run [CASE CALLS]...       for each benchmark, makes one call and then CALLS more, with no clock or check
//
// The driver is compiled with the benchmarks, so any delegate of its own would be a candidate at their call sites.
// Hence no lambdas and no LINQ; nor reflection or threads, which pgoc refuses.

namespace Pgolab;

using System;
using System.Diagnostics;

static partial class Driver
{
    /// <summary>pgoc's runtime allocates at least this much between collections.</summary>
    const int LeastCollectionBudgetKiB = 4096;

    static byte[]? garbage;

    static void Main(string[] args)
    {
        NoteStart();
        int step = args[0] == "run" ? 2 : args.Length;
        for (int i = 1; i < args.Length; i += step)
        {
            Case benchmark = Create(int.Parse(args[i]));
            benchmark.GlobalSetup();
            if (args[0] == "check")
                Check(benchmark);
            else if (args[0] == "run")
                Run(benchmark, calls: long.Parse(args[i + 1]));
            else
                Time(benchmark, calls: long.Parse(args[2]), layout: int.Parse(args[3]));
        }
    }

    // Two runs that differ only in CALLS differ by that many calls of the benchmark, and by no set-up.
    static void Run(Case benchmark, long calls)
    {
        AwaitFinalCode(benchmark);
        Measure(benchmark, 1);
        Measure(benchmark, calls);
        benchmark.GlobalCleanup();
    }

    // Only Tiers.cs gives these bodies.
    static partial void NoteStart();
    static partial void TimeFirstResult(Case benchmark, ref string report);
    static partial void AwaitFinalCode(Case benchmark);

    // The second call sees whatever state the first one left.
    static void Check(Case benchmark)
    {
        for (int call = 0; call < 2; call++)
        {
            benchmark.IterationSetup();
            benchmark.WriteResult();
            Result.Print();
            benchmark.IterationCleanup();
        }
        benchmark.GlobalCleanup();
    }

    static void Time(Case benchmark, long calls, int layout)
    {
        string firstResult = "";
        TimeFirstResult(benchmark, ref firstResult);
        AwaitFinalCode(benchmark);
        WearHeap(kibibytes: LeastCollectionBudgetKiB + layout);
        Measure(benchmark, calls); // The warm-up.
        (long ticks, long bytes) = Measure(benchmark, calls);
        benchmark.GlobalCleanup();

        Console.WriteLine();
        Console.WriteLine(Nanoseconds(ticks) + " " + bytes.ToString() + firstResult);
    }

    static string Nanoseconds(long ticks) => ((long)(ticks * (1e9 / Stopwatch.Frequency))).ToString();

    // In a new process an allocation costs a page fault and never a collection, which is not what it costs later.
    // The amount varies, so that samples start at every point of the collector's cycle.
    static void WearHeap(int kibibytes)
    {
        const int ArrayHeaderBytes = 24;
        for (int i = 0; i < kibibytes; i++)
        {
            garbage = new byte[1024 - ArrayHeaderBytes];
            garbage[0] = 1;
        }
    }

    static (long Ticks, long Bytes) Measure(Case benchmark, long calls)
    {
        benchmark.IterationSetup();
        long allocatedBefore = GC.GetAllocatedBytesForCurrentThread();
        long start = Stopwatch.GetTimestamp();
        benchmark.Repeat(calls);
        long ticks = Stopwatch.GetTimestamp() - start;
        long bytes = GC.GetAllocatedBytesForCurrentThread() - allocatedBefore;
        benchmark.IterationCleanup();
        return (ticks, bytes);
    }
}

/// <summary>The text of a returned value. Only its start is kept, but all of it is hashed, with FNV-1a.</summary>
static class Result
{
    const ulong EmptyHash = 0xcbf29ce484222325;

    static readonly char[] start = new char[200];
    static long length;
    static ulong hash = EmptyHash;

    public static void Append(string? text)
    {
        foreach (char c in text ?? "null")
        {
            if (length < start.Length)
                start[length] = c < ' ' || char.IsSurrogate(c) ? '?' : c;
            length++;
            hash = (hash ^ c) * 0x100000001b3;
        }
    }

    public static void Print()
    {
        string shown = new(start, 0, (int)Math.Min(length, start.Length));
        Console.WriteLine("returned " + shown + (length > start.Length ? "..." : "") + " #" + hash.ToString());
        (length, hash) = (0, EmptyHash);
    }
}
