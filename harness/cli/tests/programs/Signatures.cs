using System.Runtime.CompilerServices;
using System.Text.Json.Serialization;
using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Engines;

public class Results
{
    readonly Consumer consumer = new();

    static int Seven() => 7;

    [Benchmark] public unsafe delegate*<int> FunctionPointer() => &Seven;
    [Benchmark] public ref int NullReference() => ref Unsafe.NullRef<int>();
    [Benchmark] public Later Awaitable() => new();
    [Benchmark] public ConfiguredTaskAwaitable<int> Configured() => Task.FromResult(3).ConfigureAwait(false);
    [Benchmark] public IEnumerator<int> Enumerator() { yield return 1; yield return 2; }
    [Benchmark] public Task<Lazy<IEnumerable<int>>> Nested() => Task.FromResult(new Lazy<IEnumerable<int>>(() => [4, 5]));
    [Benchmark] public string Generated() => nameof(Numbers.Default.Int32);
    [Benchmark, Arguments(9)] public void Consumed(int n) { consumer.Consume(n); consumer.Consume(in n); consumer.Consume(this); }
}

/// <summary>It completes only when it is given a continuation.</summary>
public class Later : INotifyCompletion
{
    public bool IsCompleted { get; private set; }
    public Later GetAwaiter() => this;
    public void OnCompleted(Action continuation) { IsCompleted = true; continuation(); }
    public string GetResult() => IsCompleted ? "awaited" : "too soon";
}

[JsonSerializable(typeof(int))]
partial class Numbers : JsonSerializerContext;

public class OwnParameter
{
    readonly List<int> data = [];
    public IEnumerable<List<int>> Lists => [data];

    [ParamsSource(nameof(Lists))] public required List<int> List { get; init; }
    [GlobalSetup] public void Setup() => data.Add(8);
    [Benchmark] public int Sum() => List.Sum();
}
