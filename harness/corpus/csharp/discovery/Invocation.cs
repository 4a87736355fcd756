using System.Collections;
using System.Reflection;
using System.Runtime.CompilerServices;

/// <summary>The C# that calls a method and has its work done, however its result puts that work off.</summary>
class Invocation
{
    static readonly string[] Queries =
    [
        "System.Collections.IEnumerable", "System.Collections.Generic.IEnumerable`1", "System.Linq.IOrderedEnumerable`1",
        "System.Linq.IQueryable", "System.Linq.IQueryable`1", "System.Linq.IOrderedQueryable`1",
        "System.Linq.ParallelQuery`1", "System.Linq.OrderedParallelQuery`1",
    ];

    /// <summary>Any other method that gives an enumerator has done its work by making it.</summary>
    readonly bool isIterator;

    /// <summary>It has waited for an awaitable, and taken the value of a <see cref="Lazy{T}"/>.</summary>
    public string Expression { get; private set; }

    /// <summary>Of the expression.</summary>
    public Type Type { get; private set; }

    /// <param name="helpers">Gets the methods that the expression needs.</param>
    public Invocation(MethodInfo method, List<string> helpers)
    {
        string receiver = method.IsStatic ? Syntax.Name(method.DeclaringType!) : "instance";
        IEnumerable<string> arguments = method.GetParameters().Select(parameter =>
            (!parameter.ParameterType.IsByRef ? "" : parameter.IsIn == parameter.IsOut ? "ref " : parameter.IsIn ? "in " : "out ")
            + $"a{parameter.Position}");
        (Expression, Type) = ($"{receiver}.@{method.Name}({string.Join(", ", arguments)})", method.ReturnType);
        isIterator = method.IsDefined(typeof(IteratorStateMachineAttribute))
            || method.IsDefined(typeof(AsyncIteratorStateMachineAttribute));

        Await(helpers);
        while (Generic(Type, typeof(Lazy<>)) is { } value)
        {
            (Expression, Type) = ($"ValueOf({Expression})", value);
            Await(helpers);
        }
        if (!Syntax.CanName(Type) && !Type.IsValueType)
            Type = Referent(Type) is { IsPointer: true } or { IsFunctionPointer: true } ? typeof(void*) : typeof(object);
    }

    void Await(List<string> helpers)
    {
        Type type = Referent(Type);
        if (Method(type, "GetAwaiter")?.ReturnType is not { } awaiter || !awaiter.IsAssignableTo(typeof(INotifyCompletion))
            || Method(awaiter, "GetResult") is not { } getResult || Method(awaiter, "get_IsCompleted") is null)
        {
            return;
        }
        Type = Referent(getResult.ReturnType);
        if (type.IsAssignableTo(typeof(Task)))
            Expression += ".GetAwaiter().GetResult()";
        else if (type == typeof(ValueTask) || Generic(type, typeof(ValueTask<>)) is not null)
            Expression = $"Wait({Expression})";
        else
        {
            Expression = $"Wait{helpers.Count}({Expression}.GetAwaiter())";
            helpers.Add($$"""
                static {{Syntax.Name(Type)}} Wait{{helpers.Count}}({{Syntax.Name(awaiter)}} awaiter)
                {
                    if (!awaiter.IsCompleted)
                        WaitFor(ref awaiter);
                    {{(Type == typeof(void) ? "" : "return")}} awaiter.GetResult();
                }
                """);
        }
    }

    /// <summary>The type of its elements, if the result is a query or an iterator, which works only as it is read.</summary>
    public Type? Element => Referent(Type) switch
    {
        var type when IsQuery(type) => type.GenericTypeArguments is [var element] ? element : typeof(object),
        { IsInterface: true } type when Generic(type, typeof(IAsyncEnumerable<>)) is { } element => element,
        { IsInterface: true } type when isIterator => type.GenericTypeArguments is [var element] ? element : typeof(object),
        var type => Generic(type, typeof(ConfiguredCancelableAsyncEnumerable<>)),
    };

    /// <summary>A statement that runs <paramref name="body"/> for each <c>element</c> of such a result.</summary>
    public string ForEach(string result, string body)
    {
        Type type = Referent(Type);
        if (IsQuery(type))
            return $"foreach (var element in {result}) {{ {body} }}";
        if (type.IsAssignableTo(typeof(IEnumerator)))
            return $"using ({result} as IDisposable) while ({result}.MoveNext()) {{ var element = {result}.Current; {body} }}";

        string start = Generic(type, typeof(IAsyncEnumerator<>)) is null ? $"{result}.GetAsyncEnumerator()" : result;
        string Finish(string step) => type.IsValueType ? $"WaitConfigured({step})" : $"Wait({step})";
        return $$"""
            {
                var cursor = {{start}};
                while ({{Finish("cursor.MoveNextAsync()")}}) { var element = cursor.Current; {{body}} }
                {{Finish("cursor.DisposeAsync()")}};
            }
            """;
    }

    static bool IsQuery(Type type) => Queries.Contains($"{type.Namespace}.{type.Name}");

    static Type Referent(Type type) => type.IsByRef ? type.GetElementType()! : type;

    /// <summary>The argument with which a type is, derives from or implements a generic one.</summary>
    static Type? Generic(Type? type, Type definition) =>
        type is null ? null
        : type.GetInterfaces().Prepend(type).FirstOrDefault(it => Syntax.Is(it, definition))?.GenericTypeArguments[0]
            ?? Generic(type.BaseType, definition);

    /// <summary>Reflection does not list what an interface inherits.</summary>
    static MethodInfo? Method(Type type, string name) =>
        (type.IsInterface ? type.GetInterfaces() : []).Prepend(type)
            .Select(owner => owner.GetMethod(name, 0, BindingFlags.Public | BindingFlags.Instance, []))
            .FirstOrDefault(method => method is not null);
}
