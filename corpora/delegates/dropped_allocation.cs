// A lambda allocates an object that its caller drops. Guess the target and inline it, and both the call and the
// allocation leave the hot path. The case is from https://github.com/dotnet/runtime/issues/118505.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class Program
{
    // One call, so that the time and the bytes allocated are those of Test. It computes nothing to check.
    [Benchmark]
    public int DroppedAllocation()
    {
        Test();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Test() => Invoke(() => new Program());

    static void Invoke(Func<Program> create) => create();
}
