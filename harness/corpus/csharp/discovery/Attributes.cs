using System.Reflection;

/// <summary>Reads BenchmarkDotNet's attributes. They may be its own or the stand-in's, so they go by name.</summary>
static class Attributes
{
    /// <summary>Private members are included so that a marked one is refused instead of overlooked.</summary>
    public const BindingFlags AllMembers = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance
        | BindingFlags.Static | BindingFlags.FlattenHierarchy;

    static readonly List<Assembly> homes = [];

    /// <summary>Looks for the attributes in these assemblies from here on.</summary>
    public static void FindIn(IEnumerable<Assembly> assemblies) =>
        homes.AddRange(assemblies.Where(assembly => TypeIn(assembly, "Benchmark") is not null));

    static Type? TypeIn(Assembly assembly, string name) => assembly.GetType($"BenchmarkDotNet.Attributes.{name}Attribute");

    // One assembly may forward to another.
    static IEnumerable<Type> Types(string name) => homes.Select(home => TypeIn(home, name)).OfType<Type>().Distinct();

    /// <summary>Unlike <see cref="All"/>, it runs no constructor of the user's.</summary>
    public static bool Has(this MemberInfo member, string name) =>
        Types(name).Any(type => Attribute.IsDefined(member, type, inherit: true));

    /// <summary>Includes those of derived classes.</summary>
    public static IEnumerable<Attribute> All(this MemberInfo member, string name) =>
        Types(name).SelectMany(type => Attribute.GetCustomAttributes(member, type, inherit: true));

    public static Attribute? Find(this MemberInfo member, string name) => member.All(name).FirstOrDefault();

    /// <summary>A derived class may hide the property, and an older BenchmarkDotNet may lack it.</summary>
    public static T? Get<T>(this Attribute attribute, string property)
    {
        Type type = attribute.GetType();
        while (type.Namespace != "BenchmarkDotNet.Attributes")
            type = type.BaseType!;
        return (T?)type.GetProperty(property)?.GetValue(attribute);
    }
}
