// Dates, cultures, encodings, and other corners of the library that ordinary programs visit.
using System.Buffers;
using System.Buffers.Binary;
using System.Collections;
using System.Collections.Frozen;
using System.Collections.ObjectModel;
using System.Diagnostics;
using System.Globalization;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;

var moment = new DateTime(2024, 2, 29, 13, 5, 9, DateTimeKind.Utc);
Console.WriteLine($"{moment:O} {moment:R} {moment:dddd d MMMM yyyy h:mm tt} {moment.AddYears(1):d} {ISOWeek.GetWeekOfYear(moment)}");
Console.WriteLine($"{DateTimeOffset.Parse("2020-01-02T03:04:05+05:30").ToUnixTimeSeconds()} {new DateOnly(1999, 12, 31).AddDays(1)} {new TimeOnly(7, 30):t}");
Console.WriteLine($"{DateTime.ParseExact("07/04/76", "MM/dd/yy", CultureInfo.InvariantCulture).DayOfWeek} {TimeSpan.FromMinutes(1234.5):g}");
Console.WriteLine($"{(DateTime.Now.ToUniversalTime() - DateTime.UtcNow).Duration() < TimeSpan.FromMinutes(1)} {DateTime.Today.Hour} {TimeZoneInfo.Utc.Id}");

var european = (CultureInfo)CultureInfo.InvariantCulture.Clone();
(european.NumberFormat.NumberDecimalSeparator, european.NumberFormat.NumberGroupSeparator) = (",", ".");
CultureInfo.CurrentCulture = european;
Console.WriteLine($"{1234567.891:N2} {double.Parse("3,5")} {0.256:P1} {12.5m:C}");
Thread.CurrentThread.CurrentCulture = CultureInfo.InvariantCulture;
Console.WriteLine($"{1.5} {CultureInfo.CurrentCulture.TextInfo.ToTitleCase("war and peace")} {"é".Normalize().Length} {string.Compare("a", "B", StringComparison.CurrentCulture)}");
try { _ = new CultureInfo("de-DE"); }
catch (CultureNotFoundException e) { Console.WriteLine(e.InvalidCultureName); }

Console.WriteLine($"{Convert.ToBase64String(Encoding.Unicode.GetBytes("añb"))} {Convert.ToHexString(Encoding.Latin1.GetBytes("ÿ"))} {Encoding.GetEncoding("utf-32").GetByteCount("😀")}");
Console.WriteLine($"{Convert.ChangeType("12", typeof(int))} {Convert.ToString(-5, 2)} {Convert.ChangeType(3.7, TypeCode.Byte)} {new Version(1, 2, 3) > new Version("1.2")}");
var uri = new Uri(new Uri("https://example.org/a/b?x=1"), "../c d#end");
Console.WriteLine($"{uri.AbsoluteUri} {uri.Host} {Uri.EscapeDataString("a&b é")} {System.Net.WebUtility.HtmlEncode("<é>")} {System.Net.IPAddress.Parse("10.0.0.1").GetAddressBytes()[0]}");
Console.WriteLine($"{new StringInfo("e\u0301x").LengthInTextElements} {"a😀".EnumerateRunes().Last().Value} {"find a vowel".AsSpan().IndexOfAny(SearchValues.Create("aeou"))}");

string built = new(['l', 'i', 't']);
Console.WriteLine($"{ReferenceEquals(built, "lit")} {ReferenceEquals(string.Intern(built), "lit")} {string.IsInterned(built + built + built) is null}");

var frozen = new Dictionary<string, int> { ["one"] = 1, ["two"] = 2, ["three"] = 3 }.ToFrozenDictionary();
var watched = new ObservableCollection<int>();
watched.CollectionChanged += (_, change) => Console.Write(change.Action + " ");
watched.Add(1);
watched.Clear();
var old = new ArrayList { 3, 1, 2 };
old.Sort();
Console.WriteLine($"{frozen["three"]} {frozen.ContainsKey("four")} {old[0]} {new Hashtable { [1] = "x" }[1]} {new BitArray([5]).Not()[1]} {new[] { 1, 2 }.ToFrozenSet().Contains(2)}");

var buffer = new ArrayBufferWriter<byte>();
using (var json = new Utf8JsonWriter(buffer))
{
    json.WriteStartObject();
    json.WriteString("when", moment);
    json.WriteNumber("big", BinaryPrimitives.ReverseEndianness(1L));
    json.WriteEndObject();
}
Console.WriteLine(Encoding.UTF8.GetString(buffer.WrittenSpan));
JsonNode node = JsonNode.Parse(buffer.WrittenSpan)!;
node["list"] = new JsonArray(1, "two", null);
Console.WriteLine(node.ToJsonString() + " " + (long)node["big"]!);

var seeded = new Random(42);
int[] deck = [1, 2, 3, 4, 5];
seeded.Shuffle(deck);
Console.WriteLine($"{seeded.Next(1000)} {seeded.NextDouble():F4} {string.Concat(deck)} {Random.Shared.Next(1)} {HashCode.Combine(1, 2) == HashCode.Combine(1, 2)}");

Console.ForegroundColor = ConsoleColor.Red;
Console.OutputEncoding = Encoding.UTF8;
Console.WriteLine("{0,-6}|{1,6:X}|é", "left", 255);
Console.ResetColor();
var captured = new StringWriter();
TextWriter original = Console.Out;
Console.SetOut(captured);
Console.Write("captured");
Console.SetOut(original);
Debug.Assert(captured.ToString().Length == 0);
Trace.Assert(true);
Console.WriteLine(captured + " " + (Stopwatch.StartNew().Elapsed >= TimeSpan.Zero));
Console.WriteLine(new ArgumentException("outer", "name", new KeyNotFoundException()).ToString());
Console.WriteLine(Activator.CreateInstance<StringBuilder>().Length + " " + (1, "a").ToString() + Tuple.Create(1.5, 'c') + new { A = 1, B = (string?)null });
