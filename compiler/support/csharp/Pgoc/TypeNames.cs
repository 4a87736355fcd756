namespace Pgoc;

/// <summary>The ways in which CoreCLR spells a type.</summary>
static unsafe class TypeNames
{
    /// <summary><c>List`1</c></summary>
    public static string Simple(Descriptor* type) => type->Identity->HasElement ? Simple(type->Element) + Suffix(type) : Own(type);

    /// <summary><c>Ns.Outer+List`1[System.Int32]</c></summary>
    public static string Display(Descriptor* type) => type->Identity->HasElement ? Display(type->Element) + Suffix(type) : Path(type) + Arguments(type);

    /// <summary><c>Ns.List`1</c>, or only its own name if it is nested.</summary>
    public static string Declared(Descriptor* type) => type->Identity->Enclosing == null ? Path(type) : Own(type);

    /// <summary>As <see cref="Declared"/>, with type arguments.</summary>
    public static string InMessage(Descriptor* type) =>
        type->Identity->HasElement ? InMessage(type->Element) + Suffix(type) : Declared(type) + Arguments(type);

    /// <summary><c>Ns.Outer+List`1[[System.Int32, System.Private.CoreLib, Version=…]]</c></summary>
    public static string Full(Descriptor* type)
    {
        if (type->Identity->HasElement)
            return Full(type->Element) + Suffix(type);
        AddressList arguments = type->Identity->Arguments;
        string text = Path(type);
        for (int i = 0; i < arguments.Count; i++)
            text += (i == 0 ? "[[" : "],[") + Qualified((Descriptor*)arguments[i]);
        return arguments.Count == 0 ? text : text + "]]";
    }

    public static string Qualified(Descriptor* type) => Full(type) + ", " + type->Identity->Assembly;

    public static string? Namespace(Descriptor* type) =>
        type->Identity->HasElement ? Namespace(type->Element)
        : type->Identity->ElementType != CorElementType.FunctionPointer && type->Identity->Namespace is { Length: > 0 } name ? name
        : null;

    static string Own(Descriptor* type) => type->Identity->ElementType == CorElementType.FunctionPointer ? "" : type->Identity->Name;

    static string Path(Descriptor* type) =>
        type->Identity->Enclosing != null ? Path(type->Identity->Enclosing) + "+" + Own(type)
        : Namespace(type) is string name ? name + "." + Own(type)
        : Own(type);

    static string Arguments(Descriptor* type)
    {
        if (type->Identity->Definition == type)
            return "[" + type->Identity->ParameterNames + "]";
        AddressList arguments = type->Identity->Arguments;
        string text = "";
        for (int i = 0; i < arguments.Count; i++)
            text += (i == 0 ? "[" : ",") + Display((Descriptor*)arguments[i]);
        return arguments.Count == 0 ? text : text + "]";
    }

    static string Suffix(Descriptor* type) => type->Identity->ElementType switch
    {
        CorElementType.Pointer => "*",
        CorElementType.ByRef => "&",
        CorElementType.MultiArray when type->Identity->Rank == 1 => "[*]",
        _ => "[" + new string(',', type->Identity->Rank - 1) + "]",
    };
}
