using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Running;

BenchmarkRunner.Run<Delegates>();

[MemoryDiagnoser]
public class Delegates
{
    Func<long, short, long> step = (total, x) => total + x;

    [Benchmark(Baseline = true)]
    public long Fold()
    {
        long total = 0;
        for (short i = 0; i < 100; i++)
            total = step(total, i);
        return total;
    }

    [Benchmark]
    public byte[] Allocate() => new byte[1000];
}
