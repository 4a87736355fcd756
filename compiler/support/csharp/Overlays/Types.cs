using System.Reflection;

namespace Pgoc;

/// <summary>Identity, names and relations. Any member that is not here counts as reflection, and is refused.</summary>
[Overlay("System.RuntimeType")]
abstract unsafe class RuntimeTypeOverlay
{
    static RuntimeTypeOverlay ValueType = Of(typeof(ValueType)), ObjectType = Of(typeof(object)), StringType = Of(typeof(string));

    nint m_handle;

    /// <summary>
    /// For an enum, a handle to its names: this object lies in the image, so it cannot refer to the heap itself. For a
    /// class, the code of its finalizer, once an instance has been made.
    /// </summary>
    internal nint m_cache;

    internal Descriptor* Descriptor => (Descriptor*)m_handle;
    Identity* Identity => Descriptor->Identity;
    static RuntimeTypeOverlay Of(Type type) => Unsafe.As<RuntimeTypeOverlay>(type);
    static Type? TypeOf(Descriptor* type) => type == null ? null : type->Type;

    public string Name => TypeNames.Simple(Descriptor);
    public string? Namespace => TypeNames.Namespace(Descriptor);
    public string FullName => TypeNames.Full(Descriptor);
    public string AssemblyQualifiedName => TypeNames.Qualified(Descriptor);
    public override string ToString() => TypeNames.Display(Descriptor);

    public Assembly Assembly => Assemblies.Named(Identity->Assembly);
    public Type? BaseType => TypeOf(Identity->Base);
    public Type? DeclaringType => TypeOf(Identity->Enclosing);
    public Type? GetElementType() => HasElementTypeImpl() ? Descriptor->Element->Type : null;
    public int GetArrayRank() => IsArrayImpl() ? Identity->Rank : throw new ArgumentException("Must be an array type.");

    public bool IsEnum => IsActualEnum;
    public bool IsActualEnum => Identity->Has(TypeFlags.Enum);
    public bool IsActualInterface => Identity->IsInterface;
    public bool IsActualValueType => Identity->Has(TypeFlags.ValueType);
    public bool IsByRefLike => Identity->Has(TypeFlags.ByRefLike);
    public bool IsNullableOfT => Identity->Has(TypeFlags.Nullable);
    public bool IsSZArray => Identity->ElementType == CorElementType.Array;
    public bool IsFunctionPointer => Identity->ElementType == CorElementType.FunctionPointer;
    public bool IsValueTypeImpl() => IsActualValueType;
    public bool IsArrayImpl() => Identity->Rank > 0;
    public bool IsPointerImpl() => Identity->ElementType == CorElementType.Pointer;
    public bool IsByRefImpl() => Identity->ElementType == CorElementType.ByRef;
    public bool IsPrimitiveImpl() => Identity->IsNumber && !IsActualEnum;
    public bool IsCOMObjectImpl() => false;
    public bool HasElementTypeImpl() => Identity->HasElement;
    public CorElementType GetCorElementType() => IsActualEnum ? CorElementType.ValueType : Identity->ElementType;
    public TypeCode GetTypeCodeImpl() => TypeOverlay.GetRuntimeTypeCode(this);

    public TypeAttributes GetAttributeFlagsImpl() =>
        IsArrayImpl() ? TypeAttributes.Public | TypeAttributes.Sealed | TypeAttributes.Serializable : Identity->Attributes;

    public bool IsGenericType => Identity->Definition != null;
    public bool IsGenericTypeDefinition => Identity->Definition == Descriptor;
    public bool IsConstructedGenericType => IsGenericType && !IsGenericTypeDefinition;
    public bool ContainsGenericParameters => IsGenericTypeDefinition;
    public bool IsGenericParameter => false;
    public bool IsTypeDefinition => !IsConstructedGenericType && !HasElementTypeImpl() && !IsFunctionPointer;

    public Type GetGenericTypeDefinition() =>
        TypeOf(Identity->Definition) ?? throw new InvalidOperationException("This operation is only valid on generic types.");

    public Type[] GetGenericArguments()
    {
        if (IsGenericTypeDefinition)
            Runtime.Trap("it asks for the parameters of a generic definition, which is reflection");
        var arguments = new Type[Identity->Arguments.Count];
        for (int i = 0; i < arguments.Length; i++)
            arguments[i] = ((Descriptor*)Identity->Arguments[i])->Type;
        return arguments;
    }

    public bool IsAssignableFrom(Type? other) => other?.UnderlyingSystemType is Type type && (object)type is RuntimeTypeOverlay source
        && (source.Descriptor->CastsTo(Descriptor) || (IsNullableOfT && Descriptor->Element == source.Descriptor));

    public bool IsSubclassOf(Type type)
    {
        ArgumentNullException.ThrowIfNull(type);
        for (Descriptor* ancestor = Identity->Base; ancestor != null; ancestor = ancestor->Identity->Base)
        {
            if (ancestor->Type == type)
                return true;
        }
        return type == typeof(object) && Descriptor->Type != type;
    }

    // The library's own bodies work for these.
    public override extern bool Equals(object? other);
    public override extern int GetHashCode();
    public extern bool IsInstanceOfType(object? instance);
    public extern Type UnderlyingSystemType { get; }
    public extern RuntimeTypeHandle TypeHandle { get; }
    public extern MemberTypes MemberType { get; }
    public extern TypeHandle GetNativeTypeHandle();
    public extern nint GetUnderlyingNativeHandle();
    public extern string? GetEnumName(object value);
    public extern string[] GetEnumNames();
    public extern Array GetEnumValues();
    public extern Array GetEnumValuesAsUnderlyingType();
    public extern Type GetEnumUnderlyingType();
    public extern bool IsEnumDefined(object value);
    public static extern void ThrowMustBeEnum();
}

[Overlay("System.Type")]
abstract class TypeOverlay
{
    public static extern TypeCode GetRuntimeTypeCode(RuntimeTypeOverlay type);
}

[Overlay("System.RuntimeTypeHandle")]
struct RuntimeTypeHandleOverlay
{
    public extern RuntimeTypeHandleOverlay(RuntimeTypeOverlay type);
    public extern nint Value { get; }
    public extern bool Equals(RuntimeTypeHandle other);
    public override extern bool Equals(object? other);
    public override extern int GetHashCode();
}

[Overlay("System.Enum")]
abstract unsafe class EnumOverlay
{
    public static RuntimeTypeOverlay InternalGetUnderlyingType(RuntimeTypeOverlay type) => Unsafe.As<RuntimeTypeOverlay>(type.Descriptor->Element->Type);

    public static EnumInfo<TStorage> GetEnumInfo<TStorage>(RuntimeTypeOverlay type, bool withNames)
    {
        if (type.m_cache == 0)
            type.m_cache = Runtime.NewHandle(ReadMembers<TStorage>(type.Descriptor->Identity), null, HandleKind.Strong);
        return Unsafe.As<EnumInfo<TStorage>>(Runtime.TargetOf(type.m_cache))!;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static EnumInfo<TStorage> ReadMembers<TStorage>(Identity* type)
    {
        int count = type->EnumNames.Count;
        (var values, var names) = (new TStorage[count], new string[count]);
        // An insertion sort keeps the declared order of equal values, and costs no code for comparers.
        var keys = new ulong[count];
        for (int member = 0; member < count; member++)
        {
            int place = member;
            for (; place > 0 && keys[place - 1] > type->EnumValues[member]; place--)
                (keys[place], values[place], names[place]) = (keys[place - 1], values[place - 1], names[place - 1]);
            keys[place] = type->EnumValues[member];
            values[place] = Unsafe.Read<TStorage>(type->EnumValues + member);
            names[place] = Utf8.Read((byte*)type->EnumNames[member]);
        }
        bool isSequential = true;
        for (int i = 0; i < count; i++)
            isSequential &= keys[i] == (ulong)i;

        var info = Intrinsics.Allocate<EnumInfo<TStorage>>();
        (info.HasFlagsAttribute, info.ValuesAreSequentialFromZero) = (type->Has(TypeFlags.FlagsEnum), isSequential);
        (info.Values, info.Names) = (values, names);
        return info;
    }

    [Overlay("System.Enum+EnumInfo`1")]
    public abstract class EnumInfo<TStorage>
    {
        internal bool HasFlagsAttribute, ValuesAreSequentialFromZero;
        internal TStorage[] Values;
        internal string[] Names;
    }
}
