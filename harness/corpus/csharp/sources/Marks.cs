using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>Recognizes BenchmarkDotNet's attributes, and those derived from them, even in code that does not compile.</summary>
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

    public static bool IsActedOn(this AttributeSyntax attribute, SemanticModel model) =>
        ActedOn.Contains(attribute.ShortName()) || ActedOn.Any(name => model.GetTypeInfo(attribute).Type.Is(name));

    public static IEnumerable<ITypeSymbol> AndBases(this ITypeSymbol? type) => type is null ? [] : [type, .. type.BaseType.AndBases()];

    static bool Is(this ITypeSymbol? attribute, string name) => attribute.AndBases().Any(it => Shorten(it.Name) == name);

    /// <summary>The short names of an attribute, and of those that the files derive from it.</summary>
    public static HashSet<string> NamesFor(string attribute, SyntaxTree[] files)
    {
        var heirs = files.SelectMany(file => file.All<ClassDeclarationSyntax>())
            .SelectMany(type => type.BaseList?.Types ?? [], (type, parent) => (type, parent: parent.Type.GetLastToken().ValueText))
            .Where(it => it.parent.EndsWith("Attribute") || it.parent != attribute)
            .ToLookup(it => Shorten(it.parent), it => Shorten(it.type.Identifier.ValueText));
        HashSet<string> names = [];
        for (Stack<string> pending = new([attribute]); pending.TryPop(out string? name);)
        {
            if (names.Add(name))
                heirs[name].ToList().ForEach(pending.Push);
        }
        return names;
    }

    public static IEnumerable<AttributeSyntax> Attributes(this MemberDeclarationSyntax member) =>
        member.AttributeLists.SelectMany(list => list.Attributes);

    public static bool Has(this MemberDeclarationSyntax member, HashSet<string> attributes) =>
        member.Attributes().Any(it => attributes.Contains(it.ShortName()));

    public static bool Has(this ISymbol symbol, string attribute) => symbol.GetAttributes().Any(it => it.AttributeClass.Is(attribute));

    /// <summary>Counts those that it inherits.</summary>
    public static bool HasBenchmarks(this INamedTypeSymbol? type) =>
        type.AndBases().Any(it => it.GetMembers().Any(member => member.Has("Benchmark")));

    public static IEnumerable<T> All<T>(this SyntaxTree tree) => tree.GetRoot().DescendantNodes().OfType<T>();

    public static IEnumerable<Diagnostic> Errors(this IEnumerable<Diagnostic> diagnostics) =>
        diagnostics.Where(it => it.Severity == DiagnosticSeverity.Error && it.Location.IsInSource);
}
