using System.Reflection;

/// <summary>Lists an assembly's cases. One that is ill formed is listed with its problem, and costs no other.</summary>
class Finder(Request request, Steps steps)
{
    /// <summary>Tell of the classes that are passed over.</summary>
    public List<string> Notes { get; } = [];

    public List<Case> Find(Assembly assembly)
    {
        Type[] types = LoadableTypes(assembly);
        List<Case> cases = [];
        foreach (Type declared in types.Where(type => !type.IsAbstract || type.IsSealed))
        {
            if (request.Foreign.Contains(PlainName(declared)) || Benchmarks(declared) is [])
                continue;
            if (!declared.IsGenericTypeDefinition)
                cases.AddRange(OfClass(declared));
            else if (declared.Has("GenericTypeArguments"))
                cases.AddRange(declared.All("GenericTypeArguments").SelectMany(it => OfGenericClass(declared, it)));
            else if (!types.Any(other => DerivesFrom(other, declared)))
                Notes.Add($"{Syntax.ShortName(declared)} is left out: it is generic, and has no [GenericTypeArguments]");
        }
        return cases;
    }

    Type[] LoadableTypes(Assembly assembly)
    {
        try
        {
            return assembly.GetTypes();
        }
        catch (ReflectionTypeLoadException partly)
        {
            var reasons = partly.LoaderExceptions.Select(reason => reason!.Message.Trim()).Distinct();
            Notes.AddRange(reasons.Select(reason => $"a class is left out, with any benchmarks in it: {reason}"));
            return [.. partly.Types.OfType<Type>()];
        }
    }

    static string PlainName(Type type) => type.Name.Split('`')[0];

    static bool DerivesFrom(Type type, Type definition) =>
        type.BaseType is { IsGenericType: true } parent && parent.GetGenericTypeDefinition() == definition;

    MethodInfo[] Benchmarks(Type type) =>
        [.. Marked(type, "Benchmark").Where(method => !request.Foreign.Contains($"{PlainName(type)}.{method.Name}"))];

    static IEnumerable<MethodInfo> Marked(Type type, string attribute) =>
        type.GetMethods(Attributes.AllMembers).Where(method => method.Has(attribute)).OrderBy(it => it.MetadataToken);

    IEnumerable<Case> OfGenericClass(Type definition, Attribute attribute)
    {
        Type[] arguments = attribute.Get<Type[]>("GenericTypeArguments") ?? [];
        try
        {
            return OfClass(definition.MakeGenericType(arguments));
        }
        catch (ArgumentException)
        {
            string names = string.Join(", ", arguments.Select(Syntax.ShortName));
            return Refused(definition, $"{Syntax.ShortName(definition)} cannot take the [GenericTypeArguments] {names}");
        }
    }

    IEnumerable<Case> Refused(Type type, string problem) =>
        Benchmarks(type).Select(method => new Case(type, method, [], []) { Problem = problem });

    IEnumerable<Case> OfClass(Type type)
    {
        if (!Syntax.CanName(type) || type.GetConstructor([]) is null)
            return Refused(type, $"{Syntax.ShortName(type)} must be public, and have a public parameterless constructor");
        Value[][] combinations = [];
        if (steps.Try($"{type}", () => combinations = [.. Value.ParameterCombinations(type)]) is { } problem)
            return Refused(type, problem);

        return from method in Benchmarks(type)
               let cases = OfMethod(type, method)
               from parameters in combinations
               from benchmark in cases
               select benchmark with { Parameters = parameters };
    }

    /// <summary>They lack their parameters.</summary>
    List<Case> OfMethod(Type type, MethodInfo method)
    {
        List<Case> cases = [];
        string? problem = steps.Try($"{type}: {method.Name} {method.MetadataToken}", () => cases = Expand(type, method));
        return problem is null ? cases : [new Case(type, method, [], []) { Problem = problem }];
    }

    static List<Case> Expand(Type type, MethodInfo method)
    {
        if (!method.IsPublic)
            throw new InvalidBenchmarkException(method, "is marked [Benchmark], so it must be public");
        if (method.ContainsGenericParameters)
            throw new InvalidBenchmarkException(method, "is generic, which a benchmark method cannot be");
        Case common = new(type, method, [], [])
        {
            OperationsPerCall = method.Find("Benchmark")!.Get<int?>("OperationsPerInvoke") ?? 1,
            Categories = [.. Categories(method), .. Categories(type)],
        };
        if (common.OperationsPerCall < 1)
            throw new InvalidBenchmarkException(method, "must have an OperationsPerInvoke of 1 or more");
        foreach (string name in Case.HookNames)
        {
            if (Hook(type, method, name) is { } hook)
                common.Hooks[name] = hook;
        }

        int wanted = method.GetParameters().Length;
        return Value.ArgumentLists(type, method).ConvertAll(arguments => arguments.Length == wanted
            ? common with { Arguments = arguments }
            : common with { Problem = $"{common.Name} is given {arguments.Length} arguments, but takes {wanted}" });
    }

    static IEnumerable<string> Categories(MemberInfo member) =>
        member.All("BenchmarkCategory").SelectMany(it => it.Get<string[]>("Categories") ?? []).Where(it => !string.IsNullOrWhiteSpace(it));

    /// <summary>
    /// The setup or cleanup method. One that targets this benchmark displaces one that targets all, and a derived
    /// class's displaces its base's.
    /// </summary>
    static MethodInfo? Hook(Type type, MethodInfo benchmark, string attribute)
    {
        string[] TargetsOf(MethodInfo hook) => hook.Find(attribute)!.Get<string[]>("Targets") ?? [];

        MethodInfo[] hooks = [.. Marked(type, attribute)];
        MethodInfo[] targeted = [.. hooks.Where(hook => TargetsOf(hook).Contains(benchmark.Name))];
        MethodInfo[] fitting = targeted is [] ? [.. hooks.Where(hook => TargetsOf(hook) is [])] : targeted;
        bool IsDisplaced(MethodInfo hook) => fitting.Any(other => other.DeclaringType!.IsSubclassOf(hook.DeclaringType!));
        return fitting.Where(hook => !IsDisplaced(hook)).ToArray() switch
        {
            [] => null,
            [var only] when only.IsPublic && !only.IsGenericMethod && only.GetParameters() is [] => only,
            [var only] => throw new InvalidBenchmarkException(
                only, $"is marked [{attribute}], so it must be public, and have no parameters"),
            _ => throw new InvalidBenchmarkException(benchmark, $"has more than one [{attribute}]"),
        };
    }
}
