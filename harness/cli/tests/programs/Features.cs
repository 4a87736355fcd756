using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Engines;
using BenchmarkDotNet.Jobs;
using BenchmarkDotNet.Running;

namespace Company.Benchmarks;

public enum Shape { Round, Square }

public record Point(int X, double Y);

public class Node
{
    public string? Label { get; init; }
    public Node? Next;
}

public abstract class Seeded
{
    protected int seed;

    [GlobalSetup]
    public void Setup() => seed = 1;

    [Benchmark]
    public int Inherited() => seed;
}

[MemoryDiagnoser(false), SimpleJob(RuntimeMoniker.Net80, baseline: true), BenchmarkCategory("setup")]
public class Hooks : Seeded
{
    readonly List<int> items = [];

    [GlobalSetup(Target = nameof(One))]
    public void SetupOne() => seed = 2;

    [GlobalSetup(Targets = [nameof(Two), nameof(Drain)])]
    public void SetupTwo() => seed = 3;

    [IterationSetup(Target = nameof(Drain))]
    public void Fill() => items.Add(seed);

    [GlobalCleanup(Target = nameof(One))]
    public void Cleanup() => Console.WriteLine("cleaned up");

    [Benchmark]
    public int One() => seed;

    [Benchmark(OperationsPerInvoke = 4)]
    public void Two() => new[] { seed }.Consume(new Consumer());

    [Benchmark]
    public void Drain() => items.RemoveAt(0);
}

public class Parameters
{
    [Params(1, -2)]
    public long Count;

    [ParamsSource(nameof(Origins))]
    public required Point Origin { get; init; }

    public static IEnumerable<Point> Origins => [new(3, 0.5)];

    [Benchmark]
    public double Sum() => Count + Origin.X + Origin.Y;
}

public class Arguments
{
    public IEnumerable<object[]> Pairs()
    {
        yield return [new[] { 1, 2 }, 'a'];
        yield return [new[] { 3, 4 }, 'a'];
    }

    [Benchmark]
    [Arguments("say \"hi\"", Shape.Square, 1.5f)]
    [Arguments(null, Shape.Round, -1)]
    public (string?, Shape, float) Given(string? text, Shape shape, float scale) => (text, shape, scale);

    [Benchmark, ArgumentsSource(nameof(Pairs))]
    public int Sourced(ReadOnlySpan<int> numbers, char letter) => numbers[1] + letter;
}

public class Results
{
    [Benchmark]
    public int[][,] Arrays() => [new int[,] { { 1 }, { 2 } }];

    [Benchmark]
    public Dictionary<string, List<int?>> Collections() => new() { ["k"] = [1, null] };

    [Benchmark]
    public ReadOnlySpan<char> Span() => "abc".AsSpan(1);

    [Benchmark]
    public object Boxed() => new object[] { 1, "two" };

    [Benchmark]
    public Node Cycle()
    {
        Node node = new() { Label = "n" };
        return node.Next = node;
    }
}

static class Program
{
    static void Main(string[] args) => BenchmarkSwitcher.FromAssembly(typeof(Program).Assembly).Run(args);
}
