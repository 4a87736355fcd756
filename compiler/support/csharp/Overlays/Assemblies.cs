// An assembly has an identity and a name. Resources.cs has its embedded resources.

using System.Reflection;

namespace Pgoc;

static class Assemblies
{
    static readonly Dictionary<string, RuntimeAssemblyOverlay> known = [];

    public static Assembly Named(string fullName)
    {
        if (!known.TryGetValue(fullName, out RuntimeAssemblyOverlay? assembly))
            (known[fullName] = assembly = Intrinsics.Allocate<RuntimeAssemblyOverlay>()).m_fullname = fullName;
        return Unsafe.As<Assembly>(assembly);
    }
}

[Overlay("System.Reflection.RuntimeAssembly")]
abstract class RuntimeAssemblyOverlay
{
    internal string m_fullname;

    public string FullName => m_fullname;
    public AssemblyName GetName(bool copiedName) => new(m_fullname);
}

[Overlay("System.Reflection.Assembly")]
abstract class AssemblyOverlay
{
    public extern string FullName { get; }
    public extern AssemblyName GetName();
    public extern AssemblyName GetName(bool copiedName);
    public override extern string ToString();
    public override extern bool Equals(object? other);
    public override extern int GetHashCode();
    public static extern bool operator ==(AssemblyOverlay? left, AssemblyOverlay? right);
    public static extern bool operator !=(AssemblyOverlay? left, AssemblyOverlay? right);
}

// The compiler looks strings up, so a manager needs no state.
[Overlay("System.Resources.ResourceManager")]
abstract class ResourceManagerOverlay
{
    public ResourceManagerOverlay(string baseName, Assembly assembly) { }
    public ResourceManagerOverlay(Type source) { }
}
