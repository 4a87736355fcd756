using BenchmarkDotNet.Columns;
using BenchmarkDotNet.Diagnosers;
using BenchmarkDotNet.Exporters.Json;
using BenchmarkDotNet.Jobs;
using Perfolizer.Horology;

namespace Company.Bench;

public class QuickConfig : ManualConfig
{
    public QuickConfig()
    {
        AddJob(Job.ShortRun.WithIterationTime(TimeInterval.FromMilliseconds(100)));
        AddDiagnoser(MemoryDiagnoser.Default).AddColumn(StatisticColumn.P95).AddExporter(JsonExporter.Full);
    }
}

public class QuickAttribute : Attribute, IConfigSource
{
    public IConfig Config => new QuickConfig();
}
