// Reads a .mibc file with System.Reflection.Metadata, and prints a line for each record. Every method that the file
// names must exist, with that very signature, in the framework or in the program.
//
//     read_mibc PROFILE PROGRAM

using System.Collections.Immutable;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

Assembly.LoadFrom(args[1]);
using PEReader file = new(File.OpenRead(args[0]));
MetadataReader metadata = file.GetMetadataReader();
Types types = new();
var bodies = metadata.MethodDefinitions.ToDictionary(it => metadata.GetString(metadata.GetMethodDefinition(it).Name), Operands);
Console.WriteLine("config " + string.Join(" ", bodies["MibcConfig"]));

foreach (object[] group in bodies["AssemblyDictionary"].Chunk(2))
{
    Queue<object> data = new(Operands((MethodDefinitionHandle)(EntityHandle)group[1]));
    while (data.TryDequeue(out object? method))
    {
        Expect("InstrumentationDataStart", data.Dequeue());
        while (data.Peek() is int)
        {
            Expect(15, data.Dequeue());
            int offset = (int)data.Dequeue(), kind = (int)data.Dequeue(), count = (int)data.Dequeue(), other = (int)data.Dequeue();
            var values = Enumerable.Range(0, count).Select(_ => Show(data.Dequeue())).CountBy(value => value);
            Console.WriteLine($"{group[0]} {Show(method)} +{offset} {kind}: {string.Join(", ", values.Select(it => $"{it.Value} x {it.Key}"))}");
        }
        Expect("InstrumentationDataEnd", data.Dequeue());
    }
}

static void Expect(object wanted, object found)
{
    if (!wanted.Equals(found))
        throw new InvalidDataException($"{found} where {wanted} belongs");
}

List<object> Operands(MethodDefinitionHandle method)
{
    BlobReader il = file.GetMethodBody(metadata.GetMethodDefinition(method).RelativeVirtualAddress).GetILReader();
    List<object> operands = [];
    while (il.RemainingBytes > 0)
    {
        switch ((ILOpCode)il.ReadByte())
        {
            case ILOpCode.Ldtoken: operands.Add(MetadataTokens.EntityHandle(il.ReadInt32())); break;
            case ILOpCode.Ldstr: operands.Add(metadata.GetUserString((UserStringHandle)MetadataTokens.Handle(il.ReadInt32()))); break;
            case ILOpCode.Ldc_i4: operands.Add(il.ReadInt32()); break;
            case ILOpCode.Ldc_i4_s: operands.Add((int)il.ReadSByte()); break;
            case >= ILOpCode.Ldc_i4_0 and <= ILOpCode.Ldc_i4_8 and var code: operands.Add((int)code - (int)ILOpCode.Ldc_i4_0); break;
            case ILOpCode.Pop or ILOpCode.Ret: break;
            case var code: throw new InvalidDataException($"{code} has no place in a profile");
        }
    }
    return operands;
}

string Show(object value) => value switch
{
    EntityHandle { Kind: HandleKind.MemberReference } method => ShowMethod((MemberReferenceHandle)method),
    EntityHandle { Kind: HandleKind.MethodSpecification } handle when metadata.GetMethodSpecification((MethodSpecificationHandle)handle) is var method =>
        $"{Show(method.Method)}[{string.Join(",", method.DecodeSignature(types, null))}]",
    EntityHandle type => TypeOf(type).ToString(),
    _ => value.ToString()!,
};

string ShowMethod(MemberReferenceHandle handle)
{
    MemberReference reference = metadata.GetMemberReference(handle);
    Type owner = TypeOf(reference.Parent), definition = owner.IsGenericType ? owner.GetGenericTypeDefinition() : owner;
    string name = metadata.GetString(reference.Name);
    bool Matches(MethodBase method)
    {
        MethodSignature<Type> signature;
        try
        {
            signature = reference.DecodeMethodSignature(types, method);
        }
        catch (ArgumentException)
        {
            // Another overload's type parameters need not meet this one's constraints.
            return false;
        }
        return signature.Header.IsInstance != method.IsStatic
            && signature.ReturnType == ((method as MethodInfo)?.ReturnType ?? typeof(void))
            && signature.ParameterTypes.SequenceEqual(method.GetParameters().Select(it => it.ParameterType));
    }
    int arity = metadata.GetBlobReader(reference.Signature) is var blob && blob.ReadSignatureHeader().IsGeneric ? blob.ReadCompressedInteger() : 0;
    var namesakes = definition.GetMember(name, (BindingFlags)0x3e).OfType<MethodBase>();
    Expect(true, namesakes.Where(it => (it.IsGenericMethod ? it.GetGenericArguments().Length : 0) == arity).Any(Matches));
    return $"{owner}:{name}";
}

Type TypeOf(EntityHandle type) => type.Kind == HandleKind.TypeReference
    ? types.GetTypeFromReference(metadata, (TypeReferenceHandle)type, 0)
    : types.GetTypeFromSpecification(metadata, null, (TypeSpecificationHandle)type, 0);

class Types : ISignatureTypeProvider<Type, MethodBase?>
{
    public Type GetTypeFromReference(MetadataReader reader, TypeReferenceHandle handle, byte rawTypeKind)
    {
        TypeReference type = reader.GetTypeReference(handle);
        string name = reader.GetString(type.Name), space = reader.GetString(type.Namespace);
        if (type.ResolutionScope.Kind == HandleKind.TypeReference)
            return GetTypeFromReference(reader, (TypeReferenceHandle)type.ResolutionScope, 0).GetNestedType(name, (BindingFlags)0x30)!;
        string home = reader.GetString(reader.GetAssemblyReference((AssemblyReferenceHandle)type.ResolutionScope).Name);
        Assembly assembly = (home, name) is ("System.Private.Canon", "__Canon") ? typeof(object).Assembly : Assembly.Load(home);
        return assembly.GetType(space == "" ? name : $"{space}.{name}", throwOnError: true)!;
    }

    public Type GetTypeFromSpecification(MetadataReader reader, MethodBase? method, TypeSpecificationHandle handle, byte kind) =>
        reader.GetTypeSpecification(handle).DecodeSignature(this, method);

    public Type GetPrimitiveType(PrimitiveTypeCode code) => Type.GetType($"System.{code}")!;
    public Type GetGenericInstantiation(Type generic, ImmutableArray<Type> arguments) => generic.MakeGenericType([.. arguments]);
    public Type GetGenericTypeParameter(MethodBase? method, int index) => method!.DeclaringType!.GetGenericArguments()[index];
    public Type GetGenericMethodParameter(MethodBase? method, int index) => method!.GetGenericArguments()[index];
    public Type GetSZArrayType(Type element) => element.MakeArrayType();
    public Type GetArrayType(Type element, ArrayShape shape) => element.MakeArrayType(shape.Rank);
    public Type GetByReferenceType(Type element) => element.MakeByRefType();
    public Type GetPointerType(Type element) => element.MakePointerType();
    public Type GetModifiedType(Type modifier, Type type, bool isRequired) => type;
    public Type GetPinnedType(Type element) => throw new InvalidDataException();
    public Type GetFunctionPointerType(MethodSignature<Type> signature) => throw new InvalidDataException();
    public Type GetTypeFromDefinition(MetadataReader reader, TypeDefinitionHandle handle, byte kind) => throw new InvalidDataException();
}
