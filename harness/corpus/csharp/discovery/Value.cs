using System.Collections;
using System.Globalization;
using System.Reflection;
using System.Runtime.CompilerServices;

/// <summary>How a parameter is given its value. One that is <c>init</c> or <c>required</c> needs an initializer.</summary>
enum Setter { Instance, Static, Initializer }

/// <summary>The value of a parameter or an argument, and the C# <paramref name="Expression"/> that gives it.</summary>
/// <param name="NeedsInstance">Whether the expression reads a source on <c>instance</c>, the object that is measured.</param>
record Value(string Name, string Display, Type Type, string Expression, bool NeedsInstance)
{
    public Setter Setter { get; init; }

    /// <summary>Every combination of values for the [Params] members of a class.</summary>
    public static IEnumerable<Value[]> ParameterCombinations(Type type)
    {
        MemberInfo[] members = [.. type.GetFields(Attributes.AllMembers), .. type.GetProperties(Attributes.AllMembers)];
        IEnumerable<Value[]> combinations = [[]];
        foreach (MemberInfo member in members.OrderBy(member => member.MetadataToken))
        {
            if (ParameterValues(type, member) is { } values)
                combinations = combinations.SelectMany(_ => values, Value[] (earlier, value) => [.. earlier, value]);
        }
        return combinations;
    }

    /// <summary>Every list of arguments that a benchmark method is given, even if it has the wrong length.</summary>
    public static List<Value[]> ArgumentLists(Type type, MethodInfo method)
    {
        ParameterInfo[] parameters = method.GetParameters();
        if (parameters is [])
            return [[]];

        List<Item[]> lists = [.. method.All("Arguments").Select(Constants)];
        if (method.Find("ArgumentsSource") is { } source)
            lists.AddRange(Read(type, method, source).Select(item => Spread(item, parameters)));

        if (lists is [])
            throw new InvalidBenchmarkException(method, "takes arguments, but no [Arguments] or source gives any");
        Value Argument(Item item, int position) => parameters.ElementAtOrDefault(position) is { } parameter
            ? Of(item, parameter.Name!, parameter.ParameterType)
            : Of(item, "", typeof(object));
        return lists.ConvertAll(items => items.Select(Argument).ToArray());
    }

    /// <summary>An object, and an expression of type <c>object</c> that makes it again in the driver.</summary>
    record Item(object? Object, string Expression, bool NeedsInstance = false);

    static Item Constant(object? value) => new(value, Invariantly(() => Syntax.Constant(value)));

    static Item[] Constants(Attribute attribute) => [.. (attribute.Get<object?[]>("Values") ?? [null]).Select(Constant)];

    static Value[]? ParameterValues(Type owner, MemberInfo member)
    {
        var (type, isSettable, isStatic) = member switch
        {
            FieldInfo field => (field.FieldType, field is { IsPublic: true, IsInitOnly: false }, field.IsStatic),
            PropertyInfo { SetMethod: var setter } property =>
                (property.PropertyType, setter is { IsPublic: true }, setter is { IsStatic: true }),
            _ => throw new ArgumentException("Not a field or property.", nameof(member)),
        };
        bool needsInitializer = member.IsDefined(typeof(RequiredMemberAttribute)) || IsInitOnly(member);
        Setter how = isStatic ? Setter.Static : needsInitializer ? Setter.Initializer : Setter.Instance;
        Item[]? items =
            member.Find("Params") is { } given ? Constants(given)
            : member.Find("ParamsSource") is { } source ? Read(owner, member, source)
            : member.Find("ParamsAllValues") is not null ? [.. AllValues(member, type).Select(Constant)]
            : null;
        return items switch
        {
            null => null,
            [] => throw new InvalidBenchmarkException(member, "is a parameter with no values"),
            _ when !isSettable => throw new InvalidBenchmarkException(member, "must be public and settable"),
            _ => [.. items.Select(item => Of(item, member.Name, type) with { Setter = how })],
        };
    }

    // A project for an older target declares this marker itself.
    static bool IsInitOnly(MemberInfo member) => member is PropertyInfo { SetMethod.ReturnParameter: { } result }
        && result.GetRequiredCustomModifiers().Any(marker => marker.Name == nameof(IsExternalInit));

    static IEnumerable<object?> AllValues(MemberInfo member, Type type) =>
        Nullable.GetUnderlyingType(type) is { } inner ? AllValues(member, inner).Prepend(null)
        : type == typeof(bool) ? [false, true]
        : type.IsEnum ? Enum.GetValues(type).Cast<object?>()
        : throw new InvalidBenchmarkException(member, "is marked [ParamsAllValues], so it must be a bool or an enum");

    /// <summary>Evaluates the property or method that a [ParamsSource] or [ArgumentsSource] names.</summary>
    static Item[] Read(Type type, MemberInfo user, Attribute attribute)
    {
        Type owner = attribute.Get<Type>("Type") ?? type;
        string name = attribute.Get<string>("Name") ?? "";
        // One that hides another comes first.
        PropertyInfo? property = Array.Find(owner.GetProperties(Attributes.AllMembers), it => it.Name == name);
        MethodInfo? getter = property?.GetMethod ?? owner.GetMethod(name, Attributes.AllMembers, []);
        if (getter is not { IsPublic: true }
            || getter.Invoke(getter.IsStatic ? null : Activator.CreateInstance(owner), null) is not IEnumerable values)
        {
            throw new InvalidBenchmarkException(user, $"needs a public property or method {name} that lists values");
        }

        bool needsInstance = !getter.IsStatic && owner.IsAssignableFrom(type);
        string receiver = needsInstance ? "instance" : getter.IsStatic ? Syntax.Name(owner) : Syntax.New(owner, []);
        string source = $"{receiver}.@{name}{(property is null ? "()" : "")}";
        return [.. values.Cast<object?>().Select((value, index) => new Item(value, $"ElementAt({source}, {index})", needsInstance))];
    }

    /// <summary>A source gives several arguments as an array or a tuple, and a single one in an array or bare.</summary>
    static Item[] Spread(Item item, ParameterInfo[] parameters)
    {
        if (parameters.Length > 1 && item.Object is ITuple tuple)
        {
            string whole = $"(({Syntax.Name(typeof(ITuple))}){item.Expression})";
            return [.. Enumerable.Range(0, tuple.Length).Select(i => item with { Object = tuple[i], Expression = $"{whole}[{i}]" })];
        }
        bool isList = parameters.Length > 1
            || (item.Object?.GetType() == typeof(object[]) && parameters[0].ParameterType != typeof(object[]));
        return isList && item.Object is object[] values
            ? [.. values.Select((value, index) => item with { Object = value, Expression = $"((object[]){item.Expression})[{index}]" })]
            : [item];
    }

    // A constant keeps its source, often an iterator or a query, out of the binary. The inner cast lets C# apply
    // conversions that unboxing would not, such as int to long.
    static Value Of(Item item, string name, Type type)
    {
        type = type.IsByRef ? type.GetElementType()! : type;
        // A span cannot be kept in a field, so the array or string that converts to it is.
        if (type.IsByRefLike)
            type = item.Object?.GetType() ?? type.GenericTypeArguments[0].MakeArrayType();
        bool isScalar = Syntax.IsScalar(item.Object);
        string expression =
            isScalar ? Constant(item.Object).Expression
            : Syntax.CanName(item.Object!.GetType()) ? $"({Syntax.Name(item.Object.GetType())}){item.Expression}"
            : item.Expression;
        string display = Invariantly(() => Describe(item.Object));
        return new Value(name, display, type, $"({Syntax.Name(type)})({expression})", item.NeedsInstance && !isScalar);
    }

    /// <summary>Code and names must not depend on the machine's culture, or on one that the user's code has chosen.</summary>
    static string Invariantly(Func<string> format)
    {
        CultureInfo chosen = CultureInfo.CurrentCulture;
        CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
        try
        {
            return format();
        }
        finally
        {
            CultureInfo.CurrentCulture = chosen;
        }
    }

    static string Describe(object? value)
    {
        const int MaxLength = 40;
        string text = value switch
        {
            null => "null",
            Array array => $"{array.GetType().GetElementType()!.Name}[{array.Length}]",
            _ when value.ToString() is { } own && own != value.GetType().ToString() => own,
            _ => value.GetType().Name,
        };
        var shown = text.Take(MaxLength).Select(c => char.IsControl(c) || char.IsSurrogate(c) ? '?' : c);
        return string.Concat(shown) + (text.Length > MaxLength ? "..." : "");
    }
}
