// Reads a user's C# with Roslyn, before it is compiled against the stand-in for BenchmarkDotNet.
//
//     sources group INPUTS FOLDER    writes groups.json: what each source is, and which of the others it needs
//     sources trim INPUTS FOLDER     writes sources.txt: the sources, or their copies without what cannot compile
//
// Each line of INPUTS is `source PATH`, `shared PATH` for a source of pgolab's, `reference PATH`, `define SYMBOL` or
// `name ASSEMBLY`.

using System.Text.Json;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Text;

var inputs = File.ReadLines(args[1]).Select(line => line.Split(' ', 2)).ToLookup(line => line[0], line => line[^1]);
var language = new CSharpParseOptions(LanguageVersion.Preview, preprocessorSymbols: inputs["define"])
    .WithFeatures([new("FileBasedProgram", "true")]);
SyntaxTree[] sources = [.. inputs["source"].Select(Parse)];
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
    File.WriteAllLines($"{folder}/sources.txt", Trimmer.Trim(shared, sources).Select(Save).ToArray());
}

SyntaxTree Parse(string path)
{
    using FileStream file = File.OpenRead(path);
    return CSharpSyntaxTree.ParseText(SourceText.From(file), language, path);
}

// A copy's errors are reported at their places in the original. `#!` may only start a file.
string Save(SyntaxTree tree, int index)
{
    if (tree == sources[index])
        return tree.FilePath;
    string copy = $"{folder}/Trimmed{index}.cs";
    string text = tree.ToString() is ['#', '!', .. var rest] ? "//" + rest : tree.ToString();
    File.WriteAllText(copy, $"#line 1 \"{tree.FilePath}\"\n{text}");
    return copy;
}
