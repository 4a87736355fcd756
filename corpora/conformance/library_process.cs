// What a program can learn of its process, and asynchronous calls that the library finishes on the thread pool.
using System.Reflection;
using System.Runtime;
using System.Runtime.InteropServices;

AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine("exiting");
Console.WriteLine($"{Assembly.GetExecutingAssembly().GetName().Name} {Assembly.GetEntryAssembly() == typeof(Part).Assembly} {AppDomain.CurrentDomain.FriendlyName}");
string release = File.ReadAllText("/proc/sys/kernel/osrelease"), host = File.ReadAllText("/proc/sys/kernel/hostname");
Console.WriteLine($"{release.StartsWith(Environment.OSVersion.Version.ToString(2))} {host.Trim().Split('.')[0] == Environment.MachineName}");
Console.WriteLine($"{RuntimeInformation.OSArchitecture} {Environment.CpuUsage.TotalTime < TimeSpan.FromHours(1)} {GCSettings.IsServerGC}");
Thread.CurrentThread.Name = "main";
Console.WriteLine($"{Thread.CurrentThread.Name} {Thread.CurrentThread.IsBackground} {Thread.CurrentThread.Priority}");
try { lock (args.FirstOrDefault()) { } }
catch (ArgumentNullException error) { Console.WriteLine(error.Message); }

// Types that are named where they are used need no reflection.
Console.WriteLine($"{Activator.CreateInstance(typeof(Part))} {Activator.CreateInstance(typeof(int?)) is null} {Array.CreateInstance(typeof(Part), 2, 3)}");
Console.WriteLine($"{Enum.IsDefined(typeof(DayOfWeek), "Monday")} {Enum.IsDefined(typeof(DayOfWeek), 9)}");
try { Console.WriteLine(new int[100_000, 100_000 + args.Length].Length); }
catch (OutOfMemoryException error) { Console.WriteLine(error.Message); }

DirectoryInfo folder = Directory.CreateTempSubdirectory();
string path = Path.Combine(folder.FullName, "notes.txt");
var ambient = new AsyncLocal<string> { Value = "kept" };
await File.WriteAllLinesAsync(path, ["one", "two"]);
await foreach (string line in File.ReadLinesAsync(path)) await Console.Out.WriteLineAsync($"{line} {ambient.Value}");
await using (FileStream file = File.OpenRead(path))
{
    var copy = new MemoryStream();
    await file.CopyToAsync(copy);
    Console.WriteLine(await Task.FromResult(copy.Length).ContinueWith(length => length.Result * 2));
}
try { await File.ReadAllTextAsync(path + ".missing"); }
catch (FileNotFoundException) { Console.WriteLine("missing"); }

File.SetLastWriteTimeUtc(path, new DateTime(2020, 2, 29, 1, 2, 3, DateTimeKind.Utc));
Console.WriteLine($"{File.GetLastWriteTimeUtc(path):s} {File.CreateSymbolicLink(path + ".link", "notes.txt").LinkTarget}");
folder.Delete(recursive: true);

record Part
{
    public int Number { get; } = 7;
}
