// With hardware intrinsics off, the library copies and searches an element at a time. These use the runtime's vectors.

namespace Pgoc;

[Overlay("System.SpanHelpers")]
static class SpanHelpersOverlay
{
    public static void Memmove(ref byte to, ref byte from, nuint size) => Runtime.Move(ref to, ref from, size);
    public static void Fill(ref byte to, byte value, nuint size) => Runtime.Fill(ref to, value, size);
    public static void ClearWithoutReferences(ref byte to, nuint size) => Runtime.Fill(ref to, 0, size);
    public static void ClearWithReferences(ref nint to, nuint count) => Runtime.Fill(ref Unsafe.As<nint, byte>(ref to), 0, count * 8);

    public static bool NonPackedContainsValueType<T>(ref T start, T value, int length) =>
        Searches.Find(ref start, length, value, value, value, except: false) >= 0;

    public static int NonPackedIndexOfValueType<T, TNegator>(ref T start, T value, int length) =>
        Searches.Find(ref start, length, value, value, value, typeof(TNegator) == typeof(Negate<T>));

    public static int NonPackedIndexOfAnyValueType<T, TNegator>(ref T start, T a, T b, int length) =>
        Searches.Find(ref start, length, a, b, b, typeof(TNegator) == typeof(Negate<T>));

    public static int NonPackedIndexOfAnyValueType<T, TNegator>(ref T start, T a, T b, T c, int length) =>
        Searches.Find(ref start, length, a, b, c, typeof(TNegator) == typeof(Negate<T>));

    public static bool SequenceEqual(ref byte left, ref byte right, nuint bytes) =>
        Searches.Mismatch(ref left, ref right, bytes) == bytes;

    public static nuint CommonPrefixLength(ref byte left, ref byte right, nuint bytes) => Searches.Mismatch(ref left, ref right, bytes);

    public static int SequenceCompareTo(ref byte left, int leftLength, ref byte right, int rightLength)
    {
        nuint shared = (uint)Math.Min(leftLength, rightLength), at = Searches.Mismatch(ref left, ref right, shared);
        return at == shared ? leftLength - rightLength : Unsafe.Add(ref left, at) - Unsafe.Add(ref right, at);
    }

    public static int SequenceCompareTo(ref char left, int leftLength, ref char right, int rightLength)
    {
        nuint shared = (uint)Math.Min(leftLength, rightLength);
        nuint at = Searches.Mismatch(ref Unsafe.As<char, byte>(ref left), ref Unsafe.As<char, byte>(ref right), 2 * shared) / 2;
        return at == shared ? leftLength - rightLength : Unsafe.Add(ref left, at) - Unsafe.Add(ref right, at);
    }

    [Overlay("System.SpanHelpers+Negate`1")]
    struct Negate<T>;
}

static class Searches
{
    const uint VectorSize = 16;

    /// <summary>The library passes only integers.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static int Find<T>(ref T start, int length, T a, T b, T c, bool except)
    {
        nuint size = (uint)Unsafe.SizeOf<T>(), bytes = (uint)length * size;
        if (!except && size <= sizeof(int) && bytes >= VectorSize)
        {
            nuint at = Runtime.Find(ref Unsafe.As<T, byte>(ref start), bytes, (int)size, (int)Bits(a), (int)Bits(b), (int)Bits(c));
            return at == bytes ? -1 : (int)(at / size);
        }
        for (int i = 0; i < length; i++)
        {
            ulong here = Bits(Unsafe.Add(ref start, (uint)i));
            if ((here == Bits(a) || here == Bits(b) || here == Bits(c)) != except)
                return i;
        }
        return -1;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static ulong Bits<T>(T value) =>
        Unsafe.SizeOf<T>() == 1 ? Unsafe.As<T, byte>(ref value)
        : Unsafe.SizeOf<T>() == 2 ? Unsafe.As<T, ushort>(ref value)
        : Unsafe.SizeOf<T>() == 4 ? Unsafe.As<T, uint>(ref value)
        : Unsafe.As<T, ulong>(ref value);

    /// <summary>The offset of the first byte that differs, or else <paramref name="bytes"/>.</summary>
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static nuint Mismatch(ref byte left, ref byte right, nuint bytes)
    {
        if (bytes >= VectorSize)
            return Runtime.Mismatch(ref left, ref right, bytes);
        nuint at = 0;
        while (at + sizeof(uint) <= bytes && Word(ref left, at) == Word(ref right, at))
            at += sizeof(uint);
        while (at < bytes && Unsafe.Add(ref left, at) == Unsafe.Add(ref right, at))
            at++;
        return at;
    }

    static uint Word(ref byte start, nuint offset) => Unsafe.ReadUnaligned<uint>(ref Unsafe.Add(ref start, offset));
}
