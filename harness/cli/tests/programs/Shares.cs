using System.Runtime.CompilerServices;

// Every round of `Churn` costs the same, so each method's share of the time is its share of the rounds.
public class Shares
{
    long seed = 1;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static long Churn(long x, int rounds)
    {
        for (int i = 0; i < rounds; i++) x = x * x + (x >> 7);
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static long Large(long x) => Churn(x, 30000);
    [MethodImpl(MethodImplOptions.NoInlining)] static long Small(long x) => Churn(x, 10000);
    [MethodImpl(MethodImplOptions.NoInlining)] static long Untimed(long x) => Churn(x, 80000);

    [Benchmark] public long Steady() => Small(Large(seed)) + 1;

    [IterationSetup(Target = nameof(WithSetUp))] public void SetUp() => seed = Untimed(3);
    [Benchmark] public long WithSetUp() => Small(Large(seed)) + 1;
}
