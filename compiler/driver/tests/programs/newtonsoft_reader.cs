// Newtonsoft.Json's streaming reader and its tree of tokens, as built for an older framework.
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

const string Document = """
    /* a comment */ { 'name': "caf\u00e9\n", count: 0x1F, "ratio": -1.5e-3, "huge": 123456789012345678901234567890,
      "when": "2024-02-29T12:30:00.25Z", "old": "\/Date(1700000000000)\/", "odd": [NaN, -Infinity, undefined, null, true],
      "made": new Date(5), "nested": [[{}], [017]] }
    """;

using (var reader = new JsonTextReader(new StringReader(Document)))
{
    while (reader.Read())
        Console.WriteLine($"{reader.LineNumber}:{reader.LinePosition} {reader.Path} {reader.TokenType} {reader.ValueType?.Name} {reader.Value}");
}

var typed = new JsonTextReader(new StringReader("""["12", 1.10, "AQID", "2020-01-02T03:04:05+01:00", "true", 7]"""));
typed.Read();
Console.WriteLine($"{typed.ReadAsInt32()} {typed.ReadAsDecimal()} {Convert.ToHexString(typed.ReadAsBytes())} {typed.ReadAsDateTimeOffset():o} {typed.ReadAsBoolean()} {typed.ReadAsString()}");

JObject tree = JObject.Parse("""{ "items": [{ "id": 1, "tags": ["a"] }, { "id": 2.5, "tags": ["b", "c"] }] }""");
Console.WriteLine($"{(double)tree["items"][1]["id"]} {string.Join(' ', tree.SelectTokens("$.items[?(@.id > 1)].tags[*]").Select(tag => tag.Path))}");

foreach (string faulty in (string[])["{\"a\" 1}", "[1, 2}", "\"open", "[tru]", "[1.2.3]", new('[', 100)])
{
    try
    {
        for (var reader = new JsonTextReader(new StringReader(faulty)); reader.Read();) { }
    }
    catch (JsonReaderException error)
    {
        Console.WriteLine(error.Message);
    }
}
