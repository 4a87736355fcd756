using System.Collections.Immutable;
using System.Diagnostics.CodeAnalysis;
using System.Reflection;
using System.Runtime.Loader;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Diagnostics;
using Microsoft.CodeAnalysis.Text;

/// <summary>Runs a compilation's source generators as csc would. Without them, correct code would seem to have errors.</summary>
class Generators
{
    GeneratorDriver driver;

    public Generators(ILookup<string, string> inputs, CSharpParseOptions language)
    {
        Loader loader = new([.. inputs["generator"]]);
        var configs = inputs["options"].Where(File.Exists).Distinct().Select(path => AnalyzerConfig.Parse(Read(path), path));
        driver = CSharpGeneratorDriver.Create(
            inputs["generator"].Distinct()
                .SelectMany(path => new AnalyzerFileReference(path, loader).GetGenerators(LanguageNames.CSharp)),
            inputs["additional"].Select(path => new AdditionalFile(path)),
            language,
            new OptionsProvider(AnalyzerConfigSet.Create(configs.ToList())));
    }

    public CSharpCompilation AddTo(CSharpCompilation compilation)
    {
        driver = driver.RunGeneratorsAndUpdateCompilation(compilation, out Compilation whole, out _);
        return (CSharpCompilation)whole;
    }

    public static SourceText Read(string path)
    {
        using FileStream file = File.OpenRead(path);
        return SourceText.From(file);
    }

    /// <summary>The generators of each folder are kept apart, since two packages may bring the same library.</summary>
    class Loader(string[] paths) : IAnalyzerAssemblyLoader
    {
        readonly Dictionary<string, AssemblyLoadContext> contexts = [];

        public void AddDependencyLocation(string fullPath) { }

        public Assembly LoadFromPath(string fullPath)
        {
            string folder = Path.GetDirectoryName(fullPath)!;
            if (!contexts.TryGetValue(folder, out AssemblyLoadContext? context))
            {
                context = contexts[folder] = new(folder);
                context.Resolving += (context, name) =>
                    paths.Prepend($"{folder}/{name.Name}.dll").Where(File.Exists)
                        .FirstOrDefault(path => Path.GetFileNameWithoutExtension(path) == name.Name) is { } found
                        ? context.LoadFromAssemblyPath(found)
                        : null;
            }
            return context.LoadFromAssemblyPath(fullPath);
        }
    }

    class AdditionalFile(string path) : AdditionalText
    {
        public override string Path => path;

        public override SourceText GetText(CancellationToken cancellationToken) => Read(path);
    }

    class OptionsProvider(AnalyzerConfigSet configs) : AnalyzerConfigOptionsProvider
    {
        public override AnalyzerConfigOptions GlobalOptions => new Options(configs.GlobalConfigOptions.AnalyzerOptions);

        public override AnalyzerConfigOptions GetOptions(SyntaxTree tree) => Of(tree.FilePath);

        public override AnalyzerConfigOptions GetOptions(AdditionalText textFile) => Of(textFile.Path);

        Options Of(string path) => new(configs.GetOptionsForSourcePath(path).AnalyzerOptions);
    }

    class Options(ImmutableDictionary<string, string> values) : AnalyzerConfigOptions
    {
        public override IEnumerable<string> Keys => values.Keys;

        public override bool TryGetValue(string key, [NotNullWhen(true)] out string? value) => values.TryGetValue(key, out value);
    }
}
