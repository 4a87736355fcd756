// Stands in for the BenchmarkDotNet package. It is compiled together with a file of benchmarks, and as a library of its
// own for a project.

using System;
using System.Linq;

// What pgolab acts on.
namespace BenchmarkDotNet.Attributes
{
    public class BenchmarkAttribute(int sourceCodeLineNumber = 0, string sourceCodeFile = "") : Attribute
    {
        public bool Baseline { get; set; }
        public string? Description { get; set; }
        public int OperationsPerInvoke { get; set; } = 1;
    }

    [AttributeUsage(AttributeTargets.Class, AllowMultiple = true, Inherited = false)]
    public class GenericTypeArgumentsAttribute(params Type[] genericTypeArguments) : Attribute
    {
        public Type[] GenericTypeArguments { get; } = genericTypeArguments;
    }

    public abstract class TargetedAttribute : Attribute
    {
        public string[] Targets { get; set; } = [];

        public string? Target
        {
            get => Targets.FirstOrDefault();
            set => Targets = [.. (value ?? "").Split(',').Select(name => name.Trim()).Where(name => name != "")];
        }
    }

    public class GlobalSetupAttribute : TargetedAttribute;
    public class GlobalCleanupAttribute : TargetedAttribute;
    public class IterationSetupAttribute : TargetedAttribute;
    public class IterationCleanupAttribute : TargetedAttribute;

    public abstract class PriorityAttribute : Attribute
    {
        public int Priority { get; set; }
    }

    public abstract class ValuesAttribute(object?[]? values) : PriorityAttribute
    {
        // C# passes a lone `null` as the array itself.
        public object?[] Values { get; protected set; } = values ?? [null];
    }

    public class ParamsAttribute(params object?[]? values) : ValuesAttribute(values);

    [AttributeUsage(AttributeTargets.Method, AllowMultiple = true)]
    public class ArgumentsAttribute(params object?[]? values) : ValuesAttribute(values);

    public class ParamsAllValuesAttribute : PriorityAttribute;

    public abstract class SourceAttribute(Type? type, string name) : PriorityAttribute
    {
        public Type? Type { get; } = type;
        public string Name { get; } = name;
    }

    public class ParamsSourceAttribute(Type? type, string name) : SourceAttribute(type, name)
    {
        public ParamsSourceAttribute(string name) : this(null, name) { }
    }

    public class ArgumentsSourceAttribute(Type? type, string name) : SourceAttribute(type, name)
    {
        public ArgumentsSourceAttribute(string name) : this(null, name) { }
    }
}

// The commonest of what only configures BenchmarkDotNet's own runs and reports. Any other is trimmed from the source,
// which takes longer.
namespace BenchmarkDotNet.Attributes
{
    using Configs;
    using Engines;
    using Jobs;
    using Order;

    [AttributeUsage(AttributeTargets.All, AllowMultiple = true)]
    public abstract class IgnoredAttribute : Attribute;

    public class MemoryDiagnoserAttribute(bool displayGenColumns = true) : IgnoredAttribute;
    public class ThreadingDiagnoserAttribute : IgnoredAttribute;
    public class ExceptionDiagnoserAttribute : IgnoredAttribute;

    public class DisassemblyDiagnoserAttribute(
        int maxDepth = 1, bool printSource = false, bool printInstructionAddresses = false,
        bool exportGithubMarkdown = true, bool exportHtml = false, bool exportCombinedDisassemblyReport = false,
        bool exportDiff = false) : IgnoredAttribute;

    public class SimpleJobAttribute : IgnoredAttribute
    {
        public SimpleJobAttribute(
            int launchCount = -1, int warmupCount = -1, int iterationCount = -1, int invocationCount = -1,
            string? id = null, bool baseline = false) { }

        public SimpleJobAttribute(
            RuntimeMoniker runtimeMoniker, int launchCount = -1, int warmupCount = -1, int iterationCount = -1,
            int invocationCount = -1, string? id = null, bool baseline = false) { }

        public SimpleJobAttribute(
            RunStrategy runStrategy, int launchCount = -1, int warmupCount = -1, int iterationCount = -1,
            int invocationCount = -1, string? id = null, bool baseline = false) { }
    }

    public class DryJobAttribute(RuntimeMoniker runtimeMoniker = default) : IgnoredAttribute;
    public class ShortRunJobAttribute(RuntimeMoniker runtimeMoniker = default) : IgnoredAttribute;
    public class MediumRunJobAttribute(RuntimeMoniker runtimeMoniker = default) : IgnoredAttribute;
    public class LongRunJobAttribute(RuntimeMoniker runtimeMoniker = default) : IgnoredAttribute;
    public class InProcessAttribute : IgnoredAttribute;
    public class WarmupCountAttribute(int warmupCount) : IgnoredAttribute;
    public class IterationCountAttribute(int targetIterationCount) : IgnoredAttribute;

    public class BenchmarkCategoryAttribute(params string[] categories) : IgnoredAttribute
    {
        public virtual string[] Categories { get; } = categories;
    }

    public class GroupBenchmarksByAttribute(params BenchmarkLogicalGroupRule[] rules) : IgnoredAttribute;
    public class OrdererAttribute(SummaryOrderPolicy summaryOrderPolicy = default) : IgnoredAttribute;
    public class HideColumnsAttribute(params string[] names) : IgnoredAttribute;
    public class CategoriesColumnAttribute : IgnoredAttribute;
    public class RankColumnAttribute : IgnoredAttribute;
    public class MinColumnAttribute : IgnoredAttribute;
    public class MaxColumnAttribute : IgnoredAttribute;
    public class MeanColumnAttribute : IgnoredAttribute;
    public class MedianColumnAttribute : IgnoredAttribute;
    public class AllStatisticsColumnAttribute : IgnoredAttribute;
    public class CsvExporterAttribute : IgnoredAttribute;
    public class HtmlExporterAttribute : IgnoredAttribute;
    public class MarkdownExporterAttribute : IgnoredAttribute;
    public class RPlotExporterAttribute : IgnoredAttribute;
}

namespace BenchmarkDotNet.Configs
{
    public enum BenchmarkLogicalGroupRule { ByMethod, ByJob, ByParams, ByCategory }
}

namespace BenchmarkDotNet.Jobs
{
    public enum RuntimeMoniker
    {
        HostProcess, Net472, Net48, Net481, NetCoreApp31, Net50, Net60, Net70, Net80, Net90, Net10_0,
        NativeAot70, NativeAot80, NativeAot90, NativeAot10_0,
    }
}

namespace BenchmarkDotNet.Order
{
    public enum SummaryOrderPolicy { Default, FastestToSlowest, SlowestToFastest, Declared, Method }
}

namespace BenchmarkDotNet.Engines
{
    public enum RunStrategy { Throughput, ColdStart, Monitoring }
}

// Lets a file keep its Main, which pgolab calls only if it finds no benchmarks.
namespace BenchmarkDotNet.Running
{
    public static class BenchmarkRunner
    {
        public static object? Run<T>(object? config = null, string[]? args = null) => Run(typeof(T));

        public static object? Run(object typesOrAssembly, object? config = null, string[]? args = null) =>
            throw new InvalidOperationException("This runs benchmarks, but has none. Give pgolab the files that do.");
    }

    public class BenchmarkSwitcher(params Type[] types)
    {
        public static BenchmarkSwitcher FromAssembly(System.Reflection.Assembly assembly) => new();
        public static BenchmarkSwitcher FromTypes(Type[] types) => new();
        public object? Run(string[]? args = null, object? config = null) => BenchmarkRunner.Run(types);
        public object? RunAll(object? config = null, string[]? args = null) => Run();
    }
}

// Often imported, though nothing in them is needed.
namespace BenchmarkDotNet.Columns { }
namespace BenchmarkDotNet.Diagnosers { }
