using System.Reflection;

namespace Pgoc;

// These two mirror the structs of the same names in pgoc_abi, which documents their fields.

unsafe struct Descriptor
{
    public uint ElementSize, BaseSize, ReferenceCount;
    uint references, supertypes, element, typeObject, identity;

    public Descriptor* Element => (Descriptor*)element;
    public Type Type => Unsafe.As<Type>(Intrinsics.ObjectAt((void*)typeObject))!;
    public Identity* Identity => (Identity*)identity;

    public static Descriptor* Of(Type type) => Unsafe.As<RuntimeTypeOverlay>(type).Descriptor;

    public bool CastsTo(Descriptor* target)
    {
        for (uint* supertype = (uint*)supertypes; *supertype != 0; supertype++)
        {
            if (*supertype == (nuint)target)
                return true;
        }
        return false;
    }
}

unsafe struct Identity
{
    public TypeFlags Flags;
    public TypeAttributes Attributes;
    uint elementType;
    public int Rank;
    public uint ValueSize;
    uint name, @namespace, assembly, @base, enclosing, definition, arguments, parameterNames, enumNames, enumValues, arrays;

    public CorElementType ElementType => (CorElementType)elementType;
    public string Name => Utf8.Read((byte*)name);
    public string Namespace => Utf8.Read((byte*)@namespace);
    public string Assembly => Utf8.Read((byte*)assembly);
    public string ParameterNames => Utf8.Read((byte*)parameterNames);
    public Descriptor* Base => (Descriptor*)@base;
    public Descriptor* Enclosing => (Descriptor*)enclosing;
    public Descriptor* Definition => (Descriptor*)definition;
    public AddressList Arrays => new((uint*)arrays);
    public AddressList Arguments => new((uint*)arguments);
    public AddressList EnumNames => new((uint*)enumNames);
    public ulong* EnumValues => (ulong*)enumValues;

    public bool Has(TypeFlags flag) => (Flags & flag) != 0;
    public bool IsInterface => (Attributes & TypeAttributes.Interface) != 0;

    /// <summary>True of enums as well.</summary>
    public bool IsNumber => ElementType is (>= CorElementType.Boolean and <= CorElementType.Double) or CorElementType.IntPtr or CorElementType.UIntPtr;

    /// <summary>An array, pointer or reference, as opposed to a type with a name of its own.</summary>
    public bool HasElement => Rank > 0 || ElementType is CorElementType.Pointer or CorElementType.ByRef;
}

enum TypeFlags : uint
{
    ValueType = 1 << 0,
    Enum = 1 << 1,
    FlagsEnum = 1 << 2,
    Nullable = 1 << 3,
    ByRefLike = 1 << 4,
    Constructed = 1 << 5,
    KeepsSizeWhenMarshalled = 1 << 6,
}

/// <summary>Addresses of 32 bits, ended by a zero.</summary>
readonly unsafe struct AddressList(uint* first)
{
    public void* this[int index] => (void*)first[index];

    public int Count
    {
        get
        {
            int count = 0;
            while (first[count] != 0)
                count++;
            return count;
        }
    }
}

[Overlay("System.Reflection.CorElementType")]
enum CorElementType : byte
{
    Boolean = 0x02,
    Double = 0x0d,
    Pointer = 0x0f,
    ByRef = 0x10,
    ValueType = 0x11,
    MultiArray = 0x14,
    IntPtr = 0x18,
    UIntPtr = 0x19,
    FunctionPointer = 0x1b,
    Array = 0x1d,
}
