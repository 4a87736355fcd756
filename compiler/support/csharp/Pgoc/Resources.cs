using System.Reflection;

namespace Pgoc;

/// <summary>
/// <c>Assembly</c>'s methods for embedded resources. The compiler sends calls here from outside the class library, so
/// only a program that asks for a resource holds any.
/// </summary>
static unsafe class Resources
{
    public static Stream? GetManifestResourceStream(Assembly assembly, string name)
    {
        ArgumentNullException.ThrowIfNull(name, paramName: null);
        if (name.Length == 0)
            throw new ArgumentException("String cannot have zero length.");
        for (Entry entry = new(assembly); entry.MoveNext();)
        {
            if (entry.Name == name)
                return new UnmanagedMemoryStream(entry.Bytes, entry.Length);
        }
        return null;
    }

    public static Stream? GetManifestResourceStream(Assembly assembly, Type? type, string? name)
    {
        if (name is null)
            ArgumentNullException.ThrowIfNull(type);
        string? prefix = type?.Namespace;
        return GetManifestResourceStream(assembly, prefix is null || name is null ? prefix + name : prefix + "." + name);
    }

    public static string[] GetManifestResourceNames(Assembly assembly)
    {
        List<string> names = [];
        for (Entry entry = new(assembly); entry.MoveNext();)
            names.Add(entry.Name);
        return [.. names];
    }

    /// <summary>Walks the resources of one assembly in the table, which <c>pgoc_types</c> describes.</summary>
    struct Entry(Assembly assembly)
    {
        readonly string? owner = assembly.FullName;
        byte* next = Intrinsics.ResourceTable();

        public string Name = "";
        public byte* Bytes;
        public int Length;

        public bool MoveNext()
        {
            while (*next != 0)
            {
                bool isWanted = ReadText() == owner;
                Name = ReadText();
                Length = *(int*)next;
                Bytes = next + sizeof(int);
                next = Bytes + Length;
                if (isWanted)
                    return true;
            }
            return false;
        }

        string ReadText()
        {
            string text = Utf8.Read(next);
            while (*next++ != 0) { }
            return text;
        }
    }
}
