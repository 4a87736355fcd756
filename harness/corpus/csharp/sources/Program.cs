// Reads a user's C# with Roslyn, before it is compiled against the stand-in for BenchmarkDotNet.
//
//     sources group INPUTS FOLDER    writes groups.json: what each source is, and which of the others it needs
//     sources trim INPUTS FOLDER     writes sources.txt: the sources, or their copies without what cannot compile
//
// Each line of INPUTS is a word and a value:
//
//     source, shared                      a source of the user's, or of pgolab's
//     reference, stand-in                 an assembly; `trim` writes needs-stand-in unless another has its attributes
//     name, language, define, feature     the assembly's name, and csc's options of those names
//     generator, additional, options      a source generator's assembly, additional file or .editorconfig

using System.Text.Json;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;

var inputs = File.ReadLines(args[1]).Select(line => line.Split(' ', 2)).Where(line => line.Length == 2)
    .ToLookup(line => line[0], line => line[1]);
LanguageVersionFacts.TryParse(inputs["language"].SingleOrDefault("default"), out LanguageVersion version);
var features = inputs["feature"].Append("FileBasedProgram").Select(feature => feature.Split('=', 2))
    .DistinctBy(feature => feature[0]).Select(it => KeyValuePair.Create(it[0], it.ElementAtOrDefault(1) ?? "true"));
var language = new CSharpParseOptions(version, preprocessorSymbols: inputs["define"].Select(it => it.Trim()))
    .WithFeatures(features);
SyntaxTree[] sources = [.. inputs["source"].Distinct().Select(Parse)];
var shared = CSharpCompilation.Create(
    inputs["name"].SingleOrDefault("Program"),
    inputs["shared"].Select(Parse),
    inputs["reference"].Select(path => MetadataReference.CreateFromFile(path)),
    new(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true));

string folder = Directory.CreateDirectory(args[2]).FullName;
if (args[0] == "group")
{
    JsonSerializerOptions spelling = new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };
    File.WriteAllText($"{folder}/groups.json", JsonSerializer.Serialize(new Grouping(shared, sources).Groups(), spelling));
}
else
{
    if (shared.GetTypesByMetadataName("BenchmarkDotNet.Attributes.BenchmarkAttribute") is [])
    {
        shared = shared.AddReferences(inputs["stand-in"].Select(path => MetadataReference.CreateFromFile(path)));
        File.WriteAllText($"{folder}/needs-stand-in", "");
    }
    Generators generators = new(inputs, language);
    SyntaxTree[] trimmed = Trimmer.Trim(sources, trees => generators.AddTo(shared.AddSyntaxTrees(trees)));
    File.WriteAllLines($"{folder}/sources.txt", trimmed.Select(Save).ToArray());
}

SyntaxTree Parse(string path) => CSharpSyntaxTree.ParseText(Generators.Read(path), language, path);

// A copy's path ends with the original's whole path, as path_map.rs expects.
string Save(SyntaxTree tree, int index)
{
    if (tree == sources[index])
        return tree.FilePath;
    string copy = $"{folder}/pgolab-trimmed{Path.GetFullPath(tree.FilePath)}";
    Directory.CreateDirectory(Path.GetDirectoryName(copy)!);
    File.WriteAllText(copy, tree.ToString());
    return copy;
}
