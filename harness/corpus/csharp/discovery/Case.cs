using System.Reflection;

/// <summary>A benchmark method, with one choice of parameters and arguments.</summary>
record Case(Type Class, MethodInfo Method, Value[] Parameters, Value[] Arguments)
{
    public static readonly string[] HookNames = ["GlobalSetup", "GlobalCleanup", "IterationSetup", "IterationCleanup"];

    /// <summary>Why it cannot be run, if it cannot.</summary>
    public string? Problem { get; init; }

    public int OperationsPerCall { get; init; } = 1;

    /// <summary>Those of its method, and then those of its class.</summary>
    public string[] Categories { get; init; } = [];

    /// <summary>The setup and cleanup methods that it has, by the names of their attributes.</summary>
    public Dictionary<string, MethodInfo> Hooks { get; init; } = [];

    public string Name
    {
        get
        {
            string values = string.Join(", ", Parameters.Concat(Arguments).Select(v => $"{v.Name}={v.Display}"));
            return $"{Syntax.ShortName(Class)}.{Method.Name}" + (values == "" ? "" : $"({values})");
        }
    }

    /// <summary>Whether it can be called in a loop, with nothing to do between calls.</summary>
    public bool IsRepeatable => !Hooks.ContainsKey("IterationSetup") && !Hooks.ContainsKey("IterationCleanup");
}
