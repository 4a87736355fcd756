using System.Collections;
using System.Collections.Immutable;
using System.Reflection;
using System.Runtime.CompilerServices;
using static Syntax;

/// <summary>
/// Writes the methods that turn returned values into text, one for each static type. ToString alone would pass any
/// array or list as correct, since it gives only their type's name.
/// </summary>
class ResultWriter
{
    /// <summary>How far references between the program's own objects are followed. They may form cycles.</summary>
    const int MaxDepth = 4;

    readonly Dictionary<(Type, int Depth), string> names = [];

    List<string> methods = [];

    /// <summary>Those that were written since this was last called.</summary>
    public List<string> TakeMethods()
    {
        (List<string> taken, methods) = (methods, []);
        return taken;
    }

    /// <summary>A call that appends the value of <paramref name="expression"/> to the driver's Result.</summary>
    public string Write(Type type, string expression, int depth = 0)
    {
        if (type.IsByRef)
            type = type.GetElementType()!;
        if (!names.TryGetValue((type, depth), out string? name))
        {
            name = names[(type, depth)] = $"Write{names.Count}";
            string guard = IsNullable(type) ? $"if (value is null) {{ {Text("null")} return; }}" : "";
            string body = Body(type, depth);
            methods.Add($"public static void {name}({Name(type)} value) {{ {guard} {body} }}");
        }
        return $"Results.{name}({expression})";
    }

    static bool IsNullable(Type type) => !type.IsValueType || Nullable.GetUnderlyingType(type) is not null;

    string Body(Type type, int depth)
    {
        const string ToString = "Result.Append(value.ToString());";

        if (type.IsPrimitive || type == typeof(string))
            return ToString;
        if (type.IsPointer || depth > MaxDepth)
            return Text("_");
        if (type.IsEnum)
            return Write(type.GetEnumUnderlyingType(), $"({Name(type.GetEnumUnderlyingType())})value") + ";";
        if (Nullable.GetUnderlyingType(type) is { } inner)
            return Write(inner, "value.Value", depth) + ";";
        // Their text would hide that a clock was read, or show a stack trace, which compiled programs lack.
        if (type == typeof(DateTime) || type == typeof(DateTimeOffset))
            return Write(typeof(long), "value.Ticks") + ";";
        if (type.IsAssignableTo(typeof(Exception)))
            return Write(typeof(string), "value.Message") + ";";
        if (Is(type, typeof(ImmutableArray<>)))
            return Sequence(type.GenericTypeArguments[0], "value.AsSpan()", depth);
        if (type == typeof(object))
            return Guarded(Dynamic(depth));
        if (Is(type, typeof(Memory<>)) || Is(type, typeof(ReadOnlyMemory<>)))
            return Sequence(type.GenericTypeArguments[0], "value.Span", depth);
        if (type.IsArray)
            return Sequence(type.GetElementType()!, "value", depth);
        if (Is(type, typeof(Span<>)) || Is(type, typeof(ReadOnlySpan<>)))
            return Sequence(type.GenericTypeArguments[0], "value", depth);

        int below = IsUsers(type) && !type.IsValueType ? depth + 1 : depth;
        Type[] faces = type.IsByRefLike ? [] : [type, .. type.GetInterfaces()];
        if (faces.FirstOrDefault(face => Is(face, typeof(IEnumerable<>)) && CanName(face)) is { } list)
            return Guarded(Sequence(list.GenericTypeArguments[0], $"({Name(list)})value", below));
        if (faces.Contains(typeof(IEnumerable)))
            return Guarded(Sequence(typeof(object), "(System.Collections.IEnumerable)value", below));
        if (Members(type) is [_, ..] members)
        {
            var writes = members.Select(member => Write(member.Type, $"value.@{member.Name}", below) + ";");
            return Text("(") + string.Join(Text(", "), writes) + Text(")");
        }
        return type.IsByRefLike && !OverridesToString(type) ? Text("_") : Guarded(ToString);
    }

    /// <summary>A value that cannot be read, such as a default <c>ArraySegment</c>, is no failure of its benchmark.</summary>
    static string Guarded(string statements) => $"try {{ {statements} }} catch (Exception) {{ {Text("unreadable")} }}";

    string Dynamic(int depth) => $$"""
        if (value is not string && value is System.Collections.IEnumerable sequence)
        {
            {{Sequence(typeof(object), "sequence", depth + 1)}}
            return;
        }
        Result.Append(value.ToString());
        """;

    string Sequence(Type element, string sequence, int depth) =>
        Sequence(element, body => $"foreach (var element in {sequence}) {{ {body} }}", depth);

    /// <param name="loop">Puts its statements in a loop over each <c>element</c>.</param>
    public string Sequence(Type element, Func<string, string> loop, int depth) => $$"""
        {{Text("[")}}
        bool isFirst = true;
        {{loop($"if (!isFirst) {Text(", ")} isFirst = false; {Write(element, "element", depth)};")}}
        {{Text("]")}}
        """;

    /// <summary>The parts of a tuple, or the stored public state of a type whose author wrote no ToString.</summary>
    static (string Name, Type Type)[] Members(Type type)
    {
        const BindingFlags Public = BindingFlags.Public | BindingFlags.Instance;
        bool isTuple = type.IsAssignableTo(typeof(ITuple)) || Is(type, typeof(KeyValuePair<,>));
        if (!isTuple && (!IsUsers(type) || type.IsAbstract || OverridesToString(type)))
            return [];
        var fields = type.GetFields(Public).Where(IsUsable).Select(field => (field.Name, Type: field.FieldType));
        var properties = type.GetProperties(Public)
            .Where(property => property.GetMethod is { IsPublic: true } getter && (isTuple || IsGenerated(getter)))
            .Where(IsUsable)
            .Select(property => (property.Name, Type: property.PropertyType));

        // A member comes before any that it hides. A fixed buffer has a type that cannot be named.
        return [.. fields.Concat(properties).DistinctBy(member => member.Name).Where(m => CanName(m.Type))];
    }

    static bool OverridesToString(Type type) =>
        type.GetMethod("ToString", []) is { } method && IsUsers(method.DeclaringType!) && !IsGenerated(method);

    static bool IsGenerated(MethodInfo method) => method.IsDefined(typeof(CompilerGeneratedAttribute));

    static bool IsUsable(MemberInfo member) => member.GetCustomAttribute<ObsoleteAttribute>() is not { IsError: true };

    static string Text(string text) => $"Result.Append(\"{text}\");";
}
