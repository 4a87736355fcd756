// System.Text.Json's reader, fed a few bytes at a time, and its writer and node tree.
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;

byte[] document = """
    { "id": "6f9619ff-8b86-d011-b42d-00c04fc964ff", /* note */ "text": "tab\t \ud83d\ude00 é", "when": "2024-02-29T01:02:03+02:00",
      "numbers": [0, -1e400, 12.50, 18446744073709551615,], "bytes": "AQID", "none": null }
    """u8.ToArray();
var options = new JsonReaderOptions { CommentHandling = JsonCommentHandling.Allow, AllowTrailingCommas = true };
var state = new JsonReaderState(options);
for (int start = 0, end = 0; end < document.Length;)
{
    end = Math.Min(end + 7, document.Length);
    var reader = new Utf8JsonReader(document.AsSpan(start..end), isFinalBlock: end == document.Length, state);
    while (reader.Read())
        Console.WriteLine($"{reader.CurrentDepth} {reader.TokenType} {Describe(ref reader)}");
    (start, state) = (start + (int)reader.BytesConsumed, reader.CurrentState);
}

foreach (string faulty in (string[])["{\"a\":}", "[01]", "\"\\x\"", "[1] 2", new('[', 65)])
{
    try { for (var reader = new Utf8JsonReader(Encoding.UTF8.GetBytes(faulty)); reader.Read();) { } }
    catch (JsonException error) { Console.WriteLine(error.Message); }
}

JsonNode tree = JsonNode.Parse("""{ "a": [1, 2.5, "<x>"], "b": { "c": true } }""");
tree["b"]["d"] = tree["a"][0].GetValue<int>() + 1;
tree["e"] = new JsonArray("x", 3.5, null);
Console.WriteLine($"{tree.ToJsonString()} {tree["b"]["d"].GetPath()}");

static object Describe(ref Utf8JsonReader reader) => reader.TokenType switch
{
    JsonTokenType.String when reader.TryGetGuid(out Guid guid) => guid,
    JsonTokenType.String when reader.TryGetDateTimeOffset(out DateTimeOffset time) => time,
    JsonTokenType.String when reader.TryGetBytesFromBase64(out byte[] bytes) => Convert.ToHexString(bytes),
    JsonTokenType.String or JsonTokenType.PropertyName => reader.GetString(),
    JsonTokenType.Number => reader.TryGetDecimal(out decimal exact) ? exact : reader.GetDouble(),
    JsonTokenType.Comment => reader.GetComment(),
    _ => "",
};
