// Finds the benchmarks in an assembly, by reflection on CoreCLR, and writes the driver that runs them without it.
//
//     discovery ASSEMBLY FOLDER
//
// It reads request.json from the folder, and writes listing.json and Cases.cs there. discovery.rs describes
// the JSON. It runs with the settings of the user's project, which may forbid JsonSerializer.

using System.Globalization;
using System.Reflection;
using System.Runtime.Loader;
using System.Text.Json.Nodes;

string folder = args[1];
Request request = new(JsonNode.Parse(File.ReadAllText($"{folder}/request.json"))!);
Assembly library = AssemblyLoadContext.Default.LoadFromAssemblyPath(args[0]);
HashSet<Assembly> used = [];
AddWithReferences(library);
Attributes.FindIn(used);

Finder finder = new(request, new Steps($"{folder}/step.txt", request.FatalSteps));
List<Case> cases = finder.Find(library);

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
var driven = cases.Index().Where(it => it.Item.Problem is null && !request.LeftOut.Contains(it.Index));
File.WriteAllText($"{folder}/Cases.cs", DriverWriter.Write([.. driven]));
JsonObject listing = new()
{
    ["cases"] = new JsonArray([.. cases.Select(Entry)]),
    ["notes"] = new JsonArray([.. finder.Notes.Select(note => JsonValue.Create(note))]),
    ["references"] = new JsonArray([.. used.Union(Syntax.Mentioned).Where(Syntax.IsUsers).Select(it => JsonValue.Create(it.Location))]),
};
File.WriteAllText($"{folder}/listing.json", listing.ToJsonString());
// The user's code may have started a thread.
Environment.Exit(0);

void AddWithReferences(Assembly assembly)
{
    if (!Syntax.IsUsers(assembly) || !used.Add(assembly))
        return;
    foreach (AssemblyName name in assembly.GetReferencedAssemblies())
    {
        try
        {
            AddWithReferences(Assembly.Load(name));
        }
        catch (Exception missing) when (missing is IOException or BadImageFormatException)
        {
            // A program can lack an assembly that it never uses, but benchmarks are found by this one's attributes.
            if (assembly == library && name.Name!.StartsWith("BenchmarkDotNet", StringComparison.Ordinal))
            {
                Console.Error.WriteLine($"{name.Name}.dll is not beside it. Name its project, or build it as a program.");
                Environment.Exit(2);
            }
        }
    }
}

static JsonObject Entry(Case benchmark) => new()
{
    ["name"] = benchmark.Name,
    ["operations_per_call"] = benchmark.OperationsPerCall,
    ["repeatable"] = benchmark.IsRepeatable,
    ["categories"] = new JsonArray([.. benchmark.Categories.Select(it => JsonValue.Create(it.Trim()))]),
    ["problem"] = benchmark.Problem,
};

class Request(JsonNode json)
{
    public HashSet<string> Foreign { get; } = [.. json["foreign"]!.AsArray().GetValues<string>()];
    public HashSet<int> LeftOut { get; } = [.. json["left_out"]!.AsArray().GetValues<int>()];

    public Dictionary<string, string> FatalSteps { get; } =
        json["fatal_steps"]!.AsObject().ToDictionary(step => step.Key, step => (string)step.Value!);
}
