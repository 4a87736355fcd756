namespace Pgoc;

/// <summary>The compiler replaces each call of these.</summary>
static unsafe class Intrinsics
{
    public static extern Descriptor* DescriptorOf<T>();
    public static extern Descriptor* DescriptorOf(object instance);

    /// <summary>Objects never move, and any pointer into one keeps it alive.</summary>
    public static extern byte* AddressOf(object? instance);
    public static extern object? ObjectAt(void* address);

    public static extern ulong MultiplyHigh(ulong left, ulong right);

    public static extern string NewString(nint length);

    /// <summary>A zeroed instance, on which no constructor has run.</summary>
    public static extern T Allocate<T>();

    /// <summary>The same, of the model's generic class with the source's type arguments in place of its first ones.</summary>
    public static extern object AllocateOver<TModel, TSource>();

    /// <summary>Calls the constructor that takes no arguments.</summary>
    public static extern T New<T>();

    /// <summary>The entry point for a multicast delegate of the same type.</summary>
    public static extern nint MulticastCode(object @delegate);

    /// <summary>Calls the visitor's <c>Visit&lt;TField&gt;(ref TField, ref TField)</c> for each field of a struct.</summary>
    public static extern void VisitFields<T, TVisitor>(ref TVisitor visitor, ref T first, ref T second);

    /// <summary>Whether two structs of the type are equal, by default, exactly when their bytes are.</summary>
    public static extern bool CanCompareBits<T>();
    /// <summary>Whether it is a struct with no <c>GetHashCode</c> of its own.</summary>
    public static extern bool HasDefaultHashCode<T>();
    public static extern bool IsInlineArray<T>();

    /// <summary>An array of that type, which may have any rank.</summary>
    public static extern Array EmptyArray<TArray>();

    /// <summary>The properties in the program's runtimeconfig.json: each name and each value, ended by a zero.</summary>
    public static extern string ConfigProperties();

    public static extern byte* ResourceTable();

    /// <summary>Leaves the exit code alone if <c>Main</c> returns nothing.</summary>
    public static extern void CallMain(string[]? arguments, ref int exitCode);
    public static extern bool MainTakesArguments();
}
