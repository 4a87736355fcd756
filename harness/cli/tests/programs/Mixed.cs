using BenchmarkDotNet.Attributes;

public class Mixed
{
    [Benchmark]
    public int Steady() => Enumerable.Range(0, 10).Sum(n => n * n);

    [Benchmark]
    public Guid Random() => Guid.NewGuid();

    // Like a clock that is read in seconds: the first runs agree, and a later one does not.
    [Benchmark]
    public bool Late() => isLate;

    bool isLate;

    [GlobalSetup(Target = nameof(Late))]
    public void CountRun()
    {
        string runs = Environment.GetEnvironmentVariable("LAB") + "/runs";
        File.AppendAllText(runs, ".");
        isLate = File.ReadAllText(runs).Length > 3;
    }

    [Benchmark]
    public Task<int> Threaded() => Task.Run(() => 1);
}
