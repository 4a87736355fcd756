using System.Collections;
using System.Collections.Immutable;
using System.Reflection;
using System.Runtime.CompilerServices;

/// <summary>
/// Writes the methods that turn returned values into text, one for each static type. ToString alone would pass any
/// array or list as correct, since it gives only their type's name.
/// </summary>
class ResultWriter
{
    /// <summary>How far references between the program's own objects are followed. They may form cycles.</summary>
    const int MaxDepth = 4;

    readonly Dictionary<(Type, int Depth), string> names = [];

    public List<string> Methods { get; } = [];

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
            Methods.Add($"public static void {name}({Syntax.Name(type)} value) {{ {guard} {body} }}");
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
            return Write(type.GetEnumUnderlyingType(), $"({Syntax.Name(type.GetEnumUnderlyingType())})value") + ";";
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
            return Dynamic(depth);
        if (Is(type, typeof(Memory<>)) || Is(type, typeof(ReadOnlyMemory<>)))
            return Sequence(type.GenericTypeArguments[0], "value.Span", depth);
        if (type.IsArray)
            return Sequence(type.GetElementType()!, "value", depth);
        if (Is(type, typeof(Span<>)) || Is(type, typeof(ReadOnlySpan<>)))
            return Sequence(type.GenericTypeArguments[0], "value", depth);

        int below = Syntax.IsUsers(type) && !type.IsValueType ? depth + 1 : depth;
        if (type.GetInterfaces().Prepend(type).FirstOrDefault(face => Is(face, typeof(IEnumerable<>))) is { } list)
            return Sequence(list.GenericTypeArguments[0], $"({Syntax.Name(list)})value", below);
        if (type.IsAssignableTo(typeof(IEnumerable)))
            return Sequence(typeof(object), "value", below);
        if (Members(type) is [_, ..] members)
        {
            var writes = members.Select(member => Write(member.Type, $"value.@{member.Name}", below) + ";");
            return Text("(") + string.Join(Text(", "), writes) + Text(")");
        }
        return type.IsByRefLike && !OverridesToString(type) ? Text("_") : ToString;
    }

    string Dynamic(int depth) => $$"""
        if (value is not string && value is System.Collections.IEnumerable sequence)
        {
            {{Sequence(typeof(object), "sequence", depth + 1)}}
            return;
        }
        Result.Append(value.ToString());
        """;

    string Sequence(Type element, string sequence, int depth) => $$"""
        {{Text("[")}}
        bool isFirst = true;
        foreach (var element in {{sequence}})
        {
            if (!isFirst) {{Text(", ")}}
            isFirst = false;
            {{Write(element, "element", depth)}};
        }
        {{Text("]")}}
        """;

    /// <summary>The parts of a tuple, or the stored public state of a type whose author wrote no ToString.</summary>
    static (string Name, Type Type)[] Members(Type type)
    {
        const BindingFlags Public = BindingFlags.Public | BindingFlags.Instance;
        bool isTuple = type.IsAssignableTo(typeof(ITuple)) || Is(type, typeof(KeyValuePair<,>));
        if (!isTuple && (!Syntax.IsUsers(type) || type.IsAbstract || OverridesToString(type)))
            return [];
        var fields = type.GetFields(Public).Select(field => (field.Name, Type: field.FieldType));
        var properties = type.GetProperties(Public)
            .Where(property => property.GetMethod is { IsPublic: true } getter && (isTuple || IsGenerated(getter)))
            .Select(property => (property.Name, Type: property.PropertyType));

        // A member comes before any that it hides. A fixed buffer has a type that cannot be named.
        return [.. fields.Concat(properties).DistinctBy(member => member.Name).Where(m => Syntax.CanName(m.Type))];
    }

    static bool OverridesToString(Type type) =>
        type.GetMethod("ToString", []) is { } method && Syntax.IsUsers(method.DeclaringType!) && !IsGenerated(method);

    static bool IsGenerated(MethodInfo method) => method.IsDefined(typeof(CompilerGeneratedAttribute));

    static bool Is(Type type, Type definition) => type.IsGenericType && type.GetGenericTypeDefinition() == definition;

    static string Text(string text) => $"Result.Append(\"{text}\");";
}
