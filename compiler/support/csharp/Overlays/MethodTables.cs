// A descriptor passes for CoreCLR's MethodTable, so the library's own code for arrays, enums and boxes runs unchanged.

namespace Pgoc;

[Overlay("System.Runtime.CompilerServices.MethodTable")]
unsafe struct MethodTable
{
    Descriptor* Self => (Descriptor*)Unsafe.AsPointer(ref this);

    public bool HasComponentSize => Self->ElementSize != 0;
    public bool ContainsGCPointers => Self->ReferenceCount != 0;
    public bool HasFinalizer => false;
    public bool IsSzArray => Self->BaseSize == Layout.ElementsOffset;
    public int MultiDimensionalArrayRank => (int)(Self->BaseSize - Layout.ElementsOffset) / 8;
    public bool IsInterface => Self->Identity->IsInterface;
    public bool IsValueType => Self->Identity->Has(TypeFlags.ValueType);
    public bool IsNullable => Self->Identity->Has(TypeFlags.Nullable);
    public bool IsPrimitive => Self->Identity->IsNumber;
    public bool IsTruePrimitive => IsPrimitive && !Self->Identity->Has(TypeFlags.Enum);

    public CorElementType GetPrimitiveCorElementType() => Self->Identity->ElementType;
    public uint GetNumInstanceFieldBytes() => Self->BaseSize - Layout.FieldsOffset;
    public uint GetNumInstanceFieldBytesIfContainsGCPointers() => GetNumInstanceFieldBytes();

    public TypeHandle GetArrayElementTypeHandle()
    {
        bool isPointer = Self->Element->Identity->ElementType is CorElementType.Pointer or CorElementType.FunctionPointer;
        return new((byte*)Self->Element + (isPointer ? TypeHandle.PointerTag : 0));
    }
}

static class Layout
{
    public const int FieldsOffset = 8, ElementsOffset = 16;
}

[Overlay("System.Runtime.CompilerServices.TypeHandle")]
unsafe struct TypeHandle
{
    /// <summary>How the library tells a pointer type from one with a method table.</summary>
    public const int PointerTag = 2;

    void* m_asTAddr;

    public extern TypeHandle(void* address);

    Descriptor* Descriptor => (Descriptor*)((nint)m_asTAddr & ~PointerTag);

    public static TypeHandle TypeHandleOf<T>() => new(Intrinsics.DescriptorOf<T>());
    public bool CanCastTo(TypeHandle target) => Descriptor->CastsTo(target.Descriptor);
}

[Overlay("System.Runtime.CompilerServices.CastHelpers")]
static unsafe class CastHelpersOverlay
{
    public static object? IsInstanceOfAny(void* type, object? instance)
    {
        var target = (Descriptor*)type;
        target = target->Identity->Has(TypeFlags.Nullable) ? target->Element : target;
        return instance is not null && Intrinsics.DescriptorOf(instance)->CastsTo(target) ? instance : null;
    }

    public static object? ChkCastAny(void* type, object? instance) =>
        instance is null ? null : IsInstanceOfAny(type, instance) ?? throw Helpers.InvalidCast(Intrinsics.DescriptorOf(instance), (Descriptor*)type);

    public static void Unbox_Nullable(ref byte destination, MethodTable* type, object? instance)
    {
        var nullable = (Descriptor*)type;
        Runtime.Fill(ref destination, 0, nullable->Identity->ValueSize);
        if (ChkCastAny(type, instance) is null)
            return;
        destination = 1;
        Runtime.Move(ref Boxes.ValueIn(nullable, ref destination), ref Boxes.Contents(instance!), nullable->Element->Identity->ValueSize);
    }
}

/// <summary>Boxes of a type that is known only by its descriptor.</summary>
static unsafe class Boxes
{
    public static ref byte Contents(object box) => ref Intrinsics.AddressOf(box)[Layout.FieldsOffset];

    /// <summary>A nullable's value lies at its alignment, and only one alignment gives the nullable its size.</summary>
    public static ref byte ValueIn(Descriptor* type, ref byte nullable)
    {
        uint alignment = 1, size = type->Element->Identity->ValueSize;
        while (alignment + ((size + alignment - 1) & ~(alignment - 1)) < type->Identity->ValueSize)
            alignment *= 2;
        return ref Unsafe.Add(ref nullable, alignment);
    }

    public static object? Make(Descriptor* type, ref byte value)
    {
        if (type->Identity->Has(TypeFlags.Nullable))
            return value == 0 ? null : Make(type->Element, ref ValueIn(type, ref value));
        object box = Runtime.NewObject(Constructed(type));
        Runtime.Move(ref Contents(box), ref value, type->Identity->ValueSize);
        return box;
    }

    /// <summary>Only a type that the compiler saw being made has its virtual slots filled.</summary>
    public static Descriptor* Constructed(Descriptor* type)
    {
        if (!type->Identity->Has(TypeFlags.Constructed))
            Runtime.Trap("it makes an instance of " + TypeNames.Display(type) + " by reflection");
        return type;
    }
}
