using Microsoft.CodeAnalysis;

/// <summary>Makes a namespace with an attribute, and gives a Description to each class that has that attribute.</summary>
[Generator]
public class Generator : IIncrementalGenerator
{
    public void Initialize(IncrementalGeneratorInitializationContext context)
    {
        context.RegisterPostInitializationOutput(output =>
            output.AddSource("Attribute.cs", "namespace Made { class DescribedAttribute : System.Attribute { } }"));
        var names = context.SyntaxProvider.ForAttributeWithMetadataName(
            "Made.DescribedAttribute", (_, _) => true, (found, _) => found.TargetSymbol.Name);
        context.RegisterSourceOutput(names, (output, name) =>
            output.AddSource($"{name}.cs", $"partial class {name} {{ const string Description = \"generated\"; }}"));
    }
}
