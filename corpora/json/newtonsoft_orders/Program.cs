// Loads customers' orders with Newtonsoft.Json, and totals them by part, timed whole. Its reader and its tree of tokens
// are both driven through the virtual methods of their base classes.
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

var random = new Random(23);
long checksum = 0;
for (int day = 1; day <= 20; day++)
{
    var takings = new SortedDictionary<string, decimal>(StringComparer.Ordinal);
    foreach (JObject order in Orders(new JsonTextReader(new StringReader(InventOrders(day, count: 100)))))
    {
        if (!(bool)order["card"]["valid"]) continue;
        foreach (JToken line in order["lines"])
        {
            string part = (string)line["part"];
            takings[part] = takings.GetValueOrDefault(part) + (int)line["quantity"] * (decimal)line["price"];
        }
        checksum += ((DateTime)order["placed"]).Day + order.Descendants().Count(token => token.Type == JTokenType.Null);
    }
    foreach (decimal total in takings.Values) checksum = checksum * 31 + (long)(total * 100);
}
Console.WriteLine($"checksum {checksum}");

static IEnumerable<JObject> Orders(JsonReader reader)
{
    while (reader.Read())
    {
        if (reader.TokenType == JsonToken.StartObject) yield return JObject.Load(reader);
    }
}

string InventOrders(int day, int count)
{
    string Line(int _) => $$"""{ "part": "P-{{random.Next(50)}}", "quantity": {{random.Next(1, 9)}}, "price": {{random.Next(9000) / 4.0}} }""";
    string Order(int id) => $$"""
        { "id": {{id}}, "placed": "2025-05-{{day:D2}}T09:30:00Z", "email": "customer{{id}}@example.org",
          "card": { "ends": {{random.Next(1000, 9999)}}, "valid": {{(id % 9 == 0 ? "false" : "true")}} },
          "note": {{(id % 5 == 0 ? "\"ring \\\"twice\\\"\"" : "null")}},
          "lines": [{{string.Join(", ", Enumerable.Range(0, random.Next(1, 5)).Select(Line))}}] }
        """;
    return $"[{string.Join(",\n", Enumerable.Range(0, count).Select(Order))}]";
}
