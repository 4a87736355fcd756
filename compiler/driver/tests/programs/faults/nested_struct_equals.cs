// CoreCLR compares and hashes a struct by its bits only if each struct in it has one byte. An inline array of one byte
// does not make such a struct's `Equals` throw.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

// These come first, since CoreCLR stops refusing an inline array after it has looked inside a struct that holds it.
Compare<One<byte>>();
Compare<Pair<One<byte>, Pair<byte, byte>>>();
Compare<Pair<One<byte>, short>>();
Compare<Holder<One<int>>>();
Compare<Holder<Two<byte>>>();

Compare<Holder<One<byte>>>();
Compare<Pair<byte, Holder<One<sbyte>>>>();
Compare<Union>();

// A hash that is not made from the bits covers only the first field.
Console.WriteLine(HashesLastByte<Pair<byte, Holder<byte>>>());
Console.WriteLine(HashesLastByte<Pair<int, DayOfWeek>>());
Console.WriteLine(HashesLastByte<Pair<int, Holder<int>>>());
Console.WriteLine(HashesLastByte<Holder<Pair<int, int>>>());

static T WithLastByteSet<T>() where T : struct
{
    T value = default;
    Unsafe.Add(ref Unsafe.As<T, byte>(ref value), Unsafe.SizeOf<T>() - 1) = 1;
    return value;
}

static void Compare<T>() where T : struct
{
    try { Console.WriteLine($"{default(T).Equals(default(T))} {default(T).Equals(WithLastByteSet<T>())}"); }
    catch (NotSupportedException) { Console.WriteLine("not supported"); }
}

static bool HashesLastByte<T>() where T : struct => default(T).GetHashCode() != WithLastByteSet<T>().GetHashCode();

[InlineArray(1)] struct One<T> { T item; }
[InlineArray(2)] struct Two<T> { T item; }
struct Holder<T> { public T Item; }
struct Pair<T, U> { public T First; public U Second; }
[StructLayout(LayoutKind.Explicit)] struct Union { [FieldOffset(0)] public One<byte> Item; }
