// Runs the SDK's C# compiler again and again in one process, since most of a lone compilation's time is its start.
//
//     host CSC.DLL
//
// Every field on stdin and stdout ends with a NUL. A request is csc's arguments and then an empty field. The answer is
// two fields: its exit code, and what it printed. The host ends when its input does.

using System.Reflection;
using System.Text;

MethodInfo csc = Assembly.LoadFrom(args[0]).EntryPoint!;
using StreamReader requests = new(Console.OpenStandardInput());
using StreamWriter answers = new(Console.OpenStandardOutput());
while (ReadRequest() is { } arguments)
{
    StringWriter printed = new();
    Console.SetOut(printed);
    object? exitCode = csc.Invoke(null, [arguments]);
    answers.Write($"{exitCode}\0{printed.ToString().Replace('\0', ' ')}\0");
    answers.Flush();
}

string[]? ReadRequest()
{
    List<string> arguments = [];
    for (StringBuilder field = new(); requests.Read() is var next and >= 0;)
    {
        if (next != 0)
            field.Append((char)next);
        else if (field.Length == 0)
            return [.. arguments];
        else
        {
            arguments.Add(field.ToString());
            field.Clear();
        }
    }
    return null;
}
