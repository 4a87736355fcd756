using System.Reflection;

/// <summary>Writes the part of a driver that knows the benchmarks. It must keep to the rules in Driver.cs.</summary>
static class DriverWriter
{
    public static string Write(List<(int Index, Case Item)> cases)
    {
        ResultWriter results = new();
        string Declarations((int Index, Case Item) it)
        {
            string caseClass = CaseClass(it.Item, it.Index, results);
            // An error in what follows is then reported with the number of the case that is to blame.
            return $$"""
                #line 1 "pgolab-case-{{it.Index}}"
                {{caseClass}}
                static unsafe partial class Results
                {
                    {{Lines(results.TakeMethods())}}
                }
                """;
        }

        string caseList = string.Concat(cases.Select(it => $"{it.Index,4}  {it.Item.Name}\n"));
        return $$"""
            namespace Pgolab;

            using System;
            using System.Runtime.CompilerServices;

            static partial class Driver
            {
                const string CaseList = {{Syntax.Constant(caseList)}};

                static Case Create(int index) => index switch
                {
                    {{Lines(cases.Select(it => $"{it.Index} => new Case{it.Index}(),"))}}
                    _ => throw new ArgumentException("No such case."),
                };
            }

            {{Lines(cases.Select(Declarations))}}
            """;
    }

    // The benchmark may be inlined into `Call`, but `Call` is never inlined into the loop. So no work can be hoisted
    // or dropped as unused, and the arguments are not constants to the compiler.
    static string CaseClass(Case benchmark, int index, ResultWriter results)
    {
        string type = Syntax.Name(benchmark.Class);
        ParameterInfo[] parameters = benchmark.Method.GetParameters();
        List<string> helpers = [];
        Invocation work = new(benchmark.Method, helpers);
        string Hook(string name) =>
            benchmark.Hooks.TryGetValue(name, out MethodInfo? hook) ? new Invocation(hook, helpers).Expression + ";" : "";

        string declareArguments = Lines(parameters.Select(DeclareArgument));
        string Ref(ParameterInfo parameter) => parameter.ParameterType.IsByRef ? "ref " : "";
        string signature = string.Concat(parameters.Select(p => $", {Ref(p)}{Syntax.Name(p.ParameterType)} a{p.Position}"));
        string call = $"Call(instance{string.Concat(parameters.Select(p => $", {Ref(p)}a{p.Position}"))})";
        string consume = work.Element is null ? $"{call};" : $"if ({call} is {{ }} all) {work.ForEach("all", "")}";

        return $$"""
            sealed unsafe class Case{{index}} : Case
            {
                readonly {{type}} instance;
                {{Lines(benchmark.Arguments.Select((value, i) => $"{Syntax.Name(value.Type)} argument{i};"))}}

                public Case{{index}}()
                {
                    {{Construct(benchmark, helpers)}}
                }

                {{Lines(Case.HookNames.Select(name => $"public override void {name}() {{ {Hook(name)} }}"))}}

                public override void WriteResult()
                {
                    {{declareArguments}}
                    {{WriteResult(work, call, results)}}
                }

                [MethodImpl(MethodImplOptions.NoInlining)]
                public override void Repeat(long calls)
                {
                    {{type}} instance = this.instance;
                    {{declareArguments}}
                    for (; calls > 0; calls--)
                        {{consume}}
                }

                [MethodImpl(MethodImplOptions.NoInlining)]
                static {{(work.Type.IsByRef ? "ref readonly " : "")}}{{Syntax.Name(work.Type)}} Call({{type}} instance{{signature}}) =>
                    {{(work.Type.IsByRef ? "ref " : "")}}{{work.Expression}};

                {{Lines(helpers)}}
            }
            """;
    }

    /// <summary>What a call leaves in a <c>ref</c> argument is there for the next.</summary>
    static string DeclareArgument(ParameterInfo parameter)
    {
        Type type = parameter.ParameterType;
        string modifier = type.IsByRef && !type.GetElementType()!.IsByRefLike ? "ref " : "";
        return $"{modifier}{Syntax.Name(type)} a{parameter.Position} = {modifier}argument{parameter.Position};";
    }

    /// <summary>
    /// In BenchmarkDotNet's order: the object, the arguments, and then the parameters. A source of values is read on the
    /// object that is measured, and before its setup.
    /// </summary>
    static string Construct(Case benchmark, List<string> helpers)
    {
        string type = Syntax.Name(benchmark.Class);
        Value[] early = [.. benchmark.Parameters.Where(value => value.Setter == Setter.Initializer)];
        string Assign(Value value) =>
            $"{(value.Setter == Setter.Static ? type : "instance")}.@{value.Name} = {value.Expression};";

        string create = $"instance = {Syntax.New(benchmark.Class, early)};";
        if (early.Any(value => value.NeedsInstance) && benchmark.Class.IsSealed)
        {
            create = $"instance = {Syntax.New(benchmark.Class, [])}; {create}";
        }
        else if (early.Any(value => value.NeedsInstance))
        {
            // An initializer cannot mention its own object, but a derived class's constructor can.
            create = "instance = new Initialized();";
            helpers.Add($$"""
                sealed class Initialized : {{type}}
                {
                    [System.Diagnostics.CodeAnalysis.SetsRequiredMembers]
                    public Initialized()
                    {
                        {{type}} instance = this;
                        {{Lines(early.OrderBy(it => it.NeedsInstance).Select(it => $"base.@{it.Name} = {it.Expression};"))}}
                    }
                }
                """);
        }
        return Lines([
            create,
            .. benchmark.Arguments.Select((value, i) => $"argument{i} = {value.Expression};"),
            .. benchmark.Parameters.Except(early).OrderBy(value => value.NeedsInstance).Select(Assign),
        ]);
    }

    static string WriteResult(Invocation work, string call, ResultWriter results)
    {
        const string WriteNull = "Result.Append(\"null\");";
        if (work.Type == typeof(void))
            return $"{call}; Result.Append(\"void\");";
        if (work.Element is { } element)
        {
            string writeAll = results.Sequence(element, body => work.ForEach("all", body), depth: 0);
            return $"if ({call} is {{ }} all) {{ {writeAll} }} else {WriteNull}";
        }
        if (!work.Type.IsByRef)
            return results.Write(work.Type, call) + ";";
        return $$"""
            fixed ({{Syntax.Name(work.Type)}}* result = &{{call}})
            {
                if (result == null) {{WriteNull}} else {{results.Write(work.Type, "*result")}};
            }
            """;
    }

    static string Lines(IEnumerable<string> lines) => string.Join("\n", lines);
}
