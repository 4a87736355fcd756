using System.Text.RegularExpressions;

namespace Company.Bench;

public partial class Parsing
{
    string text = "";

    [BenchmarkDotNet.Attributes.GlobalSetup(Target = "Count, Slice")]
    public async Task Load() => text = await Task.FromResult(Comma().Replace("a,b,c", " "));

    [GeneratedRegex(",")]
    private static partial Regex Comma();
}
