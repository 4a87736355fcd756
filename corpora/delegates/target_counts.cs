// The same loop over a site with one, two, three, five and nine targets. They take turns, so each is equally likely
// and the processor predicts every branch: what is left is the cost of the guards against the cost of the call.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class TargetCounts
{
    // A multiple of every count, so that the shares are exactly equal.
    const int Calls = 900;

    // An empty tag gives each site a signature of its own, which keeps the candidates apart at every matching level.
    delegate long Step<TTag>(long value, TTag tag);
    struct OfOne;
    struct OfTwo;
    struct OfThree;
    struct OfFive;
    struct OfNine;

    readonly Step<OfOne>[] _one = InTurn<OfOne>((x, _) => x + 1);
    readonly Step<OfTwo>[] _two = InTurn<OfTwo>((x, _) => x + 1, (x, _) => x ^ 2);
    readonly Step<OfThree>[] _three = InTurn<OfThree>((x, _) => x + 1, (x, _) => x ^ 2, (x, _) => x - 3);
    readonly Step<OfFive>[] _five = InTurn<OfFive>(
        (x, _) => x + 1, (x, _) => x ^ 2, (x, _) => x - 3, (x, _) => x | 4, (x, _) => x * 5);
    readonly Step<OfNine>[] _nine = InTurn<OfNine>(
        (x, _) => x + 1, (x, _) => x ^ 2, (x, _) => x - 3, (x, _) => x | 4, (x, _) => x * 5,
        (x, _) => x << 6, (x, _) => x & 7, (x, _) => 8 - x, (x, _) => x >> 9);

    [Benchmark] public long One() => Sum(_one);
    [Benchmark] public long Two() => Sum(_two);
    [Benchmark] public long Three() => Sum(_three);
    [Benchmark] public long Five() => Sum(_five);
    [Benchmark] public long Nine() => Sum(_nine);

    static Step<TTag>[] InTurn<TTag>(params Step<TTag>[] targets)
    {
        var steps = new Step<TTag>[Calls];
        for (int i = 0; i < steps.Length; i++) steps[i] = targets[i % targets.Length];
        return steps;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Sum<TTag>(Step<TTag>[] steps) where TTag : struct
    {
        long sum = 0;
        for (int i = 0; i < steps.Length; i++) sum += steps[i](i, default);
        return sum;
    }
}
