namespace Pgoc;

[Overlay("System.Array")]
abstract unsafe class ArrayOverlay
{
    public CorElementType GetCorElementTypeOfElementType() => Intrinsics.DescriptorOf(this)->Element->Identity->ElementType;
    public bool IsValueOfElementType(object value) => Intrinsics.DescriptorOf(value) == Intrinsics.DescriptorOf(this)->Element;

    public static Array InternalCreate(RuntimeTypeOverlay element, int rank, int* lengths, int* lowerBounds)
    {
        bool isPlain = rank == 1 && (lowerBounds == null || lowerBounds[0] == 0);
        for (int i = 0; element.Descriptor->Identity->Arrays[i] is not null and var candidate; i++)
        {
            Identity* array = ((Descriptor*)candidate)->Identity;
            if (array->Rank == rank && (array->ElementType == CorElementType.Array) == isPlain)
                return Create((Descriptor*)candidate, lengths, lowerBounds);
        }
        Runtime.Trap("it makes a kind of array of " + TypeNames.Display(element.Descriptor) + " that it never names, by reflection");
        return null!;
    }

    public static Array InternalCreateFromArrayType(RuntimeTypeOverlay type, int rank, int* lengths, int* lowerBounds) =>
        Create(Boxes.Constructed(type.Descriptor), lengths, lowerBounds);

    static Array Create(Descriptor* type, int* lengths, int* lowerBounds)
    {
        int rank = type->Identity->Rank;
        long count = 1;
        for (int dimension = 0; dimension < rank; dimension++)
            count = Math.Min(count * lengths[dimension], int.MaxValue);
        Array? array = Runtime.NewArray(type, count);
        if (array is null)
            Helpers.ThrowNoRoomForArray(count);
        var bounds = (int*)(Intrinsics.AddressOf(array) + Layout.ElementsOffset);
        for (int dimension = 0; dimension < rank && type->Identity->ElementType == CorElementType.MultiArray; dimension++)
            (bounds[dimension], bounds[rank + dimension]) = (lengths[dimension], lowerBounds == null ? 0 : lowerBounds[dimension]);
        return array!;
    }
}

static class ArrayKinds
{
    static bool isNeverSet;
    static Array? kept;

    /// <summary>Does nothing, but shows the compiler an array of that type being made.</summary>
    public static void Declare<TArray>()
    {
        if (isNeverSet)
            kept = Intrinsics.EmptyArray<TArray>();
    }
}

[Overlay("System.Runtime.InteropServices.MemoryMarshal")]
static unsafe class MemoryMarshalOverlay
{
    public static ref byte GetArrayDataReference(Array array) => ref Intrinsics.AddressOf(array)[Intrinsics.DescriptorOf(array)->BaseSize];
}

// The collector has no write barrier, so references are copied like any other bytes.
[Overlay("System.Buffer")]
static class BufferOverlay
{
    public static void BulkMoveWithWriteBarrier(ref byte to, ref byte from, nuint size) => Runtime.Move(ref to, ref from, size);
}

/// <summary>With one thread and no finalizers, the pool is a few spare arrays of each size.</summary>
[Overlay("System.Buffers.SharedArrayPool`1")]
abstract class SharedArrayPoolOverlay<T>
{
    public SharedArrayPoolOverlay() { }

    public T[] Rent(int minimumLength)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(minimumLength);
        int bucket = SpareArrays.BucketFor(minimumLength);
        if (minimumLength == 0 || bucket >= SpareArrays.BucketCount)
            return minimumLength == 0 ? [] : new T[minimumLength];
        return Unsafe.As<T[]>(SpareArrays<T>.Pool.Take(bucket)) ?? new T[SpareArrays.LengthIn(bucket)];
    }

    public void Return(T[] array, bool clearArray)
    {
        ArgumentNullException.ThrowIfNull(array);
        int bucket = SpareArrays.BucketFor(array.Length);
        if (array.Length == 0 || bucket >= SpareArrays.BucketCount)
            return;
        if (clearArray)
            Array.Clear(array);
        if (array.Length != SpareArrays.LengthIn(bucket))
            throw new ArgumentException("The buffer is not associated with this pool and may not be returned to it.", nameof(array));
        SpareArrays<T>.Pool.Put(bucket, array);
    }
}

static class SpareArrays<T>
{
    public static readonly SpareArrays Pool = new();
}

sealed class SpareArrays
{
    public const int BucketCount = 27;
    const int Depth = 4;

    readonly object?[] spares = new object?[BucketCount * Depth];
    readonly byte[] counts = new byte[BucketCount];

    public static int BucketFor(int length) => System.Numerics.BitOperations.Log2(((uint)length - 1) | 15) - 3;
    public static int LengthIn(int bucket) => 16 << bucket;

    public object? Take(int bucket)
    {
        if (counts[bucket] == 0)
            return null;
        int top = bucket * Depth + --counts[bucket];
        (object? array, spares[top]) = (spares[top], null);
        return array;
    }

    public void Put(int bucket, object array)
    {
        if (counts[bucket] < Depth)
            spares[bucket * Depth + counts[bucket]++] = array;
    }
}
