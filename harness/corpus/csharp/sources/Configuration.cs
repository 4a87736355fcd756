using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>
/// Tells what only configures BenchmarkDotNet. To drop any other using directive or attribute could change what is
/// measured and leave no error: an extension method would bind elsewhere, or a generator would not see a class.
/// </summary>
class Configuration(SyntaxTree[] sources)
{
    /// <summary>Its own, and those of the libraries whose types its configuration takes.</summary>
    static readonly string[] Namespaces =
        ["BenchmarkDotNet", "Perfolizer", "Pragmastat", "Microsoft.Diagnostics.NETCore.Client", "Microsoft.Diagnostics.Tracing"];

    /// <summary>How the names of most of its attributes end.</summary>
    static readonly string[] Families =
    [
        "Job", "Column", "Diagnoser", "Exporter", "Profiler", "Validator", "CategoriesFilter", "IterationCount",
        "WarmupCount", "IterationTime",
    ];

    static readonly string[] OtherAttributes =
    [
        "AotFilter", "ArtifactsPath", "BenchmarkCategory", "CategoryDiscoverer", "Config", "Encoding", "EvaluateOverhead",
        "GcConcurrent", "GcForce", "GcServer", "GroupBenchmarksBy", "HardwareCounters", "HideColumns", "InProcess",
        "InvocationCount", "KeepBenchmarkFiles", "MaxAbsoluteError", "MaxRelativeError", "MemoryRandomization",
        "MinInvokeCount", "OperatingSystemsArchitectureFilter", "OperatingSystemsFilter", "OperationsPerSecond", "Orderer",
        "Outliers", "ProcessCount", "RunOncePerIteration", "StopOnFirstError", "UnicodeConsoleLogger", "WakeLock",
    ];

    /// <summary>If one of these is not found, it has been trimmed itself.</summary>
    readonly HashSet<string> ownTypes =
        [.. sources.SelectMany(tree => tree.All<BaseTypeDeclarationSyntax>()).Select(type => Marks.Shorten(type.Identifier.ValueText))];

    public bool Includes(UsingDirectiveSyntax directive)
    {
        string[] parts = Parts(directive.NamespaceOrType);
        bool namesType = directive.Alias is not null || directive.StaticKeyword != default;
        return IsItsNamespace(string.Join('.', parts)) || (namesType && parts.Select(Marks.Shorten).Any(ownTypes.Contains));
    }

    public bool Includes(AttributeSyntax attribute, SemanticModel model)
    {
        if (attribute.IsActedOn(model))
            return false;
        if (model.GetTypeInfo(attribute).Type is INamedTypeSymbol { TypeKind: not TypeKind.Error } type)
            return type.AndBases().Any(it => IsItsNamespace($"{it.ContainingNamespace}"));
        // Some are nested, as is [JsonExporterAttribute.Brief].
        string[] parts = [.. Parts(attribute.Name).Select(Marks.Shorten)];
        return IsItsNamespace(string.Join('.', parts)) || IsItsAttribute(parts[0]) || ownTypes.Contains(parts[^1]);
    }

    static bool IsItsNamespace(string name) => Namespaces.Any(space => $"{name}.".StartsWith($"{space}.", StringComparison.Ordinal));

    static bool IsItsAttribute(string name) =>
        OtherAttributes.Contains(name) || Families.Any(family => name.EndsWith(family, StringComparison.Ordinal));

    static string[] Parts(TypeSyntax name) => name switch
    {
        QualifiedNameSyntax qualified => [.. Parts(qualified.Left), qualified.Right.Identifier.ValueText],
        AliasQualifiedNameSyntax aliased => Parts(aliased.Name),
        SimpleNameSyntax simple => [simple.Identifier.ValueText],
        _ => [],
    };
}
