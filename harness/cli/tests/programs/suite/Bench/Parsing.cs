using BenchmarkDotNet.Attributes;
using BenchmarkDotNet.Columns;
using BenchmarkDotNet.Jobs;
using static BenchmarkDotNet.Columns.Column;

namespace Company.Bench;

[Config(typeof(Config))]
[SimpleJob(RuntimeMoniker.Mono80, warmupCount: 1), HideColumns(Error, Column.StdDev), JsonExporterAttribute.Brief]
public partial class Parsing
{
    class Config : ManualConfig
    {
        public Config() => AddColumn(new TagColumn("Kind", name => name[..1]));
    }

    static IConfig Verbose() => ManualConfig.Create(new Config());

    [Benchmark, MemoryRandomization, OperatingSystemsFilter(allowed: true, OS.Linux)]
    public async ValueTask<int> Count() => await Task.FromResult(text.WordCount());

    [Benchmark, ArgumentsSource(nameof(Slices))]
    public IEnumerable<char> Slice(int start, int length) => text.Skip(start).Take(length);

    public static IEnumerable<(int, int)> Slices => [(2, 1)];
}

[GenericTypeArguments(typeof(int))]
[GenericTypeArguments(typeof(List<string>))]
public class Creating<T> where T : new()
{
    [Benchmark]
    public T New() => new();
}
