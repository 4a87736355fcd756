using System.Runtime;
using System.Runtime.InteropServices;
using BenchmarkDotNet.Attributes;
using Made;

BenchmarkDotNet.Running.BenchmarkRunner.Run<Facts>();

// Each benchmark throws unless it sees what it would under `dotnet run`.
[Described]
public partial class Facts
{
    [Benchmark]
    public void Managed()
    {
#if SERVER
        // With one processor, the runtime ignores the setting.
        Expect($"{Environment.ProcessorCount > 1}", $"{GCSettings.IsServerGC}");
#endif
        Expect("True", $"{AppContext.TryGetSwitch("App.Switch", out bool isOn) && isOn}");
        Expect("unix", Extras.Platform.Name());
        Expect("beside", File.ReadAllText("beside.txt"));
        Expect("linked", File.ReadAllText("data/linked.txt"));
        Expect("linked", File.ReadAllText(Path.Combine(AppContext.BaseDirectory, "data/linked.txt")));
        Expect("embedded", new StreamReader(typeof(Facts).Assembly.GetManifestResourceStream("App.embedded.txt")).ReadToEnd());
        Expect("generated", Description);
        Expect("own MaxBy, for .NET Standard", Old.Library.Describe());
        Expect("ILogger", nameof(Logging.ILogger));
    }

    [Benchmark]
    public void Native() => Expect($"{Environment.ProcessId}", $"{SystemNative_GetPid()}");

    [DllImport("extras")]
    static extern int SystemNative_GetPid();

    static void Expect(string expected, string actual)
    {
        if (actual != expected)
            throw new Exception($"saw {actual} for {expected}");
    }
}
