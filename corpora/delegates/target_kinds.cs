// One site whose three targets are a static method, an instance method and a method of a boxed struct. Each needs a
// different guard: the first is called without the delegate's target, and the last with a pointer into the box.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class TargetKinds
{
    sealed class Offset(long amount)
    {
        public long Add(long value) => value + amount;
    }

    readonly struct Scale(long factor)
    {
        public long Multiply(long value) => value * factor;
    }

    static long Halve(long value) => value >> 1;

    readonly Func<long, long>[] _steps = new Func<long, long>[900];

    [GlobalSetup]
    public void Setup()
    {
        Func<long, long>[] kinds = [Halve, new Offset(17).Add, new Scale(3).Multiply];
        for (int i = 0; i < _steps.Length; i++) _steps[i] = kinds[i % kinds.Length];
    }

    [Benchmark]
    public long StaticInstanceStruct() => Sum(_steps);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Sum(Func<long, long>[] steps)
    {
        long sum = 0;
        for (int i = 0; i < steps.Length; i++) sum += steps[i](i);
        return sum;
    }
}
