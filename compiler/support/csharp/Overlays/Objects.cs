namespace Pgoc;

[Overlay("System.Object")]
abstract unsafe class ObjectOverlay
{
    public new object MemberwiseClone()
    {
        Descriptor* type = Intrinsics.DescriptorOf(this);
        long length = type->ElementSize == 0 ? 0 : Unsafe.As<Array>(this).Length;
        object clone = type->ElementSize == 0 ? Runtime.NewObject(type) : Runtime.NewArray(type, length) ?? throw new OutOfMemoryException();
        Runtime.Move(ref Boxes.Contents(clone), ref Boxes.Contents(this), (nuint)(type->BaseSize - Layout.FieldsOffset + length * type->ElementSize));
        Finalizers.Watch(clone);
        return clone;
    }
}

[Overlay("System.Runtime.CompilerServices.RuntimeHelpers")]
static unsafe class RuntimeHelpersOverlay
{
    public static MethodTable* GetMethodTable(object instance) => (MethodTable*)Intrinsics.DescriptorOf(instance);

    public static object? Box(MethodTable* type, ref byte value) => Boxes.Make((Descriptor*)type, ref value);
    public static object? Box(ref byte value, RuntimeTypeHandle type) => Boxes.Make(Descriptor.Of(Type.GetTypeFromHandle(type)!), ref value);

    public static int TryGetHashCode(object? instance) => instance is null ? 0 : ObjectHeader.HashCode(instance);

    public static int GetHashCode(object? instance)
    {
        if (instance is null)
            return 0;
        ref int hash = ref ObjectHeader.HashCode(instance);
        return hash != 0 ? hash : hash = ObjectHeader.NextHashCode();
    }

    public static bool ContentEquals(object first, object second)
    {
        int size = (int)Intrinsics.DescriptorOf(first)->Identity->ValueSize;
        return MemoryMarshal.CreateSpan(ref Boxes.Contents(first), size).SequenceEqual(MemoryMarshal.CreateSpan(ref Boxes.Contents(second), size));
    }

    public static bool TryEnsureSufficientExecutionStack() => Startup.StackDepth < StackLimit.Usable;
}

static unsafe class ObjectHeader
{
    static uint hashesGiven;

    public static ref int HashCode(object instance) => ref ((int*)Intrinsics.AddressOf(instance))[-2];
    public static ref ushort LockCount(object instance) => ref ((ushort*)Intrinsics.AddressOf(instance))[-2];
    public static ref bool IsFinalizerSuppressed(object instance) => ref ((bool*)Intrinsics.AddressOf(instance))[-1];

    /// <summary>Positive, well spread, and the same in every run.</summary>
    public static int NextHashCode() => (int)((++hashesGiven * 0x9e3779b1) >> 6) + 1;
}

static unsafe class StackLimit
{
    const int Reserve = 256 * 1024, StackResource = 3;

    static long limit;

    public static long Usable
    {
        get
        {
            if (limit == 0)
            {
                ulong* softAndHard = stackalloc ulong[2];
                Linux.Invoke(Linux.Call.GetResourceLimit, StackResource, (nint)softAndHard);
                limit = (long)Math.Min(softAndHard[0], int.MaxValue);
            }
            return limit - Reserve;
        }
    }
}

[Overlay("System.String")]
abstract class StringOverlay
{
    public static string FastAllocateString(nint length) => Intrinsics.NewString(length);

    public static string Intern(string str)
    {
        ArgumentNullException.ThrowIfNull(str);
        return InternPool.Strings.TryAdd(str, str) ? str : InternPool.Strings[str];
    }

    public static string? IsInterned(string str)
    {
        ArgumentNullException.ThrowIfNull(str);
        return InternPool.Strings.GetValueOrDefault(str);
    }
}

static class InternPool
{
    public static readonly Dictionary<string, string> Strings = Literals();

    static Dictionary<string, string> Literals()
    {
        Dictionary<string, string> literals = new() { [""] = "" };
        for (int i = 0; Runtime.Literal(i) is string literal; i++)
            literals[literal] = literal;
        return literals;
    }
}

[Overlay("System.Exception")]
abstract class ExceptionOverlay
{
    string? _source;

    public string? Source => _source;

    public static bool IsImmutableAgileException(Exception exception) => false;
    public static string GetMessageFromNativeResources(MessageKind kind) => kind switch
    {
        MessageKind.OutOfMemory => "Insufficient memory to continue the execution of the program.",
        MessageKind.ThreadInterrupted => "Thread was interrupted from a waiting state.",
        _ => "Thread was being aborted.",
    };

    // Exceptions have no stack traces.
    public string GetStackTrace() => "";
    public void SetCurrentStackTrace() { }
    public DispatchState CaptureDispatchState() => default;
    public void RestoreDispatchState(ref DispatchState state) { }

    [Overlay("System.Exception+DispatchState")]
    public struct DispatchState;

    [Overlay("System.Exception+ExceptionMessageKind")]
    public enum MessageKind { ThreadInterrupted = 2, OutOfMemory = 3 }
}
