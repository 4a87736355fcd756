using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class Guesses
{
    readonly Func<Guesses, int>[] pair = [_ => 1, _ => 2];

    // Its calls must not count, and must not outweigh the benchmark's in training.
    [GlobalSetup]
    public void Setup() => Apply(pair[0]);

    // Of the two targets, the one that the set-up never calls gets all ten calls.
    [Benchmark]
    public int Second()
    {
        int total = 0;
        for (int i = 0; i < 10; i++)
            total += Apply(pair[1]);
        return total;
    }

    [Benchmark]
    public int Direct() => pair.Length;

    // The object is dropped, so it need not be made once the lambda is inlined.
    [Benchmark]
    public void Dropped() => Invoke(() => new Thing());

    [Benchmark]
    public int Static() => Choose(Twice);

    [MethodImpl(MethodImplOptions.NoInlining)]
    int Apply(Func<Guesses, int> function) => function(this);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Invoke(Func<Thing> create) => create();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Choose(Func<Thing?, int> function) => function(null);

    static int Twice(Thing? thing) => 2;

    sealed class Thing;
}
