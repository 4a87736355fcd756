using System.Reflection;

/// <summary>A benchmark method, with one choice of parameters and arguments.</summary>
record Case(Type Class, MethodInfo Method, Value[] Parameters, Value[] Arguments)
{
    public string Name
    {
        get
        {
            string values = string.Join(", ", Parameters.Concat(Arguments).Select(v => $"{v.Name}={v.Display}"));
            return $"{Syntax.ShortName(Class)}.{Method.Name}" + (values == "" ? "" : $"({values})");
        }
    }

    public int OperationsPerCall => Method.Find("Benchmark")!.Get<int>("OperationsPerInvoke");

    /// <summary>Whether it can be called in a loop, with nothing to do between calls.</summary>
    public bool IsRepeatable => Hook("IterationSetup") is null && Hook("IterationCleanup") is null;

    /// <summary>
    /// The setup or cleanup method. One that targets this benchmark displaces one that targets all, and a derived
    /// class's displaces its base's.
    /// </summary>
    public MethodInfo? Hook(string attribute)
    {
        string[] TargetsOf(MethodInfo hook) => hook.Find(attribute)!.Get<string[]>("Targets");

        MethodInfo[] hooks = Marked(Class, attribute);
        MethodInfo[] targeted = [.. hooks.Where(hook => TargetsOf(hook).Contains(Method.Name))];
        MethodInfo[] fitting = targeted is [] ? [.. hooks.Where(hook => TargetsOf(hook) is [])] : targeted;
        bool IsDisplaced(MethodInfo hook) => fitting.Any(other => other.DeclaringType!.IsSubclassOf(hook.DeclaringType!));
        return fitting.Where(hook => !IsDisplaced(hook)).ToArray() switch
        {
            [] => null,
            [var only] => only,
            _ => throw new InvalidBenchmarkException(Method, $"has more than one [{attribute}]"),
        };
    }

    public static IEnumerable<Case> FindAll(Assembly assembly, HashSet<string> foreign) =>
        from declared in assembly.GetTypes()
        let name = declared.Name.Split('`')[0]
        where (!declared.IsAbstract || declared.IsSealed) && !foreign.Contains(name)
        from type in Instantiations(declared)
        from method in Marked(type, "Benchmark")
        where !foreign.Contains($"{name}.{method.Name}")
        from benchmark in Expand(type, method)
        select benchmark;

    /// <summary>A generic class has none of its own if it is only there to be derived from.</summary>
    static IEnumerable<Type> Instantiations(Type type)
    {
        if (!type.IsGenericTypeDefinition)
            return [type];
        Type[] closed = [.. type.All("GenericTypeArguments").Select(it => Close(type, it.Get<Type[]>("GenericTypeArguments")))];
        bool IsHeir(Type other) => other.BaseType is { IsGenericType: true } parent && parent.GetGenericTypeDefinition() == type;
        return closed is [] && !type.Assembly.GetTypes().Any(IsHeir) ? [type] : closed;
    }

    static Type Close(Type definition, Type[] arguments)
    {
        try
        {
            return definition.MakeGenericType(arguments);
        }
        catch (ArgumentException)
        {
            string names = string.Join(", ", arguments.Select(Syntax.ShortName));
            throw new InvalidBenchmarkException(definition, $"cannot take the [GenericTypeArguments] {names}");
        }
    }

    static IEnumerable<Case> Expand(Type type, MethodInfo method)
    {
        if (method.ContainsGenericParameters)
            throw new InvalidBenchmarkException(method, "is generic, or in a generic class with no [GenericTypeArguments]");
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
