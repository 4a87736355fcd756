// Usage: allocations PATTERN COUNT. Prints the nanoseconds that COUNT allocations take, once the heap is warm.
using System.Diagnostics;

sealed class Node(Node? next)
{
    public readonly Node? Next = next;
}

static class Allocations
{
    static Node?[] survivors = [];
    static object? kept;

    static void Main(string[] args)
    {
        // Each element keeps its last object, so 6 MB of them stay alive.
        survivors = new Node?[args[0] == "survivor" ? 1 << 18 : 0];
        Allocate(args[0], args[0] == "large array" ? 1000 : 1_000_000);
        long start = Stopwatch.GetTimestamp();
        Allocate(args[0], long.Parse(args[1]));
        Console.Write(Math.Max(1, (long)Stopwatch.GetElapsedTime(start).TotalNanoseconds));
    }

    static void Allocate(string pattern, long count)
    {
        if (pattern == "object")
            for (; count > 0; count--) kept = new Node(null);
        else if (pattern == "small array")
            for (; count > 0; count--) kept = new int[count & 15];
        else if (pattern == "string")
            for (; count > 0; count--) kept = new string('x', 24);
        else if (pattern == "large array")
            for (; count > 0; count--) kept = new byte[40_000];
        else
            for (; count > 0; count--) survivors[count * 7919 & (survivors.Length - 1)] = new Node(null);
    }
}
