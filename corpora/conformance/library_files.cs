// Files, folders, streams and the environment.
using System.Text;

static void Attempt(Action action)
{
    try { action(); Console.WriteLine("no exception"); }
    catch (Exception e) { Console.WriteLine(e.GetType().Name); }
}

string root = Path.Combine(Path.GetTempPath(), "conformance " + Path.GetRandomFileName());
Directory.CreateDirectory(Path.Combine(root, "inner", "déep"));
string notes = Path.Combine(root, "notes.txt");

File.WriteAllText(notes, "first\r\nsecond ü\n", new UTF8Encoding(encoderShouldEmitUTF8Identifier: true));
File.AppendAllLines(notes, ["third", ""]);
Console.WriteLine(string.Join("|", File.ReadAllLines(notes)) + " " + new FileInfo(notes).Length);
Console.WriteLine(File.ReadLines(notes).Count(line => line.Length > 0) + " " + File.ReadAllBytes(notes)[0]);
using (StreamReader text = File.OpenText(notes))
    Console.WriteLine(text.ReadToEnd().Length);

string numbers = Path.Combine(root, "inner", "numbers.bin");
using (var writer = new BinaryWriter(File.Create(numbers)))
{
    for (int i = 0; i < 5000; i++)
        writer.Write(i * 0.5);
    writer.Write("end");
}
using (var stream = new FileStream(numbers, FileMode.Open, FileAccess.ReadWrite))
{
    stream.Seek(8 * 4999, SeekOrigin.Begin);
    var reader = new BinaryReader(stream);
    Console.WriteLine($"{reader.ReadDouble()} {reader.ReadString()} {stream.Position} {stream.Length}");
    stream.SetLength(16);
    Attempt(() => File.Open(numbers, FileMode.Open, FileAccess.Read, FileShare.None));
}

File.Copy(numbers, numbers + ".copy");
File.Move(notes, notes + ".old");
foreach (string path in Directory.EnumerateFileSystemEntries(root, "*", SearchOption.AllDirectories).Order(StringComparer.Ordinal))
    Console.WriteLine($"{Path.GetRelativePath(root, path)} {File.Exists(path)} {Directory.Exists(path)}");
Console.WriteLine(File.ReadAllBytes(numbers + ".copy").Length + " " + Directory.GetFiles(root, "*.old").Length);
Console.WriteLine(DateTime.UtcNow - File.GetLastWriteTimeUtc(numbers) < TimeSpan.FromHours(1));

Attempt(() => File.ReadAllText(notes));
Attempt(() => File.ReadAllText(Path.Combine(root, "none", "notes.txt")));
Attempt(() => File.ReadAllText(root));
Attempt(() => File.Open(numbers, FileMode.CreateNew));
Attempt(() => Directory.Delete(root));
try { File.OpenRead("/no such file"); }
catch (FileNotFoundException e) { Console.WriteLine(e.Message + " " + e.FileName); }
Directory.Delete(root, recursive: true);
Console.WriteLine(Directory.Exists(root));

string temporary = Path.GetTempFileName();
Console.WriteLine(File.Exists(temporary) + " " + Path.GetExtension(temporary));
File.Delete(temporary);
Directory.CreateTempSubdirectory("conformance").Delete();

Environment.SetEnvironmentVariable("CONFORMANCE_PROBE", "set é");
Console.WriteLine(Environment.GetEnvironmentVariable("CONFORMANCE_PROBE") + " " + (Environment.GetEnvironmentVariable("CONFORMANCE_NONE") is null));
Console.WriteLine(Environment.ExpandEnvironmentVariables("[%CONFORMANCE_PROBE%]") + Environment.GetEnvironmentVariables().Contains("CONFORMANCE_PROBE"));
Console.WriteLine(Path.IsPathRooted(Environment.CurrentDirectory) + " " + Path.IsPathRooted(Path.GetFullPath("x")) + " " + Path.IsPathRooted(AppContext.BaseDirectory));
Console.WriteLine($"{OperatingSystem.IsLinux()} {Environment.Is64BitProcess} {Environment.NewLine.Length} {Environment.ProcessId > 0} {Environment.ProcessPath is not null}");
