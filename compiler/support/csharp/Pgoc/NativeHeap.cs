using System.Numerics;

namespace Pgoc;

/// <summary>
/// <c>malloc</c> and its kin. Blocks come in powers of two and are reused; large ones go back to the kernel. The two
/// words before a user's bytes hold the block's start and its size.
/// </summary>
static unsafe class NativeHeap
{
    const int HeaderSize = 16, ChunkBits = 18;
    const nuint ChunkSize = 1 << ChunkBits, Largest = 1u << 31;

    [InlineArray(ChunkBits)]
    struct FreeLists { nint first; }

    static FreeLists free;

    public static void* Allocate(nuint size, nuint alignment = HeaderSize)
    {
        alignment = Math.Max(alignment, HeaderSize);
        if (size >> 16 > Largest || alignment > Largest)
            return null;
        nuint blockSize = BitOperations.RoundUpToPowerOf2(size + alignment);
        nuint block = blockSize < ChunkSize ? TakeSmall(blockSize) : Map(blockSize);
        if (block == 0)
            return null;
        var bytes = (nuint*)((block + alignment) & ~(alignment - 1));
        (bytes[-2], bytes[-1]) = (block, blockSize);
        return bytes;
    }

    public static void Free(void* bytes)
    {
        if (bytes == null)
            return;
        (nuint block, nuint size) = (((nuint*)bytes)[-2], ((nuint*)bytes)[-1]);
        if (size < ChunkSize)
            Release(block, size);
        else
            Linux.Invoke(Linux.Call.MUnmap, (nint)block, (nint)size);
    }

    public static void* Resize(void* bytes, nuint size, nuint alignment = HeaderSize)
    {
        void* resized = Allocate(size, alignment);
        if (resized != null && bytes != null)
        {
            nuint room = ((nuint*)bytes)[-2] + ((nuint*)bytes)[-1] - (nuint)bytes;
            NativeMemory.Copy(bytes, resized, Math.Min(size, room));
            Free(bytes);
        }
        return resized;
    }

    static nuint TakeSmall(nuint size)
    {
        ref nint list = ref free[BitOperations.Log2(size)];
        if (list == 0 && Map(ChunkSize) is not 0 and var chunk)
        {
            for (nuint offset = 0; offset < ChunkSize; offset += size)
                Release(chunk + offset, size);
        }
        nint block = list;
        list = block == 0 ? 0 : *(nint*)block;
        return (nuint)block;
    }

    static void Release(nuint block, nuint size)
    {
        ref nint list = ref free[BitOperations.Log2(size)];
        (*(nint*)block, list) = (list, (nint)block);
    }

    static nuint Map(nuint size)
    {
        const int ReadWrite = 0x3, PrivateAnonymous = 0x22;
        return (nuint)Math.Max(0, Linux.Invoke(Linux.Call.MMap, 0, (nint)size, ReadWrite, PrivateAnonymous, -1));
    }
}
