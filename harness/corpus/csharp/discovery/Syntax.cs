using System.Reflection;
using System.Runtime.CompilerServices;

/// <summary>Spells types and constants in C#.</summary>
static class Syntax
{
    // The core library may have another path, since only its links are resolved.
    static readonly string FrameworkFolder = Path.GetDirectoryName(typeof(Console).Assembly.Location)!;

    /// <summary>The assemblies of the types that have been spelt.</summary>
    public static HashSet<Assembly> Mentioned { get; } = [];

    /// <summary>Whether it holds the benchmarks or one of their libraries, and is not part of .NET itself.</summary>
    public static bool IsUsers(Assembly assembly) =>
        assembly.Location != "" && assembly != typeof(object).Assembly && Path.GetDirectoryName(assembly.Location) != FrameworkFolder;

    public static bool IsUsers(Type type) => IsUsers(type.Assembly);

    public static bool Is(Type type, Type definition) => type.IsGenericType && type.GetGenericTypeDefinition() == definition;

    static bool SharesInternals(Type type) =>
        type.Assembly.GetCustomAttributes<InternalsVisibleToAttribute>().Any(friend => friend.AssemblyName == "Driver");

    /// <summary>Whether the driver, which sees the benchmarks' internals, can mention the type.</summary>
    public static bool CanName(Type type)
    {
        if (type.HasElementType)
            return CanName(type.GetElementType()!);
        if (type.IsFunctionPointer)
            return false;
        bool isAccessible = type.IsNested
            ? (type.IsNestedPublic || (type.IsNestedAssembly && SharesInternals(type))) && CanName(type.DeclaringType!)
            : type.IsPublic || SharesInternals(type);
        return isAccessible && !type.Name.Contains('<') && type.GenericTypeArguments.All(CanName);
    }

    /// <summary>For people to read.</summary>
    public static string ShortName(Type type) => type.Name.Split('`')[0]
        + (type.IsGenericType ? $"<{string.Join(", ", type.GetGenericArguments().Select(ShortName))}>" : "");

    public static string Name(Type type)
    {
        if (type == typeof(void))
            return "void";
        if (type.IsByRef)
            return Name(type.GetElementType()!);
        // An open type, such as `List<>`, is spelt with nothing for each argument.
        if (type.IsGenericParameter)
            return "";
        if (type.IsPointer)
            return Name(type.GetElementType()!) + "*";

        // C# lists the ranks of a jagged array outermost first.
        string ranks = "";
        for (; type.IsArray; type = type.GetElementType()!)
            ranks += $"[{new string(',', type.GetArrayRank() - 1)}]";
        Mentioned.Add(type.Assembly);
        return (type.IsPointer ? Name(type) : Qualified(type, type.GetGenericArguments())) + ranks;
    }

    // A nested type's arguments begin with those of the types around it.
    static string Qualified(Type type, Type[] arguments)
    {
        int outerCount = type.DeclaringType?.GetGenericArguments().Length ?? 0;
        string scope =
            type.DeclaringType is { } outer ? Qualified(outer, arguments[..outerCount]) + "."
            : type.Namespace is { } space ? $"global::@{space.Replace(".", ".@")}."
            : "global::";
        Type[] own = arguments[outerCount..];
        return $"{scope}@{type.Name.Split('`')[0]}" + (own is [] ? "" : $"<{string.Join(", ", own.Select(Name))}>");
    }

    /// <summary>Creates an object. Required members that are given no value are left at their defaults.</summary>
    public static string New(Type type, IReadOnlyList<Value> members)
    {
        IEnumerable<string> required = type.GetMembers()
            .Where(member => member is not Type)
            .Where(member => member.IsDefined(typeof(RequiredMemberAttribute), false))
            .Select(member => member.Name)
            .Except(members.Select(value => value.Name));
        IEnumerable<string> initializers = members.Select(value => $"@{value.Name} = {value.Expression}")
            .Concat(required.Select(name => $"@{name} = default"));
        return $"new {Name(type)} {{ {string.Join(", ", initializers)} }}";
    }

    public static bool IsScalar(object? value) =>
        value is null or string or Enum or decimal || value.GetType().IsPrimitive;

    /// <summary>A scalar, or anything else that an attribute can hold.</summary>
    public static string Constant(object? value) => value switch
    {
        null => "null",
        bool truth => truth ? "true" : "false",
        char c => $"'{Escape(c)}'",
        string text => $"\"{string.Concat(text.Select(Escape))}\"",
        float number => $"(float)({Constant((double)number)})",
        double.NaN => "double.NaN",
        double.PositiveInfinity => "double.PositiveInfinity",
        double.NegativeInfinity => "double.NegativeInfinity",
        double number => $"{number:R}d",
        decimal number => $"{number}m",
        Enum choice => $"({Name(choice.GetType())})({choice:D})",
        Type type => $"typeof({Name(type)})",
        Array array => $"new {Name(array.GetType())} {{ {string.Join(", ", array.Cast<object?>().Select(Constant))} }}",
        _ => $"({Name(value.GetType())})({value})",
    };

    static string Escape(char c) => char.IsAsciiLetterOrDigit(c) ? c.ToString() : $"\\u{(int)c:x4}";
}
