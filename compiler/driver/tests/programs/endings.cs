// The ways in which a process begins and ends. The first argument chooses one.
using System.Runtime.CompilerServices;

switch (args[0])
{
    case "copy":
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine($"exiting with {Environment.ExitCode}");
        Console.WriteLine(File.ReadAllText(args[1]).ToUpperInvariant());
        while (Console.ReadLine() is string line) Console.WriteLine($"[{line}]");
        Console.Error.Write(Environment.GetEnvironmentVariable("GREETING"));
        return 42;
    case "exit":
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine("exiting");
        try { Environment.Exit(7); }
        finally { Console.WriteLine("never"); }
        break;
    case "throw":
        AppDomain.CurrentDomain.UnhandledException += (_, e) => Console.WriteLine($"told of {e.ExceptionObject.GetType()}");
        throw new InvalidOperationException("outer", new FormatException("inner"));
    case "null":
        return args.ElementAtOrDefault(9).Length;
    case "recurse":
        return Depth(args.Length);
    case "hoard":
        for (var chain = Tuple.Create<object>(null); ; chain = Tuple.Create<object>(chain)) { }
    case "too-large":
        try { return new long[100_000_000 * args.Length].Length; }
        catch (OutOfMemoryException) { return 3; }
    case "trap":
        Console.WriteLine("before");
        return new Lazy<Version>().Value.Major + Array.CreateInstance(args.GetType(), new int[5]).Rank;
    case "churn":
        Churn();
        break;
}
return 0;

[MethodImpl(MethodImplOptions.NoInlining)]
static int Depth(int level) => Depth(level + 1) + Depth(level + 2);

// Prints the bytes allocated, the bytes alive and the peak resident bytes.
static void Churn()
{
    var random = new Random(1);
    var alive = new Tuple<string, byte[]>[20_000];
    while (GC.GetTotalAllocatedBytes() < 10_000_000_000)
    {
        for (int i = 0; i < 1000; i++)
        {
            int size = i == 0 ? random.Next(400_000) : random.Next(1700);
            alive[random.Next(alive.Length)] = Tuple.Create(new string('x', i % 20), new byte[size]);
        }
    }
    string peak = File.ReadLines("/proc/self/status").First(line => line.StartsWith("VmHWM:"));
    Console.WriteLine($"{GC.GetTotalAllocatedBytes()} {alive.Sum(entry => entry.Item2.Length)} {long.Parse(peak[6..^2]) * 1024}");
}
