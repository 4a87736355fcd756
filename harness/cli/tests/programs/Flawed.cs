using BenchmarkDotNet.Attributes;

public class Flawed
{
    public static IEnumerable<int> Throwing() => throw new InvalidOperationException("no values today");
    public static IEnumerable<int> Exiting() { Environment.Exit(3); return []; }

    [Benchmark] public int Sound() => 1;
    [Benchmark] int Hidden() => 2;
    [Benchmark] public T? Generic<T>() => default;
    [Benchmark, Arguments(1), Arguments(1, 2), Arguments("text")] public int Takes(int n) => n;
    [Benchmark, ArgumentsSource(nameof(Throwing))] public int Throws(int n) => n;
    [Benchmark, ArgumentsSource(nameof(Exiting))] public int Exits(int n) => n;
}

public class NoConstructor(int n)
{
    [Benchmark] public int Run() => n;
}
