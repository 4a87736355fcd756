using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Diagnosers;

namespace Company.Bench;

[Quick, MemoryDiagnoser, HardwareCounters(HardwareCounter.CacheMisses)]
public abstract class Container<T> where T : ICollection<int>, new()
{
    protected readonly T items = new();

    [Params(3)]
    public int Count { get; set; }

    [GlobalSetup]
    public void Fill()
    {
        for (int i = 0; i < Count; i++)
            items.Add(i);
    }

    [Benchmark(Baseline = true), BenchmarkCategory("Read")]
    public int Sum() => items.Sum();
}
