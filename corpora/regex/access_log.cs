// Parses, filters and anonymizes a web server's log with the interpreter of System.Text.RegularExpressions.
using System.Text.RegularExpressions;
using BenchmarkDotNet.Attributes;

public class AccessLog
{
    static readonly string[] Paths = ["/", "/shop/items/4711", "/img/logo.PNG", "/login?user=ann&token=9f8e7d", "/api/v2/orders/88/lines", "/app.js"];
    static readonly string[] Agents = ["Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0", "curl/8.5.0", "ExampleBot/2.1 (crawler)"];

    readonly Regex _entry = new("""^(?<host>[\d.]+) \[(?<time>[^\]]+)\] "(?:GET|POST) (?<path>\S+)" (?<status>\d{3}) (?<bytes>\d+) "(?<agent>.*)"$""");
    readonly Regex _robot = new(@"bot\b|crawl|spider", RegexOptions.IgnoreCase);
    readonly Regex _asset = new(@"\.(png|css|js)$", RegexOptions.IgnoreCase);
    readonly Regex _secret = new(@"(?<=token=)[0-9a-f]+|\b\d+\b");
    readonly List<string> _lines = [];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(17);
        for (int i = 0; i < 120; i++)
        {
            string request = $"{(random.Next(5) == 0 ? "POST" : "GET")} {Paths[random.Next(Paths.Length)]}";
            string outcome = $"{(random.Next(10) == 0 ? 404 : 200)} {random.Next(20_000)}";
            _lines.Add($"192.0.2.{random.Next(255)} [03/May/2025:10:{i / 60:D2}:{i % 60:D2}] \"{request}\" {outcome} \"{Agents[random.Next(Agents.Length)]}\"");
        }
    }

    [Benchmark]
    public long BytesByRoute()
    {
        SortedDictionary<string, long> bytes = new(StringComparer.Ordinal);
        foreach (string line in _lines)
        {
            GroupCollection fields = _entry.Match(line).Groups;
            string path = fields["path"].Value;
            if (fields["status"].Value != "200" || _robot.IsMatch(fields["agent"].ValueSpan) || _asset.IsMatch(path)) continue;
            string route = _secret.Replace(path, secret => new string('*', secret.Length));
            bytes[route] = bytes.GetValueOrDefault(route) + long.Parse(fields["bytes"].ValueSpan);
        }
        return bytes.Aggregate(0L, (checksum, route) => checksum * 31 + route.Key.Length + route.Value);
    }
}
