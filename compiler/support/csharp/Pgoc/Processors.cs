using System.Numerics;

namespace Pgoc;

/// <summary>What <c>Environment.ProcessorCount</c> gives outside the class library, which itself plans for one.</summary>
static unsafe class Processors
{
    public static int Count() => Found.Count;

    static class Found
    {
        public static readonly int Count =
            int.TryParse(Environment.GetEnvironmentVariable("DOTNET_PROCESSOR_COUNT"), out int asked) && asked is > 0 and <= 0xffff
                ? asked
                : Math.Min(Allowed(), Quota());
    }

    static int Allowed()
    {
        const int Words = 128;
        ulong* mask = stackalloc ulong[Words];
        nint bytes = Linux.Invoke(Linux.Call.GetAffinity, 0, Words * sizeof(ulong), (nint)mask);
        int count = 0;
        for (int word = 0; word < bytes / sizeof(ulong); word++)
            count += BitOperations.PopCount(mask[word]);
        return Math.Max(count, 1);
    }

    /// <summary>A container's share of processor time, rounded up, from either version of control groups.</summary>
    static int Quota()
    {
        string limit = Read("cpu.max") ?? Read("cpu/cpu.cfs_quota_us") + " " + Read("cpu/cpu.cfs_period_us");
        return limit.Split(' ') is [var first, var second] && long.TryParse(first, out long time) && time > 0 && long.TryParse(second, out long period)
            ? (int)((time + period - 1) / period)
            : int.MaxValue;
    }

    static string? Read(string name) => File.Exists("/sys/fs/cgroup/" + name) ? File.ReadAllText("/sys/fs/cgroup/" + name) : null;
}
