// Reads devices' reports with System.Text.Json's Utf8JsonReader, hands each known property to a handler from a
// table, and writes a summary with Utf8JsonWriter. The library itself makes few indirect calls.
using System.Buffers;
using System.Text.Json;
using BenchmarkDotNet.Attributes;

public class TelemetryReader
{
    sealed class Report
    {
        public string Device;
        public DateTime Time;
        public double Peak;
        public bool IsCharging;
    }

    delegate void PropertyReader(ref Utf8JsonReader reader, Report report);

    static readonly Dictionary<string, PropertyReader> Readers = new()
    {
        ["device"] = (ref reader, report) => report.Device = reader.GetString(),
        ["time"] = (ref reader, report) => report.Time = reader.GetDateTime(),
        ["charging"] = (ref reader, report) => report.IsCharging = reader.GetBoolean(),
        ["samples"] = (ref reader, report) =>
        {
            while (reader.Read() && reader.TokenType == JsonTokenType.Number) report.Peak = Math.Max(report.Peak, reader.GetDouble());
        },
    };

    byte[] _document;

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(19);
        IEnumerable<string> reports = Enumerable.Range(0, 150).Select(i => $$"""
            { "device": "m\u00e8tre-{{random.Next(12)}}", "time": "2025-05-03T10:{{i % 60:D2}}:00Z",
              "firmware": { "version": [2, {{i % 4}}], "beta": null }, "charging": {{(i % 3 == 0 ? "true" : "false")}},
              "samples": [{{string.Join(", ", Enumerable.Range(0, 6).Select(_ => random.Next(9000) / 8.0))}}] }
            """);
        _document = System.Text.Encoding.UTF8.GetBytes($"[{string.Join(",\n", reports)}]");
    }

    [Benchmark]
    public long Summarize()
    {
        var summary = new ArrayBufferWriter<byte>();
        using var writer = new Utf8JsonWriter(summary);
        writer.WriteStartObject();
        foreach (IGrouping<string, Report> reports in Read().Where(report => !report.IsCharging).GroupBy(report => report.Device))
        {
            writer.WriteStartObject(reports.Key);
            writer.WriteString("last", reports.Max(report => report.Time));
            writer.WriteNumber("peak", reports.Max(report => report.Peak));
            writer.WriteEndObject();
        }
        writer.WriteEndObject();
        writer.Flush();

        long checksum = 0;
        foreach (byte value in summary.WrittenSpan) checksum = checksum * 31 + value;
        return checksum;
    }

    List<Report> Read()
    {
        List<Report> reports = [];
        for (var reader = new Utf8JsonReader(_document); reader.Read();)
        {
            if (reader.TokenType == JsonTokenType.StartObject) reports.Add(new Report());
            if (reader.TokenType != JsonTokenType.PropertyName) continue;
            PropertyReader read = Readers.GetValueOrDefault(reader.GetString());
            reader.Read();
            if (read is null) reader.Skip();
            else read(ref reader, reports[^1]);
        }
        return reports;
    }
}
