using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>Recognizes BenchmarkDotNet's attributes by name, which works in code that does not compile.</summary>
static class Marks
{
    static readonly string[] ActedOn =
    [
        "Benchmark", "GenericTypeArguments", "GlobalSetup", "GlobalCleanup", "IterationSetup", "IterationCleanup",
        "Params", "ParamsSource", "ParamsAllValues", "Arguments", "ArgumentsSource",
    ];

    public static string ShortName(this AttributeSyntax attribute) =>
        Shorten(attribute.Name.GetLastToken().ValueText);

    public static string Shorten(string name) => name.EndsWith("Attribute") ? name[..^"Attribute".Length] : name;

    public static bool IsActedOn(this AttributeSyntax attribute) => ActedOn.Contains(attribute.ShortName());

    public static IEnumerable<AttributeSyntax> Attributes(this MemberDeclarationSyntax member) =>
        member.AttributeLists.SelectMany(list => list.Attributes);

    public static bool Has(this MemberDeclarationSyntax member, string attribute) =>
        member.Attributes().Any(it => it.ShortName() == attribute);

    /// <summary>Counts those that it inherits.</summary>
    public static bool HasBenchmarks(this INamedTypeSymbol? type) =>
        type is not null && (type.GetMembers().Any(IsBenchmark) || type.BaseType.HasBenchmarks());

    static bool IsBenchmark(ISymbol member) =>
        member.GetAttributes().Any(it => Shorten(it.AttributeClass?.Name ?? "") == "Benchmark");

    public static IEnumerable<T> All<T>(this SyntaxTree tree) => tree.GetRoot().DescendantNodes().OfType<T>();

    public static IEnumerable<Diagnostic> Errors(this IEnumerable<Diagnostic> diagnostics) =>
        diagnostics.Where(it => it.Severity == DiagnosticSeverity.Error && it.Location.IsInSource);
}
