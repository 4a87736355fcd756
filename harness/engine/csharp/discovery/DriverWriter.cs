using System.Reflection;

/// <summary>Writes the part of a driver that knows the benchmarks. It must keep to the rules in Driver.cs.</summary>
static class DriverWriter
{
    static readonly string[] Hooks = ["GlobalSetup", "GlobalCleanup", "IterationSetup", "IterationCleanup"];

    public static string Write(List<(int Index, Case Item)> cases)
    {
        ResultWriter results = new();
        string classes = Lines(cases.Select(it => CaseClass(it.Item, it.Index, results)));
        return $$"""
            namespace Pgolab;

            using System;
            using System.Runtime.CompilerServices;

            static partial class Driver
            {
                static Case Create(int index) => index switch
                {
                    {{Lines(cases.Select(it => $"{it.Index} => new Case{it.Index}(),"))}}
                    _ => throw new ArgumentException("No such case."),
                };
            }

            {{classes}}

            static unsafe class Results
            {
                {{Lines(results.Methods)}}
            }
            """;
    }

    // The benchmark may be inlined into `Call`, but `Call` is never inlined into the loop. So no work can be hoisted
    // or dropped as unused, and the arguments are not constants to the compiler.
    static string CaseClass(Case benchmark, int index, ResultWriter results)
    {
        string type = Syntax.Name(benchmark.Class);
        ParameterInfo[] parameters = benchmark.Method.GetParameters();
        Type returned = Awaited(benchmark.Method.ReturnType);

        string create = Syntax.New(benchmark.Class, [.. benchmark.Parameters.Where(value => !value.IsStatic)]);
        IEnumerable<string> statics = benchmark.Parameters.Where(value => value.IsStatic)
            .Select(value => $"{type}.@{value.Name} = {value.Expression};");
        IEnumerable<string> argumentFields = benchmark.Arguments
            .Select((value, i) => $"readonly {Syntax.Name(value.Type)} argument{i} = {value.Expression};");
        string declareArguments = Lines(parameters.Select(parameter =>
            $"{Syntax.Name(parameter.ParameterType)} a{parameter.Position} = argument{parameter.Position};"));
        string signature = string.Concat(parameters.Select(p => $", {Syntax.Name(p.ParameterType)} a{p.Position}"));
        string call = $"Call(instance{string.Concat(parameters.Select(parameter => $", a{parameter.Position}"))})";
        string writeResult =
            returned == typeof(void) ? $"{call}; Result.Append(\"void\")" : results.Write(returned, call);
        string consume = IsDeferred(returned) ? $"if ({call} is {{ }} all) foreach (var _ in all) {{ }}" : call;

        return $$"""
            sealed unsafe class Case{{index}} : Case
            {
                readonly {{type}} instance;
                {{Lines(argumentFields)}}

                public Case{{index}}()
                {
                    {{Lines(statics)}}
                    instance = {{create}};
                }

                {{Lines(Hooks.Select(hook => $"public override void {hook}() {{ {Invoke(benchmark.Hook(hook))}; }}"))}}

                public override void WriteResult()
                {
                    {{declareArguments}}
                    {{writeResult}};
                }

                [MethodImpl(MethodImplOptions.NoInlining)]
                public override void Repeat(long calls)
                {
                    {{type}} instance = this.instance;
                    {{declareArguments}}
                    for (; calls > 0; calls--)
                        {{consume}};
                }

                [MethodImpl(MethodImplOptions.NoInlining)]
                static {{Syntax.Name(returned)}} Call({{type}} instance{{signature}}) =>
                    {{Invoke(benchmark.Method)}};
            }
            """;
    }

    static string Invoke(MethodInfo? method)
    {
        if (method is null)
            return "";
        string receiver = method.IsStatic ? Syntax.Name(method.DeclaringType!) : "instance";
        IEnumerable<string> arguments = method.GetParameters().Select(parameter =>
            (parameter.IsOut ? "out " : parameter.IsIn ? "in " : parameter.ParameterType.IsByRef ? "ref " : "")
            + $"a{parameter.Position}");
        string call = $"{receiver}.@{method.Name}({string.Join(", ", arguments)})";
        return method.ReturnType is { Namespace: "System.Threading.Tasks", Name: "ValueTask" or "ValueTask`1" }
            ? $"Wait({call})"
            : call + (AwaiterOf(method.ReturnType) is null ? "" : ".GetAwaiter().GetResult()");
    }

    /// <summary>Whether it is the type of a query or an iterator, which does its work only when it is read.</summary>
    static bool IsDeferred(Type type) =>
        type.IsInterface && type.Name is "IEnumerable" or "IEnumerable`1" or "IOrderedEnumerable`1" or "IQueryable`1";

    static Type? AwaiterOf(Type type) => type.GetMethod("GetAwaiter", [])?.ReturnType;

    static Type Awaited(Type type) => AwaiterOf(type)?.GetMethod("GetResult")!.ReturnType ?? type;

    static string Lines(IEnumerable<string> lines) => string.Join("\n", lines);
}
