using System.Reflection;

/// <summary>A benchmark method, with one choice of parameters and arguments.</summary>
record Case(Type Class, MethodInfo Method, Value[] Parameters, Value[] Arguments)
{
    public string Name
    {
        get
        {
            string values = string.Join(", ", Parameters.Concat(Arguments).Select(v => $"{v.Name}={v.Display}"));
            return $"{Class.Name}.{Method.Name}" + (values == "" ? "" : $"({values})");
        }
    }

    public int OperationsPerCall => Method.Find("Benchmark")!.Get<int>("OperationsPerInvoke");

    /// <summary>Whether it can be called in a loop, with nothing to do between calls.</summary>
    public bool IsRepeatable => Hook("IterationSetup") is null && Hook("IterationCleanup") is null;

    /// <summary>The setup or cleanup method. One that targets this benchmark displaces one that targets all.</summary>
    public MethodInfo? Hook(string attribute)
    {
        string[] TargetsOf(MethodInfo hook) => hook.Find(attribute)!.Get<string[]>("Targets");

        MethodInfo[] hooks = Marked(Class, attribute);
        MethodInfo[] targeted = [.. hooks.Where(hook => TargetsOf(hook).Contains(Method.Name))];
        return (targeted is [] ? [.. hooks.Where(hook => TargetsOf(hook) is [])] : targeted) switch
        {
            [] => null,
            [var only] => only,
            _ => throw new InvalidBenchmarkException(Method, $"has more than one [{attribute}]"),
        };
    }

    public static IEnumerable<Case> FindAll(Assembly assembly) =>
        from type in assembly.GetTypes()
        where !type.IsAbstract || type.IsSealed
        from method in Marked(type, "Benchmark")
        from benchmark in Expand(type, method)
        select benchmark;

    static IEnumerable<Case> Expand(Type type, MethodInfo method)
    {
        if (method.ContainsGenericParameters)
            throw new InvalidBenchmarkException(method, "is generic, or in a generic class that nothing closes");
        if (!Syntax.CanName(type) || type.GetConstructor([]) is null)
            throw new InvalidBenchmarkException(type, "must be public, and have a public parameterless constructor");
        if (method.Find("Benchmark")!.Get<int>("OperationsPerInvoke") < 1)
            throw new InvalidBenchmarkException(method, "must have an OperationsPerInvoke of 1 or more");

        List<Value[]> argumentLists = Value.ArgumentLists(type, method);
        return from parameters in Value.ParameterCombinations(type)
               from arguments in argumentLists
               select new Case(type, method, parameters, arguments);
    }

    static MethodInfo[] Marked(Type type, string attribute)
    {
        MethodInfo[] methods =
        [
            .. type.GetMethods(Attributes.AllMembers)
                .Where(method => method.Find(attribute) is not null)
                .OrderBy(method => method.MetadataToken),
        ];
        return methods.FirstOrDefault(method => !method.IsPublic) is { } hidden
            ? throw new InvalidBenchmarkException(hidden, $"is marked [{attribute}], so it must be public")
            : methods;
    }
}
