using System.Reflection;

/// <summary>Reads BenchmarkDotNet's attributes. Each assembly has its own copy of them, so they go by name.</summary>
static class Attributes
{
    /// <summary>Private members are included so that a marked one is refused instead of overlooked.</summary>
    public const BindingFlags AllMembers = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance
        | BindingFlags.Static | BindingFlags.FlattenHierarchy;

    public static IEnumerable<Attribute> All(this MemberInfo member, string name) =>
        Attribute.GetCustomAttributes(member, inherit: true)
            .Where(attribute => attribute.GetType().FullName == $"BenchmarkDotNet.Attributes.{name}Attribute");

    public static Attribute? Find(this MemberInfo member, string name) => member.All(name).FirstOrDefault();

    public static T Get<T>(this Attribute attribute, string property) =>
        (T)attribute.GetType().GetProperty(property)!.GetValue(attribute)!;
}
