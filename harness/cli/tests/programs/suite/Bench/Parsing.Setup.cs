namespace Company.Bench;

public partial class Parsing
{
    string text = "";

    [BenchmarkDotNet.Attributes.GlobalSetup(Target = "Count, Slice")]
    public async Task Load() => text = await Task.FromResult("a b c");
}
