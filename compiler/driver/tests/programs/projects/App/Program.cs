using System.Resources;
using System.Text.RegularExpressions;
using Shapes;

// A project runs the SDK's source generators, and embeds resources.
Room[] rooms = [.. Patterns.Size().Matches("3x4, 10x2").Select(size => new Room(int.Parse(size.Groups[1].Value), int.Parse(size.Groups[2].Value)))];
Console.WriteLine($"{rooms[0]} {rooms.Sum(room => room.Area)} {Room.Unit}");
Console.WriteLine(new ResourceManager("App.Messages", typeof(Patterns).Assembly).GetString("Done"));

static partial class Patterns
{
    [GeneratedRegex(@"(\d+)x(\d+)")]
    public static partial Regex Size();
}
