using System.Resources;
using System.Text.RegularExpressions;
using Shapes;

// A project runs the SDK's source generators, and embeds resources.
Room[] rooms = [.. Patterns.Size().Matches("3x4, 10x2").Select(size => new Room(int.Parse(size.Groups[1].Value), int.Parse(size.Groups[2].Value)))];
Console.WriteLine($"{rooms[0]} {rooms.Sum(room => room.Area)} {Room.Unit}");
Console.WriteLine(new ResourceManager("App.Messages", typeof(Patterns).Assembly).GetString("Done"));

var assembly = typeof(Patterns).Assembly;
Console.WriteLine(string.Join(" ", assembly.GetManifestResourceNames()));
Console.Write(new StreamReader(assembly.GetManifestResourceStream("App.Legend.txt")!).ReadToEnd());
Console.WriteLine($"{assembly.GetManifestResourceStream("Legend.txt") is null} {typeof(Room).Assembly.GetManifestResourceNames().Length}");
Console.WriteLine(AppContext.TryGetSwitch("Floor.Metric", out bool isMetric) && isMetric);

static partial class Patterns
{
    [GeneratedRegex(@"(\d+)x(\d+)")]
    public static partial Regex Size();
}
